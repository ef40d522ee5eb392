#include "engines/index/cpu/bins.hpp"

#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "engines/index/cpu/strategies.hpp"
#include "engines/index/cpu/tuning.hpp"

namespace restride::index::host {
namespace {

int log2_floor(std::int64_t number) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number) | 1U)) - 1;
}

/// Calls `visit(i, slot, bin)` for each update that does not stray. Gives whether any does.
template <class Visit>
bool for_each_slot(const Batch batch, int page_bits, int bin_bits, const Visit& visit) {
  // Fibonacci hashing spreads any range of pages evenly.
  constexpr std::uint32_t golden = 0x9E3779B9;
  bool strayed = batch.strayed;
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < batch.updates.count; ++i) {
    if (batch.updates.strays(batch.updates.slots[i])) [[unlikely]] {
      strayed = true;
      continue;
    }
    const std::int64_t slot = batch.slot(i);
    const std::uint32_t hash = static_cast<std::uint32_t>(slot >> page_bits) * golden;
    visit(i, slot, hash >> (32 - bin_bits));
  }
  return strayed;
}

}  // namespace

/// Its part of the scratch memory.
struct Bins::Chunk {
  /// Where each bin's segment starts, and then where the last ends.
  std::int32_t* starts;
  std::int64_t* slots;
  std::int64_t* positions;
  std::byte* values;
};

Bins::Bins(const Job& job, const Plan& plan, const Feed& feed, Layout layout,
           std::int64_t slot_bytes)
    : feed_(feed),
      layout_(std::move(layout)),
      least_threads_(plan.bin_threads),
      width_(plan.by_rows ? job.source.shape[0] : 1),
      row_bytes_(width_ * size_of(fed_dtype(job, plan))),
      has_positions_(job.arg.has_value()),
      place_values_((plan.by_rows ? row_loop : element_loop)(std::nullopt, fed_dtype(job, plan))),
      place_positions_(element_loop(std::nullopt, DType::int64)),
      page_bits_(log2_floor(std::min(tuning::bin_page_bytes, plan.task_bytes) / slot_bytes)) {
  const std::int64_t blocks = feed.tiling().blocks();
  const std::int64_t block_updates = feed.block_updates();
  const std::int64_t update_bytes = row_bytes_ + (has_positions_ ? 2 * word_bytes : word_bytes);
  chunk_blocks_ = std::min(ceil_div(plan.task_bytes, block_updates * update_bytes),
                           ceil_div(blocks, tuning::many_panels));
  chunk_updates_ = chunk_blocks_ * block_updates;
  bin_bits_ = std::clamp(log2_floor(chunk_updates_ / tuning::min_segment_updates),
                         tuning::min_bin_bits, tuning::max_bin_bits);
  chunk_bytes_ = round_up(header_bytes() + (chunk_updates_ * update_bytes), cpu::line_bytes);
  chunks_ = ceil_div(blocks, chunk_blocks_);
  const bool at_once = plan.strategy == Strategy::hashed;
  round_chunks_ = at_once ? chunks_ : std::min(chunks_, tuning::max_round_chunks);
}

bool Bins::pay(const Bindings& bindings) const {
  if (width_ > feed_.tiling().extent().cols) return false;  // Blocks cut the rows.
  const std::int64_t threads = num_threads() / feed_.tiling().panels();
  return threads >= least_threads_ &&
         (threads >= tuning::near_bin_threads || !feed_.seems_ordered(bindings));
}

Bins::Chunk Bins::chunk_at(std::byte* scratch, std::int64_t number) const {
  std::byte* const memory = scratch + (number * chunk_bytes_);
  auto* const slots = reinterpret_cast<std::int64_t*>(memory + header_bytes());
  std::int64_t* const positions = slots + chunk_updates_;
  return {reinterpret_cast<std::int32_t*>(memory), slots, positions,
          reinterpret_cast<std::byte*>(positions + (has_positions_ ? chunk_updates_ : 0))};
}

