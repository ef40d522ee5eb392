#include "engines/map/cpu/grid.hpp"

#include <algorithm>

namespace restride::map::host {

Grid::Grid(const Job& job, const Plan& plan) : variants_{plan.tile} {
  for (const int axis : plan.order) {
    const std::int64_t extent = plan.tile[axis];
    Loop loop{.count = ceil_div(job.shape[axis], extent), .shifts = axis == plan.shifted_axis};
    for (const Operand& operand : plan.operands) {
      loop.origin_steps.push_back(operand.steps[axis] * extent);
    }
    for (const Band& band : job.bands) loop.sum_steps.push_back(band.steps[axis] * extent);
    if (const std::int64_t rest = job.shape[axis] % extent; rest != 0) {
      loop.last_variant = static_cast<int>(variants_.size());
      for (int i = 0; i < loop.last_variant; ++i) {
        variants_.push_back(variants_[i]);
        variants_.back()[axis] = rest;
      }
    }
    tile_count_ *= loop.count;
    outer_tiles_ *= loop.count;
    if (axis == std::ranges::max(plan.order)) {
      skewed_loop_ = loops_.size();
      outer_tiles_ = 1;
    }
    loops_.push_back(loop);
  }
}

void Grid::locate(std::int64_t number, const Bindings& bindings, Tile& tile) const {
  const std::byte** const origins = tile.origins.data();
  for (std::size_t i = 0; i < bindings.inputs.size(); ++i) origins[i] = bindings.inputs[i];
  origins[bindings.inputs.size()] = bindings.out;
  tile.sums = {};
  tile.variant = 0;
  for (const Loop& loop : loops_) {
    std::int64_t index = number % loop.count;
    number /= loop.count;
    // Threads start far apart in the outer loops. This starts them far apart in the output too, or
    // they would all fault in the same fresh pages at the same time.
    if (outer_tiles_ > 1 && &loop == &loops_[skewed_loop_]) {
      index = (index + (number * loop.count / outer_tiles_)) % loop.count;
    }
    if (index == loop.count - 1) tile.variant += loop.last_variant;
    for (int i = 0; i < loop.origin_steps.size(); ++i) origins[i] += index * loop.origin_steps[i];
    if (loop.shifts) origins[0] += bindings.shifts[index];
    for (int i = 0; i < loop.sum_steps.size(); ++i) tile.sums[i] += index * loop.sum_steps[i];
  }
}

}  // namespace restride::map::host
