#include "engines/map/gpu/tile_runs.hpp"

#include <algorithm>

#include "engines/gpu/radix.hpp"

namespace restride::map {

Dims extents_of(const DigitList& digits) {
  Dims extents;
  for (const Digit& digit : digits) extents.push_back(digit.extent);
  return extents;
}

Dims strides_of(const DigitList& digits, const Dims& strides) {
  Dims result;
  for (const Digit& digit : digits) result.push_back(digit.unit * strides[digit.axis]);
  return result;
}

DigitList tile_digits(const Job& job, const TilePlan& plan) {
  DigitList digits;
  for (const int axis : plan.tile_order) {
    // Runs that end early need one more tile to reach the end.
    const std::int64_t extent = job.shape[axis] + (axis == plan.run_axes - 1 ? plan.halo : 0);
    digits.push_back({axis, ceil_div(extent, plan.extents[axis]), plan.extents[axis]});
  }
  if (digits.empty()) digits.push_back({0, 1, 0});
  return digits;
}

DigitList along_run(const TilePlan& plan) {
  DigitList digits;
  for (int axis = 0; axis < plan.run_axes; ++axis) digits.push_back({axis, plan.extents[axis], 1});
  digits.back().extent = plan.run_extent + plan.halo;
  return digits;
}

DigitList across_runs(const TilePlan& plan) {
  DigitList digits;
  for (const int axis : plan.across_axes) digits.push_back({axis, plan.extents[axis], 1});
  const int last = plan.run_axes - 1;
  const std::int64_t pieces = plan.extents[last] / plan.run_extent;
  if (pieces > 1 || digits.empty()) digits.push_back({last, pieces, plan.run_extent});
  return digits;
}

std::int64_t run_length(const TilePlan& plan) {
  return volume_of(plan.extents, plan.run_axes - 1) * plan.run_extent;
}

int run_alignment(const Job& job, const TilePlan& plan) {
  const int bytes = size_of(job.out.dtype);
  const int last = plan.run_axes - 1;
  int alignment = power_of_two_in(job.out.phase_bytes, sector_bytes);
  if (plan.extents[last] < job.shape[last]) {
    alignment = power_of_two_in(run_length(plan) * bytes, alignment);
  }
  for (int axis = plan.run_axes; axis < job.shape.size(); ++axis) {
    alignment = power_of_two_in(stride_bytes(job.out, axis), alignment);
  }
  return std::max(alignment / bytes, 1);
}

Rows rows_of(const TilePlan& plan) {
  if (plan.run_axes == 1 || plan.lanes == 1 ||
      (plan.realign == 1 && plan.extents[0] % plan.lanes == 0))
    return Rows::one;
  return rows_met(plan.extents[0], plan.lanes);
}

bool has_short_chunks(const Job& job, const TilePlan& plan) {
  return plan.lanes > 1 &&
         (plan.realign > 1 || volume_of(job.shape, plan.run_axes) % plan.lanes != 0);
}

bool fits_small_indices(const TilePlan& plan) {
  const std::int64_t run =
      volume_of(extents_of(along_run(plan))) + (std::int64_t{2} * sector_bytes);
  return std::max(run, volume_of(extents_of(across_runs(plan)))) <= gpu::max_small_index &&
         volume_of(plan.extents) <= 1 << 16;
}

ThreadLayout::ThreadLayout(const TilePlan& plan) {
  const int block = plan.segment * plan.fold;
  const int segments =
      std::min(static_cast<int>(ceil_div(plan.columns, plan.segment)), plan.threads / block);
  columns = segments * plan.segment;
  runs = plan.threads / (segments * block) * plan.fold;
  extents = {plan.segment, plan.fold, segments, runs / plan.fold};
  column_strides = {1, 0, plan.segment, 0};
  run_strides = {0, 1, 0, plan.fold};
}

}  // namespace restride::map
