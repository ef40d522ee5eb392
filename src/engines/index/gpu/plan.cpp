#include "engines/index/gpu/plan.hpp"

#include <algorithm>
#include <bit>

#include "core/text.hpp"
#include "engines/index/combine.hpp"
#include "engines/index/gpu/local_plan.hpp"
#include "engines/index/gpu/positions.hpp"
#include "engines/index/gpu/tables.hpp"
#include "engines/index/gpu/tally.hpp"
#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/tuning.hpp"

namespace restride::index {
namespace {

/// Whether atomics in any order give an allowed result.
bool atomics_serve(const Job& job, Reduce reduce, const Capabilities& caps) {
  const DType part = part_of(tally_dtype(job.dst.walk.dtype));
  if (job.arg || (is_complex(job.dst.walk.dtype) && reduce == Reduce::prod)) return false;
  if (job.rules.deterministic && is_float(part) && !is_extreme(reduce)) return false;
  return atomic_support(caps, AtomicOp::compare_exchange, unsigned_of_size(size_of(part))) !=
         Support::unsupported;
}

std::int64_t batches_of(const Job& job, const AtomicPlan& plan) {
  return ceil_div(job.source.size(),
                  std::int64_t{plan.threads} * plan.chunks.lanes * plan.chunks.items);
}

/// Between the destination's first and its last.
std::int64_t cells_spanned(const Job& job) {
  return (job.dst.walk.valid.end - job.dst.walk.valid.begin) / size_of(job.dst.walk.dtype);
}

/// `share` is the number of positions that a group sees.
void plan_table(std::int64_t cells, int cell_bytes, std::int64_t share, AtomicPlan& plan,
                const Capabilities& caps, const GpuTuning& tuning) {
  const std::int64_t room = std::min<std::int64_t>(
      std::min(tuning.table_copies_bytes, caps.max_shared_bytes) / cell_bytes, share);
  plan.buffering = Buffering::table;
  plan.slots = cells;
  plan.copies = static_cast<int>(std::bit_floor(
      static_cast<std::uint64_t>(std::clamp<std::int64_t>(room / cells, 1, map::banks))));
  plan.merges = plan.by_rows || plan.copies < map::banks;
  plan.buffer_bytes = static_cast<int>(round_up(cells * plan.copies * cell_bytes, 4));
}

void plan_cache(int room_bytes, int cell_bytes, std::int64_t share, AtomicPlan& plan,
                const GpuTuning& tuning) {
  const int lanes = plan.by_rows ? plan.chunks.lanes : 1;
  const int slot_bytes = 4 + (lanes * cell_bytes);
  plan.buffering = Buffering::cache;
  plan.copies = plan.by_rows ? 1 : tuning.cache_copies;
  // A multiple of 16 divides among the copies, and keeps what follows the keys aligned.
  plan.slots = std::max<std::int64_t>(
                   std::min<std::int64_t>(room_bytes / slot_bytes, share / lanes / 8) / 16, 1) *
               16;
  plan.buffer_bytes = static_cast<int>(plan.slots * slot_bytes);
}

/// Whether atomics on wide rows would be slower than sorting them: an extreme has no vector atomic,
/// and a table may not stay in the cache.
bool rows_sort_faster(const Job& job, const Capabilities& caps, const GpuTuning& tuning) {
  const std::int64_t bytes = size_of(job.dst.walk.dtype);
  const std::int64_t table_bytes = job.extent * job.width() * bytes;
  // A product is all compare-exchange.
  if (job.rules.reduce == Reduce::prod && shared_width(job) >= tuning.sort_min_width) {
    return job.source.size() >= tuning.sort_min_products;
  }
  if (shared_width(job) * bytes < tuning.sort_min_row_bytes ||
      table_bytes <= tuning.table_max_bytes) {
    return false;
  }
  // A short index is sorted in half the time.
  const bool short_index = job.source.size() / shared_width(job) <=
                               std::int64_t{tuning.sort_threads} * tuning.sort_items &&
                           !index_varies(job, 0);
  if (job.source.size() * bytes < tuning.sort_min_bytes / (short_index ? 2 : 1)) return false;
  const bool vector_adds = job.rules.reduce == Reduce::sum &&
                           job.dst.walk.dtype == DType::float32 && caps.atomic_add_lanes > 1;
  return !vector_adds || (job.extent < job.length() / 2 && table_bytes > caps.cache_bytes * 2 / 3);
}

/// The best of the routes that work in global memory.
Route global_route(const Job& job, const Capabilities& caps, const map::Hints& hints,
                   const GpuTuning& tuning) {
  const Rules& rules = job.rules;
  if (rules.unique || job.length() == 1) return Route::unique;
  if (hints.prefer_sorting || (rules.reduce && rows_sort_faster(job, caps, tuning)))
    return Route::sorted;

  const map::Walk& dst = job.dst.walk;
  const bool atomics = rules.reduce && atomics_serve(job, *rules.reduce, caps);
  const std::int64_t width = shared_width(job);
  if (atomics && rules.include_self && rules.reduce != Reduce::mean &&
      tally_dtype(dst.dtype) == dst.dtype && map::element_alignment(dst) == size_of(dst.dtype)) {
    // To write nothing at a bad index, either the index is read twice or a table is passed over
    // four times.
    const auto index_bytes =
        static_cast<double>(job.length()) / static_cast<double>(width) * size_of(job.index.dtype);
    const bool table_is_cheaper =
        4.0 * static_cast<double>(job.extent) * size_of(dst.dtype) < index_bytes;
    const bool large = hints.assume_large || job.source.size() >= 16 * tuning.shared_min_positions;
    return rules.bounds == Bounds::raise && large && table_is_cheaper ? Route::accumulated
                                                                      : Route::atomic;
  }

  const bool few_comparisons =
      job.length() <= tuning.pairwise_max_length &&
      job.source.size() / row_lanes(job) <= tuning.pairwise_max_comparisons / job.length();
  if (!hints.assume_large && (job.length() <= tuning.pairwise_short_length || few_comparisons)) {
    return Route::pairwise;
  }
  // Counts and winners take an atomic as wide as the job's positions.
  if ((hints.assume_wide || is_wide(job)) &&
      atomic_support(caps, AtomicOp::compare_exchange, DType::uint64) == Support::unsupported) {
    return Route::sorted;
  }
  if (!rules.reduce) return job.extent <= 16 * job.length() ? Route::winners : Route::sorted;
  const std::int64_t most_cells =
      width < tuning.sort_min_width ? 2 * job.length() : job.length() / 8;
  return atomics && job.extent <= most_cells ? Route::accumulated : Route::sorted;
}

/// An estimate of such a route's time, in a multiprocessor's cycles, without its first launch.
double cycles_of(Route route, const Job& job, const Capabilities& caps, const GpuTuning& tuning) {
  const double positions = map::real(job.source.size()) / caps.processors;
  const double entries = positions / map::real(shared_width(job));
  const double cells = map::real(job.extent * job.width()) / caps.processors;
  // A row's cells lie together, so its atomics come in whole sectors.
  const double together = index_varies(job, 0) ? 1 : std::min(map::real(job.source.shape[0]), 8.0);
  const double atomics =
      positions * tuning.atomic_cycles / together * (job.rules.reduce == Reduce::prod ? 4 : 1);
  if (route == Route::atomic) return atomics;
  if (route == Route::pairwise) {
    const double each =
        (map::real(job.length()) * tuning.comparison_cycles) + (job.rules.reduce ? 4 : 0.5);
    // However few the positions, one thread passes along its whole line, and fetches each equal.
    const double equals = job.rules.reduce ? map::real(job.length() / job.extent) : 0;
    const double serial = (map::real(job.length()) * tuning.serial_comparison_cycles) +
                          (equals * tuning.serial_fetch_cycles);
    return (positions * each / row_lanes(job)) + std::max(serial - tuning.local_wait_cycles, 0.0);
  }
  if (route == Route::winners)
    return (2 * tuning.launch_cycles) + (entries * tuning.atomic_cycles) + atomics;
  if (route == Route::accumulated) return (2 * tuning.launch_cycles) + atomics + cells;
  return (5 * tuning.launch_cycles) + (entries * tuning.sort_cycles) + (atomics / 2);
}

}  // namespace

Route plan_route(const Job& job, const Capabilities& caps, const map::Hints& hints,
                 const GpuTuning& tuning) {
  const Route route = global_route(job, caps, hints, tuning);
  const std::optional<Reduce> reduce = job.rules.reduce;
  if (route == Route::unique || hints.assume_large || hints.assume_wide || is_wide(job) ||
      (reduce && !atomics_serve(job, *reduce, caps))) {
    return route;
  }
  return plan_local(job, caps, tuning).cycles < cycles_of(route, job, caps, tuning) ? Route::local
                                                                                    : route;
}

std::string_view name_of(Route route) {
  constexpr std::array names{"unique", "pairwise",    "local", "winners",
                             "atomic", "accumulated", "sorted"};
  return names.at(static_cast<std::size_t>(route));
}

AtomicPlan plan_atomics(const Job& job, const Capabilities& caps, const map::Hints& hints,
                        const GpuTuning& tuning) {
  const map::Job positions = with_index(job);
  const bool wide = hints.assume_wide || is_wide(job);
  const bool crowded = positions.size() >=
                       tuning.crowded_positions * std::max<std::int64_t>(cells_spanned(job), 256);
  const bool large =
      hints.assume_large || crowded || positions.size() >= tuning.shared_min_positions;
  AtomicPlan plan{.threads = std::min(tuning.threads, caps.max_group_threads),
                  .by_rows = !index_varies(job, 0),
                  .merges = large,
                  .looks = job.length() > 2 * job.extent};
  int lanes = row_lanes(job);
  // Along the indexed axis, neighbouring threads go to unrelated cells anyway.
  if (job.axis == 0 && large) {
    lanes = std::clamp(map::vector_bytes / size_of(job.index.dtype), 4, 16);
    while (lanes > positions.size()) lanes /= 2;
  }
  plan.chunks = map::plan_chunks(positions, lanes, wide);
  if (large) {
    constexpr int max_registers = 40;
    if (plan.by_rows) plan.chunks.repeat_axis = job.axis;
    plan.chunks.spares_cache = positions.size() * size_of(job.dst.walk.dtype) > caps.cache_bytes;
    const int most = max_registers / std::max(map::ItemLoad(positions, plan.chunks).registers, 1);
    const int wanted = plan.by_rows || lanes == 1 ? tuning.row_items : tuning.scalar_items;
    plan.chunks.items =
        static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(most, 1, wanted))));
  }
  plan.groups = std::min(batches_of(job, plan), caps.max_groups);
  // A cache's keys are 32 bits wide. No cell of a short line is hot.
  if (!large || wide || (!crowded && !hints.assume_large && job.length() < tuning.hot_min_length))
    return plan;

  plan.threads = std::min(tuning.shared_threads, caps.max_group_threads);
  plan.groups = std::min<std::int64_t>(batches_of(job, plan), caps.processors);
  plan.counts = job.source.function.back().op == map::NodeOp::scalar &&
                job.rules.reduce == Reduce::sum && is_integer(job.dst.walk.dtype) && !plan.by_rows;
  const int cell_bytes = plan.counts ? 4 : size_of(job.dst.walk.dtype);
  const std::int64_t cells = cells_spanned(job);
  const std::int64_t share = ceil_div(positions.size(), plan.groups);
  if (cells * cell_bytes <= std::min(tuning.table_max_bytes, caps.max_shared_bytes) &&
      cells <= share) {
    plan_table(cells, cell_bytes, share, plan, caps, tuning);
    if (plan.buffer_bytes <= tuning.table_copies_bytes)
      plan.groups = std::min(batches_of(job, plan), 2 * plan.groups);
    return plan;
  }
  plan_cache(std::min(tuning.cache_bytes, caps.max_shared_bytes), cell_bytes, share, plan, tuning);
  return plan;
}

std::string to_string(const AtomicPlan& plan) {
  constexpr std::array names{"no buffer", "table", "cache"};
  return formatted("{} groups x {} threads x {}; {} of {} x {}{}", plan.groups, plan.threads,
                   to_string(plan.chunks), names.at(static_cast<std::size_t>(plan.buffering)),
                   plan.slots, plan.copies, plan.counts ? ", counting" : "");
}

}  // namespace restride::index
