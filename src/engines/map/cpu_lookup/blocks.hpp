// A job cut into rectangles that fit the first-level cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/movers/lookahead.hpp"
#include "backends/cpu/workspace.hpp"
#include "core/fail.hpp"
#include "engines/map/cpu_lookup/tuning.hpp"
#include "engines/map/job.hpp"

namespace restride::map::lookup {

struct Extent {
  std::int64_t cols = 1;
  std::int64_t rows = 1;
  /// Rows after these that exist and come next, and so are worth prefetching.
  std::int64_t ahead = 0;

  [[nodiscard]] std::int64_t size() const { return cols * rows; }
};

/// Its columns run along axis 0, and its rows along one other axis.
struct Block {
  /// The position of its first element.
  Dims corner;
  Extent extent;
  /// If set, row r is the one `picks[r]` past the corner.
  const std::int64_t* picks = nullptr;
};

/// Zero for an axis that a job of rank 1 lacks.
inline std::int64_t along(const Dims& values, int axis) {
  return axis < values.size() ? values[axis] : 0;
}

inline std::int64_t dot(const Dims& position, const Dims& strides) {
  std::int64_t sum = 0;
  for (int axis = 0; axis < position.size(); ++axis) sum += position[axis] * strides[axis];
  return sum;
}

/// The bytes of buffers that work on a block needs.
struct BlockCost {
  std::int64_t per_element = 0;
  std::int64_t per_row = 0;
};

/// How blocks lie in a job.
struct Orientation {
  int row_axis = 1;
  /// A block gives up columns to have this many rows.
  std::int64_t min_rows = 1;
};

/// Rows run along `preferred`, unless one of the `walks` that are read lies across axis 0, or
/// unless blocks would be small and another axis is much longer.
Orientation orient(const Dims& shape, int preferred, std::span<const Walk> walks,
                   const Walk* index = nullptr);

/// Numbers the blocks of a shape. Those that differ only along the lead axis make up a panel, and
/// have consecutive numbers.
class Tiling {
 public:
  Tiling(const Dims& shape, Orientation orientation, int lead_axis, BlockCost cost);

  /// Of the largest block.
  [[nodiscard]] const Extent& extent() const { return extent_; }
  [[nodiscard]] std::int64_t blocks() const { return blocks_; }
  [[nodiscard]] std::int64_t panel_blocks() const { return counts_[lead_axis_]; }
  [[nodiscard]] std::int64_t panels() const { return blocks_ / panel_blocks(); }
  [[nodiscard]] Block operator[](std::int64_t number) const;

 private:
  Dims shape_;
  int row_axis_;
  int lead_axis_;
  Extent extent_;
  /// The blocks along each axis.
  Dims counts_;
  std::int64_t blocks_ = 1;
};

/// Hands out the buffers for one block, whose cost the tiling has allowed for.
class Arena {
 public:
  template <class T = std::byte>
  [[nodiscard]] T* take(std::int64_t count) {
    std::byte* const buffer = space_.data() + used_;
    used_ += round_up(count * std::int64_t{sizeof(T)}, cpu::line_bytes);
    ensure(used_ <= capacity, "a block's buffers exceed its cost");
    return reinterpret_cast<T*>(buffer);
  }

  void reset() { used_ = 0; }

 private:
  /// A block, as many rows ahead, and padding.
  static constexpr std::int64_t capacity = 3 * tuning::block_bytes;

  cpu::Workspace space_{capacity};
  std::int64_t used_ = 0;
};

}  // namespace restride::map::lookup
