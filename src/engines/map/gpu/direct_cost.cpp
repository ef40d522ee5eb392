// What a direct plan asks of the device.
#include <algorithm>
#include <numeric>

#include "engines/map/gpu/cost_model.hpp"

namespace restride::map {
namespace {

/// The box that `count` consecutive positions cover.
Dims leading_box(const Dims& shape, std::int64_t count) {
  Dims box;
  for (const std::int64_t extent : shape) {
    box.push_back(std::min(extent, count));
    count = std::max<std::int64_t>((count + (extent / 2)) / extent, 1);
  }
  return box;
}

/// The cache lines that one access by 32 threads touches, each `lanes` positions after the last.
int lines_per_access(const Walk& walk, const Dims& shape, int lanes) {
  SmallVector<std::int64_t, banks> lines;
  for (int thread = 0; thread < banks; ++thread) {
    const std::int64_t offset =
        dot(coordinates_of(std::int64_t{thread} * lanes, shape), walk.strides);
    const std::int64_t line = floor_div(offset * size_of(walk.dtype), line_bytes);
    if (!std::ranges::contains(lines, line)) lines.push_back(line);
  }
  return lines.size();
}

int loads_of(const Walk& walk, ChunkAccess how, int lanes) {
  if (is_vector(how.access)) return lanes * size_of(walk.dtype) / how.alignment_bytes;
  if (how.access == Access::gathered) return lanes;
  return how.access == Access::per_row ? 2 : 1;
}

/// What one group covers, with the first of its items if these are a period apart.
Dims box_of(const Job& job, const DirectPlan& plan) {
  const ChunkPlan& chunks = plan.chunks;
  const int adjacent_items = chunks.repeat_axis || chunks.period != 0 ? 1 : chunks.items;
  Dims box = leading_box(job.shape, std::int64_t{plan.threads} * chunks.lanes * adjacent_items);
  if (const std::optional<int> axis = chunks.repeat_axis) {
    box[*axis] = std::min(box[*axis] * chunks.items, job.shape[*axis]);
  }
  return box;
}

}  // namespace

double CostModel::cycles(const DirectPlan& plan) const {
  const Job& job = *job_;
  const GpuCosts& costs = tuning_->costs;
  const ChunkPlan& chunks = plan.chunks;
  const Dims box = box_of(job, plan);
  const Dims subgroup = leading_box(job.shape, std::int64_t{banks} * chunks.lanes);
  const Dims grain = leading_box(job.shape, sector_bytes / size_of(job.out.dtype));
  const auto cache_bytes = [&](std::size_t array, const Dims& of) {
    const auto [bytes, stretches] = traffic_.sectors_of(array, of);
    const double stretch =
        array == 0 ? costs.cache_write_stretch_bytes : costs.direct_stretch_bytes;
    return traffic_.use_of(array, grain) * (bytes + (stretches * stretch));
  };

  // For one item.
  const double written = traffic_.use_of(0, subgroup);
  double slots = costs.item_slots + (written * compute_slots(chunks.lanes, chunks.rows)) +
                 (plan.prefetches ? costs.prefetch_slots : 0);
  double accesses = written * lines_per_access(job.out, job.shape, chunks.lanes);
  double bytes = cache_bytes(0, box);
  Placing placing(job, chunks.lanes, chunks.rows);
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const ChunkAccess how = chunks.inputs[i];
    const double part = is_shared(job, chunks, i) ? 1.0 / chunks.items : 1;
    const int loads = loads_of(job.inputs[i], how, chunks.lanes);
    placing.add(how.access, part);
    slots += part * (read_slots(i, how, chunks.lanes) + (loads * costs.address_slots));
    accesses += part * loads * lines_per_access(job.inputs[i], job.shape, chunks.lanes) *
                traffic_.use_of(i + 1, grain);
    if (traffic_.sectors_of(i + 1, job.shape).bytes * real(job.size()) <=
        tuning_->first_cache_bytes)
      continue;
    // Subgroups that want the same sector at the same time may each fetch it.
    bytes += ((chunks.period != 0 ? part : 1) * cache_bytes(i + 1, box)) +
             (part * costs.subgroup_part * cache_bytes(i + 1, subgroup));
  }
  // Items along an axis share their coordinates.
  slots += placing.slots(job.shape.size() - 1, costs) / (chunks.repeat_axis ? chunks.items : 1);

  Axes order = Axes::filled(box.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  const double elements = 1.0 * plan.threads * chunks.lanes * chunks.items;
  const double serial_slots = costs.direct_thread_slots + (slots * chunks.items);
  return cycles(
      {.elements = elements,
       .threads = plan.threads,
       .registers = 20 + (ItemLoad(job, chunks).registers * chunks.items),
       .slots = serial_slots * plan.threads,
       .serial_slots = serial_slots,
       .access_cycles = accesses * chunks.items * plan.threads / banks * costs.global_access_factor,
       .cache_bytes = bytes * elements,
       .memory_bytes = traffic_.memory_bytes(box, order, grain),
       .waits = !job.inputs.empty()},
      real(job.size()) / elements);
}

}  // namespace restride::map
