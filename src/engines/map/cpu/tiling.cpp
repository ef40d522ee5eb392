#include "engines/map/cpu/tiling.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/movers/lookahead.hpp"
#include "core/fail.hpp"
#include "engines/map/cpu/tuning.hpp"

namespace restride::map::host {
namespace {

/// Doubles an extent, or takes the whole axis if little would be left, for which a tile may be a
/// quarter too large. False if there is no room.
bool grow(Dims& tile, const Dims& shape, int axis, std::int64_t max_elements) {
  const std::int64_t room = max_elements / (elements_in(tile) / tile[axis]);
  if (shape[axis] <= std::min(room + (room / 4), 3 * tile[axis])) {
    tile[axis] = shape[axis];
  } else if (2 * tile[axis] <= room) {
    tile[axis] *= 2;
  } else {
    return false;
  }
  return true;
}

/// An operand that is mostly broadcast stays in the cache, where whole lines are enough.
std::int64_t goal_bytes(const Operand& operand, const Dims& shape) {
  constexpr std::int64_t reuse = 16;
  if (operand.bytes_in(shape) / operand.width * reuse > elements_in(shape)) {
    return tuning::run_goal_bytes;
  }
  return operand.steps[0] == 0 ? 0 : cpu::line_bytes;
}

/// Again and again, grows the axis along which the most spans end. A tie goes to the faster axis.
void lengthen_spans(Dims& tile, const Dims& shape, std::span<const Operand> operands,
                    std::int64_t max_elements) {
  std::uint64_t full_axes = 0;
  while (true) {
    std::array<double, max_rank> ends{};
    for (const Operand& operand : operands) {
      const Span span = span_of(operand, tile, shape);
      if (span.open_axis < 0 || ((full_axes >> span.open_axis) & 1U) != 0) continue;
      if (span.length() >= goal_bytes(operand, shape)) continue;
      ends.at(span.open_axis) += operand.width / static_cast<double>(span.length());
    }
    const auto axis = static_cast<int>(std::ranges::max_element(ends) - ends.begin());
    if (ends.at(axis) == 0) return;
    if (!grow(tile, shape, axis, max_elements)) {
      full_axes |= std::uint64_t{1} << axis;
    }
  }
}

/// The first divisor of `extent` from `least` on, or `extent` if that is less.
std::int64_t divisor_from(std::int64_t least, std::int64_t extent) {
  while (least < extent && extent % least != 0) ++least;
  return std::min(least, extent);
}

/// Evens out the tiles along each axis, so that the last is not a sliver.
void balance(Dims& tile, const Dims& shape) {
  int ragged_axes = 0;
  for (int axis = 0; axis < tile.size(); ++axis) {
    if (shape[axis] % tile[axis] == 0) continue;
    // A quarter of the power of two that it was keeps the tiles on whole lines and squares.
    const std::int64_t quantum = ceil_div(tile[axis], 4);
    tile[axis] = round_up(ceil_div(shape[axis], ceil_div(shape[axis], tile[axis])), quantum);
    if (shape[axis] % tile[axis] != 0 && ++ragged_axes > max_ragged_axes) {
      while (shape[axis] % tile[axis] != 0) --tile[axis];
    }
  }
}

}  // namespace

Dims choose_tile(const Dims& shape, std::span<const Operand> operands, const Dims& seed,
                 TileLimits limits) {
  if (elements_in(shape) <= limits.seed_elements) return shape;
  Dims tile = seed;
  lengthen_spans(tile, shape, operands, limits.max_elements);
  for (int axis = 0; axis < tile.size(); ++axis) {
    while (tile[axis] < shape[axis] && grow(tile, shape, axis, limits.usual_elements)) {
    }
  }
  balance(tile, shape);
  return tile;
}

Dims choose_slab(const Dims& tile, std::span<const Operand> operands) {
  const auto leader = std::find_if(operands.rbegin(), operands.rend(), [&](const Operand& operand) {
    return operand.order.size() == tile.size() && std::ranges::is_sorted(operand.order);
  });
  ensure(leader != operands.rend(), "a job's axes follow none of its operands");
  Dims slab = Dims::filled(tile.size(), 1);
  for (const Operand& operand : operands) {
    const std::int64_t goal = &operand == &*leader ? tuning::run_goal_bytes : cpu::line_bytes;
    for (Span span = span_of(operand, slab, tile); span.open_axis >= 0 && span.length() < goal;
         span = span_of(operand, slab, tile)) {
      slab[span.open_axis] = divisor_from(slab[span.open_axis] + 1, tile[span.open_axis]);
    }
  }
  return slab;
}

Dims fitted_slab(Dims slab, const Dims& tile) {
  for (int axis = 0; axis < tile.size(); ++axis) slab[axis] = divisor_from(slab[axis], tile[axis]);
  return slab;
}

}  // namespace restride::map::host
