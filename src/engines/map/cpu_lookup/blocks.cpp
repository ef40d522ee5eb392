#include "engines/map/cpu_lookup/blocks.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace restride::map::lookup {

namespace {

/// The axis along which a walk's neighbours lie, if those along axis 0 are in other lines.
std::optional<int> axis_across(const Dims& shape, const Walk& walk) {
  const auto step_bytes = [&](int axis) {
    return std::abs(walk.strides[axis]) * size_of(walk.dtype);
  };
  if (step_bytes(0) < cpu::line_bytes) return std::nullopt;
  std::optional<int> best;
  for (int axis = 1; axis < shape.size(); ++axis) {
    const bool shares_lines = step_bytes(axis) > 0 && step_bytes(axis) <= cpu::line_bytes / 2;
    if (shares_lines && shape[axis] >= tuning::min_crosswise_rows &&
        shape[0] * shape[axis] >= tuning::min_block_elements / 4 &&
        (!best || step_bytes(axis) < step_bytes(*best)))
      best = axis;
  }
  return best;
}

}  // namespace

Orientation orient(const Dims& shape, int preferred, std::span<const Walk> walks,
                   const Walk* index) {
  for (const Walk& walk : walks) {
    if (const std::optional<int> axis = axis_across(shape, walk)) {
      return {*axis, std::min(shape[*axis], tuning::crosswise_rows)};
    }
  }
  const bool in_order = index != nullptr && index->strides[0] == 1 &&
                        along(index->strides, preferred) == shape[0] &&
                        index->valid.end - index->valid.begin > 2 * tuning::cached_bytes;
  const std::int64_t least = in_order ? tuning::min_block_indices : tuning::min_block_elements;
  if (shape.size() < 3 || shape[0] * shape[preferred] >= least) return {preferred};
  const auto longest =
      static_cast<int>(std::max_element(shape.begin() + 1, shape.end()) - shape.begin());
  return {shape[longest] >= 2 * shape[preferred] ? longest : preferred};
}

Tiling::Tiling(const Dims& shape, Orientation orientation, int lead_axis, BlockCost cost)
    : shape_(shape), row_axis_(orientation.row_axis), lead_axis_(lead_axis), counts_(shape) {
  const std::int64_t per_element = std::max<std::int64_t>(cost.per_element, 1);
  const std::int64_t most_cols = std::max<std::int64_t>(
      1, ((tuning::block_bytes / orientation.min_rows) - cost.per_row) / per_element);
  extent_.cols = shape[0];
  if (shape[0] > most_cols) {
    // Even parts that start on cache lines.
    const std::int64_t unit = most_cols >= cpu::line_bytes ? cpu::line_bytes : 1;
    const std::int64_t parts = ceil_div(shape[0], most_cols - (most_cols % unit));
    extent_.cols = round_up(ceil_div(shape[0], parts), unit);
  }
  if (extent_.cols == shape[0] || orientation.min_rows > 1) {
    const std::int64_t most_rows =
        tuning::block_bytes / ((extent_.cols * per_element) + cost.per_row);
    extent_.rows = std::clamp<std::int64_t>(along(shape, row_axis_), 1, most_rows);
  }
  if (extent_.cols == shape[0] || lead_axis == row_axis_) {
    extent_.ahead = std::min(extent_.rows, tuning::max_prefetch_rows);
  }
  counts_[0] = ceil_div(shape[0], extent_.cols);
  if (row_axis_ < shape.size()) counts_[row_axis_] = ceil_div(shape[row_axis_], extent_.rows);
  for (const std::int64_t count : counts_) blocks_ *= count;
}

Block Tiling::operator[](std::int64_t number) const {
  Block block;
  Dims& corner = block.corner;
  const auto next_digit = [&](int axis) {
    if (number < counts_[axis]) return std::exchange(number, 0);
    return std::exchange(number, number / counts_[axis]) % counts_[axis];
  };
  const std::int64_t lead = next_digit(lead_axis_);
  for (int axis = 0; axis < shape_.size(); ++axis) {
    corner.push_back(axis == lead_axis_ ? lead : next_digit(axis));
  }
  corner[0] *= extent_.cols;
  block.extent.cols = std::min(extent_.cols, shape_[0] - corner[0]);
  if (row_axis_ < shape_.size()) {
    corner[row_axis_] *= extent_.rows;
    const std::int64_t left = shape_[row_axis_] - corner[row_axis_];
    block.extent.rows = std::min(extent_.rows, left);
    block.extent.ahead = std::min(extent_.ahead, left - block.extent.rows);
  }
  return block;
}

}  // namespace restride::map::lookup
