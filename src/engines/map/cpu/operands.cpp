#include "engines/map/cpu/operands.hpp"

#include <algorithm>
#include <cstdlib>

#include "backends/cpu/movers/lookahead.hpp"

namespace restride::map::host {
namespace {

Operand operand_of(const Walk& walk) {
  Operand operand{.width = size_of(walk.dtype)};
  for (int axis = 0; axis < walk.strides.size(); ++axis) {
    operand.steps.push_back(walk.strides[axis] * operand.width);
    if (walk.strides[axis] != 0) operand.order.push_back(axis);
  }
  std::ranges::sort(operand.order, {},
                    [&](int axis) { return std::pair(std::abs(walk.strides[axis]), axis); });
  return operand;
}

void extend(ByteRange& range, std::int64_t extent, std::int64_t step) {
  (step < 0 ? range.begin : range.end) += (extent - 1) * step;
}

}  // namespace

std::int64_t Operand::bytes_in(const Dims& shape) const {
  std::int64_t bytes = width;
  for (const int axis : order) bytes *= shape[axis];
  return bytes;
}

ByteRange Operand::reach_of(const Dims& shape) const {
  ByteRange reach{0, width};
  for (const int axis : order) extend(reach, shape[axis], steps[axis]);
  return reach;
}

std::vector<Operand> operands_of(const Job& job) {
  std::vector<Operand> operands;
  operands.reserve(job.inputs.size() + 1);
  for (const Walk& input : job.inputs) operands.push_back(operand_of(input));
  operands.push_back(operand_of(job.out));
  return operands;
}

Span span_of(const Operand& operand, const Dims& tile, const Dims& shape) {
  Span span{.bytes = {0, operand.width}};
  for (const int axis : operand.order) {
    if (std::abs(operand.steps[axis]) >= span.length() + cpu::line_bytes) break;
    extend(span.bytes, tile[axis], operand.steps[axis]);
    ++span.axes;
    if (tile[axis] < shape[axis]) {
      span.open_axis = axis;
      break;
    }
  }
  return span;
}

int dense_axes(const Operand& operand, const Dims& tile, const Dims& shape) {
  std::int64_t bytes = operand.width;
  bool cut = false;
  int axis = 0;
  for (; axis < tile.size(); ++axis) {
    if (tile[axis] == 1) continue;
    if (cut || operand.steps[axis] != bytes) break;
    bytes *= tile[axis];
    cut = tile[axis] < shape[axis];
  }
  return axis;
}

std::int64_t elements_in(const Dims& tile, int axes) {
  std::int64_t count = 1;
  for (int axis = 0; axis < axes; ++axis) count *= tile[axis];
  return count;
}

std::vector<std::int64_t> offsets_in(const Dims& box, const Dims& steps) {
  std::vector<std::int64_t> offsets(static_cast<std::size_t>(elements_in(box)));
  std::size_t known = 1;
  for (int axis = 0; axis < box.size(); ++axis) {
    const std::size_t end = known * static_cast<std::size_t>(box[axis]);
    for (std::size_t i = known; i < end; ++i) offsets[i] = offsets[i - known] + steps[axis];
    known = end;
  }
  return offsets;
}

}  // namespace restride::map::host