bool Bins::sort_chunk(std::int64_t number, const Chunk& chunk, const Bindings& bindings,
                      Arena& arena) const {
  const auto for_each_block = [&](const auto& visit) {
    const std::int64_t end = std::min((number + 1) * chunk_blocks_, feed_.tiling().blocks());
    for (std::int64_t i = number * chunk_blocks_; i < end; ++i) {
      const Block block = feed_.tiling()[i];
      arena.reset();
      visit(block, feed_.locate(feed_.indices(bindings, block, arena), block, layout_, arena));
    }
  };
  std::array<std::int32_t, (1 << tuning::max_bin_bits) + 1> next{};
  bool strayed = false;
  // Counting also fetches the chunk's memory, in order: it is about to be written in none.
  const auto* unfetched = reinterpret_cast<const std::byte*>(chunk.slots);
  const std::int64_t update_bytes = chunk_bytes_ / chunk_updates_;
  for_each_block([&](const Block& /*block*/, const Batch& batch) {
    strayed |= for_each_slot(batch, page_bits_, bin_bits_,
                             [=, &next](std::int64_t i, std::int64_t /*slot*/, std::uint32_t bin) {
                               __builtin_prefetch(unfetched + (i * update_bytes), 1, 2);
                               ++next[bin + 1];
                             });
    unfetched += batch.updates.count * update_bytes;
  });
  std::partial_sum(next.begin(), next.begin() + count() + 1, next.begin());
  std::copy_n(next.begin(), count() + 1, chunk.starts);

  for_each_block([&](const Block& block, const Batch& batch) {
    Updates updates{.last = static_cast<std::uint64_t>(chunk_updates_),
                    .count = batch.updates.count};
    auto* const places = arena.take<std::int64_t>(updates.count);
    if (strayed) std::fill_n(places, updates.count, -1);
    for_each_slot(
        batch, page_bits_, bin_bits_,
        [&next, places, slots = chunk.slots](std::int64_t i, std::int64_t slot, std::uint32_t bin) {
          const std::int64_t place = next[bin]++;
          places[i] = place;
          slots[place] = slot;
        });
    updates.slots = places;
    feed_.read_values(updates, bindings, block, arena);
    place_values_({chunk.values, row_bytes_}, updates);
    if (!has_positions_) return;
    updates.values = reinterpret_cast<const std::byte*>(updates.positions);
    updates.pitch = word_bytes;
    place_positions_({reinterpret_cast<std::byte*>(chunk.positions), word_bytes}, updates);
  });
  return strayed;
}

Bins::Round Bins::sort(std::int64_t round, const Bindings& bindings, std::byte* scratch) const {
  const std::int64_t first = round * round_chunks_;
  const std::int64_t chunks = std::min(round_chunks_, chunks_ - first);
  std::atomic<bool> strayed = false;
  cpu::parallel_for(chunks, 1, [&](std::int64_t begin, std::int64_t end) {
    Arena arena;
    for (; begin < end; ++begin) {
      if (sort_chunk(first + begin, chunk_at(scratch, begin), bindings, arena)) strayed = true;
    }
  });
  return {scratch, chunks, strayed};
}

std::int64_t Bins::size(const Round& round, std::int64_t bin) const {
  std::int64_t total = 0;
  for (std::int64_t number = 0; number < round.chunks; ++number) {
    const std::int32_t* const starts = chunk_at(round.scratch, number).starts;
    total += starts[bin + 1] - starts[bin];
  }
  return total;
}

/// Joins segments in a buffer, since a loop prefetches its cells only within one list.
Updates Bins::gather(const Round& round, std::int64_t bin, Cursor& cursor, Arena& arena) const {
  const std::int64_t room =
      ceil_div(map::lookup::tuning::block_bytes, row_bytes_ + (2 * word_bytes));
  auto* const slots = arena.take<std::int64_t>(room);
  auto* const positions = has_positions_ ? arena.take<std::int64_t>(room) : nullptr;
  std::byte* const values = arena.take(room * row_bytes_);
  const auto prefetch = [&](const Chunk& chunk) {
    const std::int64_t first = chunk.starts[bin];
    const std::int64_t count = std::min(chunk.starts[bin + 1] - first, room / 4);
    map::lookup::prefetch_run(reinterpret_cast<std::byte*>(chunk.slots + first),
                              count * word_bytes);
    map::lookup::prefetch_run(chunk.values + (first * row_bytes_), count * row_bytes_);
  };
  std::int64_t count = 0;
  while (count < room && cursor.chunk < round.chunks) {
    const Chunk chunk = chunk_at(round.scratch, cursor.chunk);
    if (cursor.chunk + 4 < round.chunks) {
      __builtin_prefetch(chunk_at(round.scratch, cursor.chunk + 4).starts + bin);
      prefetch(chunk_at(round.scratch, cursor.chunk + 2));
    }
    const std::int64_t first = chunk.starts[bin] + cursor.taken;
    const std::int64_t left = chunk.starts[bin + 1] - first;
    const std::int64_t taken = std::min(left, room - count);
    std::copy_n(chunk.slots + first, taken, slots + count);
    std::copy_n(chunk.values + (first * row_bytes_), taken * row_bytes_,
                values + (count * row_bytes_));
    if (has_positions_) std::copy_n(chunk.positions + first, taken, positions + count);
    count += taken;
    cursor = taken == left ? Cursor{cursor.chunk + 1} : Cursor{cursor.chunk, cursor.taken + taken};
  }
  return {.slots = slots,
          .last = any_slot,
          .count = count,
          .width = width_,
          .values = values,
          .pitch = row_bytes_,
          .positions = positions};
}

}  // namespace restride::index::host
