#include "engines/map/gpu/chunk_plan.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/tuning.hpp"

namespace restride::map {
namespace {

/// Whether each chunk lies within the first `axes` axes. A line's last, short chunk is done apart.
bool chunks_fit(const Dims& shape, int axes, const Chunking& chunking) {
  if (axes >= chunking.line_axes) return true;
  return axes > 0 && chunking.aligned_to == nullptr && volume_of(shape, axes) % chunking.lanes == 0;
}

/// The alignment of every chunk's lowest byte, if the chunks' elements are `step` apart.
std::optional<int> chunk_alignment(const Walk& walk, const Dims& shape, const Chunking& chunking,
                                   int step) {
  const int axes = leading_axes(walk, shape, step);
  if (!chunks_fit(shape, axes, chunking)) return std::nullopt;
  const std::int64_t bytes = size_of(walk.dtype);
  const Walk* const other = chunking.aligned_to;
  std::int64_t offsets = walk.phase_bytes + (step < 0 ? bytes : 0);
  if (other != nullptr) offsets -= step * bytes * (other->phase_bytes / size_of(other->dtype));
  for (int axis = std::min(axes, chunking.line_axes); axis < shape.size(); ++axis) {
    offsets |= bytes * (walk.strides[axis] - (other != nullptr ? step * other->strides[axis] : 0));
  }
  return power_of_two_in(offsets | (chunking.lanes * bytes), vector_bytes);
}

ChunkAccess one_by_one(const Walk& walk, Access access) {
  return {access, static_cast<std::int16_t>(element_alignment(walk))};
}

/// For the input that follows those of `plan`.
ChunkAccess next_access(const Job& job, const ChunkPlan& plan) {
  const Walk& walk = job.inputs[plan.inputs.size()];
  ChunkAccess how = access_of(walk, job.shape, {plan.lanes, plan.rows, job.shape.size()});
  for (const Lookup& lookup : job.lookups) {
    if (lookup.input != std::ssize(plan.inputs)) continue;
    if (plan.inputs[lookup.index].access != Access::uniform || how.access == Access::per_row) {
      return one_by_one(walk, Access::gathered);
    }
    how.alignment_bytes = static_cast<std::int16_t>(
        power_of_two_in(lookup.stride * size_of(walk.dtype), how.alignment_bytes));
  }
  // A wide load of a one-sided input could take elements from the side where it does not exist.
  const bool whole_chunks_exist =
      !walk.one_sided || !job.sides ||
      (plan.rows == Rows::one && job.bands[job.sides->band].steps[0] == 0);
  return whole_chunks_exist || !is_vector(how.access) ? how : one_by_one(walk, Access::gathered);
}

}  // namespace

ChunkAccess access_of(const Walk& walk, const Dims& shape, const Chunking& chunking) {
  if (chunking.lanes == 1 || chunks_fit(shape, leading_axes(walk, shape, 0), chunking)) {
    return one_by_one(walk, Access::uniform);
  }
  for (const int step : {1, -1}) {
    if (const std::optional<int> alignment = chunk_alignment(walk, shape, chunking, step)) {
      return {step > 0 ? Access::forward : Access::backward, static_cast<std::int16_t>(*alignment)};
    }
  }
  const bool per_row = walk.strides[0] == 0 && chunking.rows == Rows::two;
  return one_by_one(walk, per_row ? Access::per_row : Access::gathered);
}

std::int64_t period_of(const Walk& walk, const Dims& shape) {
  int axes = shape.size();
  while (axes > 0 && walk.strides[axes - 1] == 0) --axes;
  return volume_of(shape, axes);
}

bool is_shared(const Job& job, const ChunkPlan& plan, std::size_t input) {
  const Walk& walk = job.inputs[input];
  if (is_indirect(job, input)) return false;
  if (plan.repeat_axis) return walk.strides[*plan.repeat_axis] == 0;
  return plan.period != 0 && plan.period * plan.lanes % period_of(walk, job.shape) == 0;
}

ChunkPlan plan_chunks(const Job& job, int lanes, bool wide) {
  ChunkPlan plan{.lanes = lanes, .wide = wide || needs_wide_offsets(job, job.shape, false)};
  if (job.shape.size() > 1 && job.shape[0] % lanes != 0) plan.rows = rows_met(job.shape[0], lanes);
  while (plan.inputs.size() < job.inputs.size()) plan.inputs.push_back(next_access(job, plan));
  return plan;
}

int whole_lanes(const Walk& walk, const Dims& shape, int most) {
  const auto is_whole = [&](int lanes) {
    return chunk_alignment(walk, shape, {.lanes = lanes, .line_axes = shape.size()}, 1) ==
           lanes * size_of(walk.dtype);
  };
  int lanes = most;
  while (lanes > 1 && (lanes > volume_of(shape) || !is_whole(lanes))) lanes /= 2;
  return lanes;
}

ItemLoad::ItemLoad(const Job& job, const ChunkPlan& plan) {
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const Walk& walk = job.inputs[i];
    if (is_shared(job, plan, i)) continue;
    const auto [access, alignment_bytes] = plan.inputs[i];
    const int bytes = size_of(walk.dtype) * (access == Access::uniform ? 1 : plan.lanes);
    if (streams(job, i)) streamed_bytes += bytes;
    registers += access == Access::per_row ? 2 : bytes / std::min<int>(alignment_bytes, 4);
  }
}

std::string to_string(ChunkAccess how) {
  constexpr std::array names{"forward", "backward", "uniform", "per_row", "gathered"};
  return formatted("{}/{}", names.at(static_cast<std::size_t>(how.access)), how.alignment_bytes);
}

std::string to_string(const ChunkPlan& plan) {
  std::string text = formatted("{} items x {} lanes", plan.items, plan.lanes);
  if (plan.repeat_axis) text += formatted(", items along axis {}", *plan.repeat_axis);
  if (plan.period != 0) text += formatted(", items {} chunks apart", plan.period);
  for (const ChunkAccess how : plan.inputs) text += ", " + to_string(how);
  return text + (plan.wide ? ", wide" : "");
}

}  // namespace restride::map
