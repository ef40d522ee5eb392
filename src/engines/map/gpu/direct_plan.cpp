#include <algorithm>
#include <bit>

#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/plan.hpp"

namespace restride::map {
namespace {

/// Whether the job's one input has its elements far apart.
bool is_sparse(const Job& job) {
  if (job.inputs.size() != 1) return false;
  const Walk& walk = job.inputs[0];
  const Axes axes = axes_by_stride(walk);
  return !axes.empty() && std::abs(stride_bytes(walk, axes[0])) >= 2 * sector_bytes;
}

/// As many as fill one access of the widest array that streams, and as the output allows.
int lanes_for(const Job& job) {
  // Where each element has a sector to itself, a thread gains nothing by taking several.
  if (is_sparse(job)) return 1;
  return whole_lanes(job.out, job.shape, vector_bytes / widest_streamed_bytes(job));
}

/// The first axis over which the widest chunk of an input is broadcast, and below which a subgroup
/// still finds a stretch of its own.
std::optional<int> repeat_axis_for(const Job& job, const ChunkPlan& plan) {
  std::optional<int> best;
  int best_bytes = 0;
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const Walk& walk = job.inputs[i];
    const Access access = plan.inputs[i].access;
    if (access == Access::uniform || access == Access::per_row || is_indirect(job, i)) continue;
    for (int axis = 1; axis < job.shape.size() && size_of(walk.dtype) > best_bytes; ++axis) {
      const std::int64_t below = volume_of(job.shape, axis);
      // Items can share a load only if a band leaves out the same lanes in each.
      const bool cut = job.sides && job.bands[job.sides->band].steps[axis] != 0;
      if (cut || walk.strides[axis] != 0 || below % plan.lanes != 0 || below < banks * plan.lanes)
        continue;
      best = axis;
      best_bytes = size_of(walk.dtype);
    }
  }
  return best;
}

/// Where rows are not whole chunks, an input that is broadcast over the slowest axes still comes
/// round to the same lanes after a few of them. Gives the chunks until then, or zero.
std::int64_t period_for(const Job& job, const ChunkPlan& plan, int threads) {
  const std::int64_t line = std::max(line_bytes / size_of(job.out.dtype), plan.lanes);
  std::int64_t best = 0;
  for (std::size_t i = 0; i < job.inputs.size() && !job.sides; ++i) {
    if (plan.inputs[i].access != Access::gathered || is_indirect(job, i)) continue;
    const std::int64_t own = period_of(job.inputs[i], job.shape);
    const std::int64_t lines = line / power_of_two_in(own, static_cast<int>(line));
    // There must be several periods.
    if (job.size() / own / lines < 8) continue;
    const std::int64_t chunks = own * lines / plan.lanes;
    best = std::max(best, round_up(threads, chunks));
  }
  return best;
}

/// Enough to keep the memory busy, within a budget of registers.
int items_for(const Job& job, const ChunkPlan& plan, const GpuTuning& tuning) {
  constexpr int max_registers = 32;
  auto [registers, streamed_bytes] = ItemLoad(job, plan);
  // One side of a band reads nothing.
  if (job.sides) streamed_bytes /= 2;
  const bool repeats = plan.repeat_axis || plan.period != 0;
  const int most =
      repeats ? tuning.direct_max_repeats : tuning.direct_max_items * (plan.lanes == 1 ? 2 : 1);
  const int wanted =
      tuning.direct_load_bytes * (plan.period != 0 ? 4 : 1 + static_cast<int>(repeats));
  const int items = std::min({most, static_cast<int>(ceil_div(wanted, std::max(streamed_bytes, 1))),
                              max_registers / std::max(registers, 1),
                              max_nodes / static_cast<int>(job.function.size()) / 8});
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(items, 1))));
}

}  // namespace

DirectPlan plan_direct(const Job& job, const Capabilities& caps, const Hints& hints,
                       const GpuTuning& tuning) {
  const bool large = hints.assume_large || job.size() > tuning.small_elements;
  const int threads = std::min(tuning.direct_threads, caps.max_group_threads);
  ChunkPlan plan = plan_chunks(job, large ? lanes_for(job) : 1, hints.assume_wide);
  const bool prefetches = large && prefetching_pays(job);
  // Several items a thread pay only once every multiprocessor is full.
  const std::int64_t filling = std::int64_t{caps.processors} * 2048 * plan.lanes;
  if (!hints.assume_large && job.size() < 2 * filling) return {threads, plan, prefetches};

  if (is_sparse(job)) return {threads, plan, prefetches};
  plan.repeat_axis = repeat_axis_for(job, plan);
  if (!plan.repeat_axis) plan.period = period_for(job, plan, threads);
  plan.items = items_for(job, plan, tuning);
  while (!hints.assume_large && job.size() < plan.items * filling) plan.items /= 2;
  if (plan.repeat_axis) {
    const std::int64_t extent = job.shape[*plan.repeat_axis];
    plan.items = static_cast<int>(ceil_div(extent, ceil_div(extent, plan.items)));
    if (plan.items == 1) plan.repeat_axis.reset();
  }
  if (plan.items == 1) plan.period = 0;
  return {threads, plan, prefetches};
}

}  // namespace restride::map
