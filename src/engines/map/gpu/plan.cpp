#include "engines/map/gpu/plan.hpp"

#include "core/layout.hpp"
#include "core/text.hpp"
#include "engines/map/gpu/cost_model.hpp"

namespace restride::map {
namespace {

std::string describe(const DirectPlan& plan) {
  return formatted("direct: {} threads x {}", plan.threads, to_string(plan.chunks)) +
         (plan.prefetches ? ", prefetching" : "");
}

std::string describe(const TilePlan& plan) {
  std::string text =
      formatted("tiled: box {}, {} threads, runs of {} x {} lanes over {} axes, {} x {} a subgroup",
                to_string(plan.extents), plan.threads, plan.columns, plan.lanes, plan.run_axes,
                plan.segment, plan.fold);
  if (plan.realign > 1) text += formatted(", realigned to {}, halo {}", plan.realign, plan.halo);
  for (const Staging& input : plan.inputs) {
    text += formatted(", {} from {} bytes at {} ^ {}{}", to_string(input.how), input.bytes,
                      to_string(input.strides), input.swizzle, input.reads_on ? " reading on" : "");
  }
  text += formatted(", in the order ({})", join(plan.tile_order));
  return text + (plan.prefetch != Prefetch::none ? ", prefetching" : "") +
         (plan.wide ? ", wide" : "");
}

}  // namespace

GpuPlan plan_gpu(const Job& job, const Capabilities& caps, const Hints& hints,
                 const GpuTuning& tuning) {
  DirectPlan direct = plan_direct(job, caps, hints, tuning);
  const bool large = hints.assume_large || job.size() > tuning.small_elements;
  const bool forced = hints.strategy == Strategy::tiled;
  if (!job.lookups.empty() || hints.strategy == Strategy::direct || (!large && !forced))
    return direct;
  const CostModel model(job, caps, hints, tuning);
  const double direct_cycles = model.cycles(direct);
  if (!forced && model.is_good_enough(direct_cycles)) return direct;
  std::optional<TilePlan> tiles = plan_tiles(job, model, caps, hints, tuning);
  if (tiles && (forced || model.cycles(*tiles) * tuning.tile_doubt < direct_cycles))
    return *std::move(tiles);
  return direct;
}

bool prefetching_pays(const Job& job) {
  if (!has_ragged_gaps(job)) return false;
  // A prefetch brings a pair of sectors, where a write would fetch only its own.
  const ArrayCover out(job.out, job.shape);
  return dense_length(job) * size_of(job.out.dtype) >= sector_bytes ||
         out.of(job.shape, fetch_bytes).bytes < 1.2 * out.of(job.shape, sector_bytes).bytes;
}

std::string to_string(const GpuPlan& plan) {
  return std::visit([](const auto& own) { return describe(own); }, plan);
}

}  // namespace restride::map
