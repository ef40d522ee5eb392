#include "engines/index/cpu/sort.hpp"

#include <atomic>
#include <bit>

#include "backends/cpu/threads.hpp"
#include "engines/index/cpu/strategies.hpp"
#include "engines/index/cpu/tuning.hpp"

namespace restride::index::host {
namespace {

constexpr std::int64_t entry_bytes = sizeof(std::int64_t);

int bits_in(std::int64_t number) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number)));
}

}  // namespace

Sorter::Sorter(const Job& job, const Plan& plan)
    : plan_(plan),
      index_{job.index.dtype, {job.index.strides[job.axis]}},
      length_(job.length()),
      extent_(job.extent),
      bounds_(job.rules.bounds),
      reader_(index_.dtype, {.cols = true}),
      // An index may be made dense, widened and wrapped.
      tiling_({length_}, {}, 0, {3 * entry_bytes}),
      position_bits_(bits_in(length_)) {
  const std::int64_t widest_digit =
      std::clamp<std::int64_t>(position_bits_ - 2, 1, tuning::max_digit_bits);
  passes_ = static_cast<int>(ceil_div(bits_in(extent_), widest_digit));
  digit_bits_ = static_cast<int>(ceil_div(bits_in(extent_), passes_));
  max_parts_ = std::max<std::int64_t>(
      1, std::min(length_ >> (digit_bits_ + 1), 4 * length_ * entry_bytes / plan.task_bytes));
}

std::int64_t Sorter::scratch_bytes() const {
  const std::int64_t counter_bytes = (max_parts_ << digit_bits_) * sizeof(std::uint32_t);
  return round_up((2 * length_ * entry_bytes) + counter_bytes, cpu::line_bytes);
}

Sorter::Survey Sorter::pack(const std::byte* index, std::int64_t* entries) const {
  std::atomic<bool> strayed = false;
  std::atomic<bool> sorted = true;
  const auto pack_block = [&](const map::lookup::Block& block, map::lookup::Arena& arena) {
    map::lookup::Indices indices =
        reader_.read(source_of(index_, index, block, 1), block.extent, arena);
    if (bounds_ == Bounds::wrap) indices = reader_.wrapped(indices, extent_, block.extent, arena);
    const auto extent = static_cast<std::uint64_t>(extent_);
    const std::int64_t first = block.corner[0];
    const std::int64_t count = block.extent.cols;
    const int shift = position_bits_;
    std::int64_t previous = 0;
    std::int64_t descents = 0;
    bool stray = false;
    for (std::int64_t i = 0; i < count; ++i) {
      auto key = static_cast<std::uint64_t>(indices.at(0, i));
      if (key >= extent) [[unlikely]] {
        key = extent;
        stray = true;
      }
      const std::int64_t entry = static_cast<std::int64_t>(key << shift) + first + i;
      descents |= entry - previous;
      entries[first + i] = previous = entry;
    }
    if (stray) strayed = true;
    if (descents < 0 && sorted) sorted = false;
  };
  const std::int64_t cols = tiling_.extent().cols;
  cpu::parallel_for(tiling_.blocks(), grain_for(plan_, tiling_.blocks(), cols * 2 * entry_bytes),
                    [&](std::int64_t begin, std::int64_t end) {
                      map::lookup::Arena arena;
                      for (; begin < end; ++begin, arena.reset()) pack_block(tiling_[begin], arena);
                    });
  for (std::int64_t seam = cols; sorted && seam < length_; seam += cols) {
    if (entries[seam] < entries[seam - 1]) sorted = false;
  }
  return {strayed, sorted};
}

void Sorter::distribute(const std::int64_t* from, std::int64_t* to, std::uint32_t* counters,
                        int shift) const {
  const std::int64_t parts = std::min(threads_for(plan_), max_parts_);
  const std::int64_t digits = std::int64_t{1} << digit_bits_;
  const auto for_each_entry = [&](const auto& visit) {
    cpu::parallel_for(parts, 1, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t part = begin; part < end; ++part) {
        const auto [first, last] = share_of(length_, part, parts);
        std::uint32_t* const own = counters + (part * digits);
        std::for_each(from + first, from + last,
                      [own, shift, visit, mask = digits - 1](std::int64_t entry) {
                        visit(entry, own[(entry >> shift) & mask]);
                      });
      }
    });
  };
  std::fill_n(counters, parts * digits, 0);
  for_each_entry([](std::int64_t /*entry*/, std::uint32_t& counter) { ++counter; });
  std::uint32_t total = 0;
  for (std::int64_t digit = 0; digit < digits; ++digit) {
    for (std::int64_t part = 0; part < parts; ++part) {
      total += std::exchange(counters[(part * digits) + digit], total);
    }
  }
  for_each_entry([to](std::int64_t entry, std::uint32_t& counter) {
    map::lookup::prefetch_at(to + counter, cpu::line_bytes);
    to[counter++] = entry;
  });
}

std::optional<std::span<std::int64_t>> Sorter::sort(const std::byte* index,
                                                    std::byte* scratch) const {
  auto* entries = reinterpret_cast<std::int64_t*>(scratch);
  std::int64_t* spare = entries + length_;
  auto* const counters = reinterpret_cast<std::uint32_t*>(spare + length_);
  const Survey survey = pack(index, entries);
  if (survey.strayed && bounds_ == Bounds::raise) return std::nullopt;
  for (int pass = 0; pass < passes_ && !survey.sorted; ++pass) {
    distribute(entries, spare, counters, position_bits_ + (pass * digit_bits_));
    std::swap(entries, spare);
  }
  return std::span(entries,
                   std::lower_bound(entries, entries + length_, extent_ << position_bits_));
}

}  // namespace restride::index::host
