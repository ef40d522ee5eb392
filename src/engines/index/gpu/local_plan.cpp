#include "engines/index/gpu/local_plan.hpp"

#include <algorithm>
#include <bit>

#include "engines/index/gpu/commit_kernel.hpp"
#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/tuning.hpp"

namespace restride::index {

using map::real;
using map::volume_of;

namespace {

double position_cycles(const Job& job, const GpuTuning& tuning) {
  const DType dtype = tally_dtype(job.dst.walk.dtype);
  if (!job.rules.reduce) return tuning.local_position_cycles;
  if (job.rules.reduce == Reduce::prod) return tuning.local_product_cycles;
  const bool native = size_of(dtype) == 4 && (is_integer(dtype) || is_extreme(*job.rules.reduce));
  return native ? tuning.local_position_cycles : tuning.local_exchange_cycles;
}

}  // namespace

Dims folded_shape(const Job& job, std::int64_t along) {
  const std::int64_t inner = volume_of(job.source.shape, job.axis);
  return {inner, along, job.width() / inner};
}

LocalPlan plan_local(const Job& job, const Capabilities& caps, const GpuTuning& tuning) {
  const Dims cells = folded_shape(job, job.extent);
  const int total_bytes = job.rules.reduce ? size_of(tally_dtype(job.dst.walk.dtype)) : 0;
  const int mark_bytes = needs_marks(job.rules) ? 4 : 0;
  const std::int64_t room =
      (std::min(caps.max_shared_bytes, tuning.table_max_bytes) - 4) / (total_bytes + mark_bytes);
  const auto groups = [&](const Dims& box) {
    return ceil_div(cells[0], box[0]) * ceil_div(cells[1], box[1]) * ceil_div(cells[2], box[2]);
  };
  const auto positions = [&](const Dims& box) { return box[0] * job.length() * box[2]; };
  const auto balance = [&](Dims& box, int axis, std::int64_t most) {
    box[axis] = ceil_div(cells[axis], ceil_div(cells[axis], std::max<std::int64_t>(most, 1)));
  };

  // Neighbouring lines fill a subgroup's accesses, or at least a sector of each.
  const std::int64_t sector = map::sector_bytes / std::min(size_of(job.dst.walk.dtype), 4);
  Dims box{std::min<std::int64_t>(cells[0], map::banks), job.extent, 1};
  while (box[0] > sector && (volume_of(box) > room / 2 || groups(box) < caps.processors)) {
    box[0] = std::max(box[0] / 2, sector);
  }
  if (cells[0] < 2 * box[0] && cells[0] * box[1] <= room / 2) box[0] = cells[0];
  // Idle multiprocessors can share the writing of many cells, though each must read every index.
  const std::int64_t parts = std::max<std::int64_t>(caps.processors / groups(box), 1);
  balance(box, 1, std::min(room / box[0], std::max(job.extent / parts, job.length() / 8)));
  for (const int axis : {0, 2}) {
    while (box[axis] < cells[axis] && volume_of(box) * 2 <= room / 8 &&
           positions(box) + volume_of(box) < tuning.local_elements &&
           groups(box) >= std::int64_t{4} * caps.processors) {
      box[axis] = std::min(2 * box[axis], cells[axis]);
    }
    if (box[axis] < cells[axis]) break;
  }

  LocalPlan plan{.box = box};
  const bool few_fit = volume_of(box) > room / 6 || groups(box) < std::int64_t{4} * caps.processors;
  const bool long_work = positions(box) + volume_of(box) > std::int64_t{8} * tuning.threads;
  plan.threads = std::min(few_fit && long_work ? tuning.shared_threads : tuning.threads,
                          caps.max_group_threads);
  const std::int64_t copies =
      std::min({std::int64_t{2} * plan.threads / volume_of(box), job.length() / box[1] / 4,
                room / volume_of(box), std::int64_t{map::banks}});
  plan.copies = static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(copies, 1))));
  plan.marks_offset_bytes =
      static_cast<int>(round_up(volume_of(box) * plan.copies * total_bytes, 4));
  plan.shared_bytes = plan.marks_offset_bytes + static_cast<int>(volume_of(box) * mark_bytes);
  plan.cycles = real(ceil_div(groups(box), caps.processors)) *
                ((real(positions(box)) * position_cycles(job, tuning)) +
                 (real(volume_of(box)) * tuning.local_cell_cycles));
  return plan;
}

}  // namespace restride::index
