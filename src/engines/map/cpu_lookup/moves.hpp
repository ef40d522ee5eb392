// Copies of blocks whose elements or rows an index may move.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "backends/cpu/movers/box.hpp"
#include "engines/map/cpu_lookup/blocks.hpp"

namespace restride::map::lookup {

using cpu::with_width;

/// An index for each element of a block. By default all are zero.
struct Indices {
  static constexpr std::int64_t zero = 0;

  const std::int64_t* values = &zero;
  /// In indices.
  std::int64_t col_step = 0;
  std::int64_t row_step = 0;

  [[nodiscard]] std::int64_t at(std::int64_t row, std::int64_t col) const {
    return values[(row * row_step) + (col * col_step)];
  }
};

/// Moves each element by its index times `pitch`. An index past `last`, taken as unsigned, is a
/// stray, and moves nothing.
struct Shift {
  Indices indices;
  std::int64_t pitch = 0;
  std::uint64_t last = std::numeric_limits<std::uint64_t>::max();

  [[nodiscard]] bool strays(std::int64_t index) const {
    return static_cast<std::uint64_t>(index) > last;
  }
};

/// Where a block's elements are read. All distances are in bytes.
struct Source {
  const std::byte* data = nullptr;
  std::int64_t col_pitch = 0;
  std::int64_t row_pitch = 0;
  Shift shift;
  /// Whether what the shift leads to is unlikely to be in the cache.
  bool far = false;

  /// Whether the elements, row after row, lie `pitch` apart.
  [[nodiscard]] bool is_list(Extent extent, std::int64_t pitch) const {
    return shift.pitch == 0 && (extent.cols == 1 || col_pitch == pitch) &&
           (extent.rows == 1 || row_pitch == extent.cols * pitch);
  }
};

struct Target {
  std::byte* data = nullptr;
  std::int64_t col_pitch = 0;
  std::int64_t row_pitch = 0;
  /// Whether long runs are written past the cache. The writer must then fence.
  bool stream = false;

  [[nodiscard]] static Target dense(std::byte* data, Extent extent, int width) {
    return {data, width, extent.cols * width};
  }
  [[nodiscard]] Source read() const { return {data, col_pitch, row_pitch}; }
};

/// Copies elements of `width` bytes. Gives whether an index strayed.
bool copy_block(Target to, Source from, Extent extent, int width);

/// The elements side by side: where they are, if they lie so, or else in a buffer.
const std::byte* densely(const Source& from, Extent extent, int width, Arena& arena);

/// How many rows ahead to prefetch.
inline std::int64_t lead_rows(std::int64_t row_bytes) {
  return std::min(ceil_div(tuning::prefetch_bytes, row_bytes), tuning::max_prefetch_rows);
}

/// An address that need not exist, for a prefetch.
[[gnu::always_inline]] inline const std::byte* address_at(const void* base, std::int64_t index,
                                                          std::int64_t pitch) {
  const auto offset = static_cast<std::uintptr_t>(index) * static_cast<std::uintptr_t>(pitch);
  return std::bit_cast<const std::byte*>(std::bit_cast<std::uintptr_t>(base) + offset);
}

[[gnu::always_inline]] inline void prefetch_at(const void* base, std::int64_t index,
                                               std::int64_t pitch = 1) {
  __builtin_prefetch(address_at(base, index, pitch));
}

[[gnu::always_inline]] inline void prefetch_run(const std::byte* run, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes - 1; at += cpu::line_bytes) prefetch_at(run, at);
  prefetch_at(run, bytes - 1);
}

inline constexpr std::int64_t max_width = 16;

}  // namespace restride::map::lookup
