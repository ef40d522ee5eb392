#include "engines/map/gpu/tile_shape.hpp"

#include <algorithm>
#include <limits>

#include "engines/map/gpu/staging.hpp"
#include "engines/map/gpu/tile_runs.hpp"

namespace restride::map {
namespace {

/// Whether the output's runs are adjacent elements, and long enough to be written in chunks.
bool has_dense_runs(const Job& job) {
  const int bytes = size_of(job.out.dtype);
  return element_alignment(job.out) == bytes && dense_length(job) > 1 &&
         dense_length(job) * bytes >= vector_bytes;
}

/// Runs that cover as many axes as lie whole in the box, and then one more, up to `most_axes`.
TilePlan plain_runs(const Job& job, const Dims& box, int lanes, int most_axes) {
  TilePlan plan{.lanes = lanes, .extents = box};
  int& axes = plan.run_axes;
  while (axes < most_axes && box[axes - 1] == job.shape[axes - 1] && box[axes] > 1) ++axes;
  plan.run_extent = box[axes - 1];
  for (int axis = axes; axis < box.size(); ++axis) {
    if (box[axis] > 1) plan.across_axes.push_back(axis);
  }
  // Threads that take neighbouring runs should read neighbouring words.
  std::ranges::sort(plan.across_axes, {}, [&](int axis) {
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (const Walk& walk : job.inputs) {
      if (walk.strides[axis] != 0) least = std::min(least, std::abs(stride_bytes(walk, axis)));
    }
    return std::pair(least, axis);
  });
  return plan;
}

/// Cuts a run that is longer than the group is wide into pieces of whole `unit`s, so that a thread
/// keeps to one chunk's position.
void shorten_runs(TilePlan& plan, int unit) {
  const std::int64_t inner = volume_of(plan.extents, plan.run_axes - 1);
  const std::int64_t whole = plan.run_extent;
  const std::int64_t step = unit / power_of_two_in(inner, unit);
  const std::int64_t least = ceil_div(inner * whole, std::int64_t{plan.threads} * plan.lanes);
  // The fewest pieces that fit the group, or else the most.
  for (std::int64_t pieces = 2; least > 1 && pieces <= 4 * least; ++pieces) {
    if (whole % (pieces * step) != 0) continue;
    plan.run_extent = whole / pieces;
    if (pieces >= least) break;
  }
  plan.columns = static_cast<int>(ceil_div(run_length(plan), plan.lanes));
}

/// With the seams between runs moved back to multiples of the largest unit that is cheap.
std::optional<TilePlan> with_halo(const Job& job, TilePlan plan, int alignment) {
  const int last = plan.run_axes - 1;
  if (plan.extents[last] == job.shape[last]) return std::nullopt;
  for (int unit = sector_bytes / size_of(job.out.dtype); unit > alignment && unit >= plan.lanes;
       unit /= 2) {
    plan.halo = ceil_div(unit - 1, volume_of(plan.extents, last));
    if (plan.halo > plan.extents[last]) continue;
    plan.realign = unit;
    plan.columns = static_cast<int>(round_up(run_length(plan), unit) / plan.lanes);
    return plan;
  }
  return std::nullopt;
}

/// With chunks laid over runs that start anywhere, from whole sectors where that is cheap.
TilePlan with_ragged_ends(const Job& job, TilePlan plan) {
  const int sector = sector_bytes / size_of(job.out.dtype);
  const std::int64_t length = run_length(plan);
  plan.realign = length >= std::int64_t{16} * sector ? sector : plan.lanes;
  plan.columns = static_cast<int>(ceil_div(length + plan.realign - 1, plan.lanes));
  return plan;
}

/// Where in the staged box the first 32 threads begin.
std::vector<Dims> first_reads(const Job& job, const TilePlan& plan) {
  const ThreadLayout layout(plan);
  const DigitList along = along_run(plan);
  const DigitList across = across_runs(plan);
  const std::int64_t halo = plan.halo * volume_of(plan.extents, plan.run_axes - 1);
  std::vector<Dims> positions;
  positions.reserve(banks);
  for (int thread = 0; thread < banks; ++thread) {
    const Dims digits = coordinates_of(thread, layout.extents);
    const std::int64_t column = dot(digits, layout.column_strides);
    const std::int64_t run = dot(digits, layout.run_strides);
    if (column >= plan.columns || run >= volume_of(extents_of(across))) continue;
    Dims position = Dims::filled(plan.extents.size(), 0);
    const auto advance = [&](const DigitList& list, std::int64_t index) {
      const Dims steps = coordinates_of(index, extents_of(list));
      for (int i = 0; i < list.size(); ++i) position[list[i].axis] += steps[i] * list[i].unit;
    };
    advance(across, run);
    const std::int64_t first =
        halo + (column * plan.lanes) - (dot(position, job.out.strides) % plan.realign);
    if (first < 0) continue;
    advance(along, first);
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

SmallVector<int, 5> lane_choices(const Job& job) {
  if (!has_dense_runs(job)) return {1};
  const int bytes = size_of(job.out.dtype);
  const int most = std::min(vector_bytes / bytes, 2 * vector_bytes / widest_streamed_bytes(job));
  SmallVector<int, 5> choices;
  for (int lanes = most; lanes == most || lanes * bytes >= 4; lanes /= 2) choices.push_back(lanes);
  if (choices.back() > 1 && dense_length(job) * bytes <= fetch_bytes) choices.push_back(1);
  return choices;
}

int shared_bytes_of(const TilePlan& plan) {
  std::int64_t bytes = 0;
  for (const Staging& staging : plan.inputs) bytes += staging.bytes;
  return static_cast<int>(std::min<std::int64_t>(bytes, std::numeric_limits<int>::max()));
}

std::vector<TilePlan> shape_runs(const Job& job, const Dims& box, int lanes,
                                 const Capabilities& caps, const GpuTuning& tuning) {
  std::vector<TilePlan> plans;
  plans.reserve(3);
  const int dense_axes = leading_axes(job.out, job.shape, 1);
  // `unit` is what runs start at multiples of.
  const auto add = [&](const TilePlan& shaped, int unit) {
    TilePlan& plan = plans.emplace_back(shaped);
    plan.inputs.reserve(job.inputs.size());
    for (const Walk& walk : job.inputs) plan.inputs.push_back(lay_out(job, walk, plan));
    const bool large = shared_bytes_of(plan) > tuning.tile_bytes_for_more_threads;
    plan.threads = std::min(tuning.tile_threads * (large ? 2 : 1), caps.max_group_threads);
    if (plan.realign == 1) shorten_runs(plan, unit);
    plan.segment = std::min(plan.columns, plan.threads);
    if (plan.run_axes >= dense_axes && prefetching_pays(job)) {
      plan.prefetch = plan.run_axes == dense_axes ? Prefetch::line_ends : Prefetch::each;
    }
  };
  // Single lanes can go on across gaps.
  const TilePlan across_gaps = plain_runs(job, box, 1, job.shape.size());
  const bool close_gaps = dense_length(job) * size_of(job.out.dtype) <= fetch_bytes;
  if (lanes == 1 && (!has_dense_runs(job) || (close_gaps && across_gaps.run_axes > dense_axes)))
    add(across_gaps, 1);
  if (!has_dense_runs(job)) return plans;
  const TilePlan plain = plain_runs(job, box, lanes, dense_axes);
  const int alignment = run_alignment(job, plain);
  if (alignment >= lanes) {
    add(plain, alignment);
  } else {
    add(with_ragged_ends(job, plain), 1);
  }
  if (const std::optional<TilePlan> plan = with_halo(job, plain, alignment)) add(*plan, 1);
  return plans;
}

std::optional<TilePlan> folded(const Job& job, TilePlan plan, int fold, int max_shared_bytes) {
  if (fold > 1) {
    plan.fold = fold;
    plan.segment = banks / fold;
    if (plan.segment >= plan.columns || plan.across_axes.empty() ||
        plan.segment * plan.lanes * size_of(job.out.dtype) < 2 * sector_bytes) {
      return std::nullopt;
    }
  }
  const std::vector<Dims> positions = first_reads(job, plan);
  const Dims box = staged_box(plan);
  for (std::size_t i = 0; i < job.inputs.size() && !positions.empty(); ++i) {
    Staging& staging = plan.inputs[i];
    if (is_vector(staging.how.access)) continue;
    const int padding =
        std::min(max_shared_bytes - shared_bytes_of(plan), (staging.bytes / 4) + line_bytes);
    spread_over_banks(staging, job.inputs[i], box, positions, staging.bytes + padding);
  }
  return plan;
}

}  // namespace restride::map
