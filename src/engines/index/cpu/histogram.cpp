// One integer added for each one-byte index: the bytes are counted, and each count is one update.
#include <atomic>
#include <cstring>

#include "backends/cpu/threads.hpp"
#include "engines/index/cpu/loops.hpp"
#include "engines/index/cpu/strategies.hpp"
#include "engines/index/cpu/tuning.hpp"
#include "engines/map/cpu_lookup/moves.hpp"

namespace restride::index::host {
namespace {

constexpr std::size_t byte_values = 256;
using Counts = std::array<std::uint64_t, byte_values>;

/// For fewer than 2^32 bytes. Many threads may add to one total.
void count_bytes(const std::uint8_t* bytes, std::int64_t count, Counts& totals) {
  // Neighbours go to different lanes, so that equal bytes need not wait for each other.
  constexpr std::int64_t lanes = 8;
  std::array<std::array<std::uint32_t, byte_values + 16>, lanes> counts{};
  std::int64_t i = 0;
  for (; i + cpu::line_bytes <= count; i += cpu::line_bytes) {
    map::lookup::prefetch_at(bytes + i, tuning::stream_lead_bytes);
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < cpu::line_bytes; at += 4) {
      std::uint32_t word = 0;
      std::memcpy(&word, bytes + i + at, sizeof(word));
#pragma GCC unroll 4
      for (std::int64_t k = 0; k < 4; ++k) ++counts[(at + k) % lanes][(word >> (8 * k)) & 0xFFU];
    }
  }
  for (; i < count; ++i) ++counts[0][bytes[i]];
  for (std::size_t value = 0; value < byte_values; ++value) {
    std::uint64_t sum = 0;
    for (const auto& lane : counts) sum += lane[value];
    std::atomic_ref(totals[value]).fetch_add(sum, std::memory_order_relaxed);
  }
}

class Histogram final : public Prepared {
 public:
  Histogram(const Job& job, const Plan& plan)
      : job_(job), plan_(plan), add_(element_loop(Reduce::sum, DType::uint64)) {}

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    Counts counts{};
    const std::int64_t piece = std::max(plan_.task_bytes, tuning::min_histogram_length);
    cpu::parallel_for(job_.length(), piece, [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; begin += piece) {
        count_bytes(reinterpret_cast<const std::uint8_t*>(bindings.index) + begin,
                    std::min(piece, end - begin), counts);
      }
    });

    const std::uint64_t addend =
        bindings.source.scalars[job_.source.function.back().operands[0]][0];
    std::array<std::int64_t, byte_values> slots{};
    for (std::size_t value = 0; value < byte_values; ++value) {
      const auto byte = static_cast<std::int64_t>(value);
      std::int64_t index = is_signed(job_.index.dtype) && byte >= 128 ? byte - 256 : byte;
      if (job_.rules.bounds == Bounds::wrap) index = floor_mod(index, job_.extent);
      const bool strays = counts[value] != 0 && (index < 0 || index >= job_.extent);
      if (strays && job_.rules.bounds == Bounds::raise) return false;
      slots[value] = counts[value] != 0 ? index : -1;
      counts[value] *= addend;
    }
    bindings.begin_writing(stream);
    constexpr std::int64_t width = sizeof(std::uint64_t);
    add_({bindings.source.out, job_.dst.step * width},
         {.slots = slots.data(),
          .last = static_cast<std::uint64_t>(job_.extent - 1),
          .count = byte_values,
          .values = reinterpret_cast<const std::byte*>(counts.data()),
          .pitch = width});
    return true;
  }

 private:
  Job job_;
  Plan plan_;
  UpdateLoop add_;
};

}  // namespace

std::unique_ptr<const Prepared> prepare_histogram(const Job& job, const Plan& plan) {
  return std::make_unique<Histogram>(job, plan);
}

}  // namespace restride::index::host
