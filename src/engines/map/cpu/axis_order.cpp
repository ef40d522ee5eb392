#include "engines/map/cpu/axis_order.hpp"

#include <algorithm>

#include "engines/map/cpu/operands.hpp"
#include "engines/map/cpu/tuning.hpp"

namespace restride::map::host {

Job in_cheapest_order(Job job) {
  if (!job.bands.empty() || arity(job.function.back().op) == 0) return job;
  const std::vector<Operand> operands = operands_of(job);
  const auto bytes_of = [&](const Operand& operand) { return operand.bytes_in(job.shape); };
  const auto bytes_across = [&](int axis) {
    std::int64_t bytes = 0;
    for (const Operand& operand : operands) {
      if (!operand.order.empty() && operand.order[0] != axis) bytes += bytes_of(operand);
    }
    return bytes;
  };
  const auto inputs = std::span(operands).first(job.inputs.size());
  const auto guide = std::ranges::max_element(inputs, {}, bytes_of);
  if (guide == inputs.end() || guide->order.size() < job.shape.size() ||
      guide->steps[guide->order[0]] != guide->width ||
      bytes_across(guide->order[0]) * tuning::turned_output_cost > bytes_across(0)) {
    return job;
  }
  const auto reorder = [&](Dims& dims) {
    const Dims old = dims;
    for (int axis = 0; axis < old.size(); ++axis) dims[axis] = old[guide->order[axis]];
  };
  reorder(job.shape);
  reorder(job.out.strides);
  for (Walk& input : job.inputs) reorder(input.strides);
  return job;
}

}  // namespace restride::map::host
