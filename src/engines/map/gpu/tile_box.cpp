#include "engines/map/gpu/tile_box.hpp"

#include <algorithm>
#include <bit>

#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/staging.hpp"

namespace restride::map {
namespace {

/// A reason to grow the box along some axes, in order. The goal with the lowest score grows next.
struct Goal {
  Axes axes;
  /// The score of one position; for an array's own goal, its bytes.
  double weight;

  /// The first axis that the box does not cover.
  [[nodiscard]] std::optional<int> open_axis(const Dims& box, const Dims& shape) const {
    const int* const found =
        std::ranges::find_if(axes, [&](int axis) { return box[axis] < shape[axis]; });
    return found == axes.end() ? std::nullopt : std::optional(*found);
  }

  [[nodiscard]] double score(const Dims& box, const Dims& shape) const {
    double result = weight;
    for (const int axis : axes) {
      result *= real(box[axis]);
      if (box[axis] < shape[axis]) break;
    }
    return result;
  }
};

std::vector<Goal> goals_of(const Job& job, int out_favour) {
  // One more row that shares an input, or that a band cuts alike, is worth this many bytes of run.
  constexpr double row_weight = 64;
  const auto own_goal = [&](const Walk& walk, double factor) {
    const Axes axes = axes_by_stride(walk);
    const std::int64_t step = axes.empty() ? 1 : std::abs(stride_bytes(walk, axes[0]));
    return Goal{axes, factor * real(std::min<std::int64_t>(step, sector_bytes))};
  };
  std::vector<Goal> goals{own_goal(job.out, 1.0 / out_favour)};
  for (const Walk& walk : job.inputs) {
    // An input that is read many times comes from the cache, where short pieces cost little.
    const auto reuse = real(reuse_of(walk, job.shape));
    goals.push_back(own_goal(walk, std::min(reuse, 8.0)));
    Goal shared{{}, row_weight};
    for (int axis = 0; axis < job.shape.size(); ++axis) {
      if (walk.strides[axis] == 0) shared.axes.push_back(axis);
    }
    goals.push_back(shared);
  }
  for (int axis = 0; job.sides && axis < job.shape.size(); ++axis) {
    if (job.bands[job.sides->band].steps[axis] != 0) goals.push_back({{axis}, row_weight});
  }
  return goals;
}

/// About `extent`, but so that an axis and its halo spread evenly over their tiles, in steps that
/// keep every array's pieces whole sectors.
std::int64_t balanced(const Job& job, int axis, std::int64_t extent, std::int64_t halo = 0) {
  const std::int64_t whole = job.shape[axis];
  if (extent >= whole) return whole;
  const std::int64_t tiles = ceil_div(whole + halo, extent);
  int aligned = power_of_two_in(stride_bytes(job.out, axis), sector_bytes);
  for (const Walk& walk : job.inputs) aligned = power_of_two_in(stride_bytes(walk, axis), aligned);
  const auto fine = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(extent / 2, 1))));
  const std::int64_t step = std::min<std::int64_t>(sector_bytes / aligned, fine);
  constexpr int negligible_waste_tiles = 16;
  if (tiles >= negligible_waste_tiles) return extent / step * step;
  return std::min(round_up(ceil_div(whole + halo, tiles), step), whole);
}

void add_once(Axes& axes, int axis) {
  if (!std::ranges::contains(axes, axis)) axes.push_back(axis);
}

}  // namespace

Dims first_box(const Job& job, std::int64_t target_bytes, std::int64_t max_staged_bytes,
               int out_favour) {
  const auto fits = [&](const Dims& box) {
    std::int64_t staged = 0;
    std::int64_t read = 0;
    for (const Walk& walk : job.inputs) {
      staged += lay_out(walk, box).bytes;
      read += lay_out(walk, box, true).bytes;
    }
    const std::int64_t moved = read + (volume_of(box) * size_of(job.out.dtype));
    // Half as much again lets a box take a whole axis that is a little longer than a power of two.
    return staged <= max_staged_bytes && moved <= 3 * target_bytes && volume_of(box) <= 1 << 15;
  };
  std::vector<Goal> goals = goals_of(job, out_favour);
  Dims box = Dims::filled(job.shape.size(), 1);
  while (!goals.empty()) {
    const auto goal = std::ranges::min_element(
        goals, {}, [&](const Goal& candidate) { return candidate.score(box, job.shape); });
    const std::optional<int> axis = goal->open_axis(box, job.shape);
    Dims grown = box;
    if (axis) {
      grown[*axis] = job.shape[*axis];
      if (grown[*axis] > 3 * box[*axis] || !fits(grown)) {
        grown[*axis] = std::min(2 * box[*axis], job.shape[*axis]);
      }
    }
    if (axis && fits(grown)) {
      box = grown;
    } else {
      goals.erase(goal);
    }
  }
  for (int axis = 0; axis < box.size(); ++axis) box[axis] = balanced(job, axis, box[axis]);
  return box;
}

std::vector<Dims> boxes_near(const Job& job, const TilePlan& plan) {
  const Dims& box = plan.extents;
  Axes growing;
  Axes shrinking;
  for (const Goal& goal : goals_of(job, 1)) {
    std::optional<int> last;
    for (const int axis : goal.axes) {
      if (box[axis] > 1) last = axis;
      if (box[axis] < job.shape[axis]) break;
    }
    if (last) add_once(shrinking, *last);
    if (const std::optional<int> axis = goal.open_axis(box, job.shape)) add_once(growing, *axis);
  }
  for (int axis = 0; axis < box.size(); ++axis) {
    if (box[axis] > 1 && box[axis] < job.shape[axis]) add_once(shrinking, axis);
  }
  // Scales an axis by some quarters.
  const auto scaled = [&](Dims from, int axis, int quarters) {
    const std::int64_t halo = axis == plan.run_axes - 1 ? plan.halo : 0;
    from[axis] = balanced(job, axis, ceil_div(from[axis] * quarters, 4), halo);
    return from;
  };
  std::vector<Dims> boxes;
  for (const int axis : growing) {
    for (const int quarters : {8, 16}) {
      const Dims grown = scaled(box, axis, quarters);
      if (quarters == 8 || grown[axis] == job.shape[axis]) boxes.push_back(grown);
      for (const int other : shrinking) {
        if (other != axis) boxes.push_back(scaled(grown, other, 16 / quarters));
      }
    }
  }
  for (const int axis : shrinking) {
    for (const int quarters : {2, 3, 4, 6}) boxes.push_back(scaled(box, axis, quarters));
  }
  return boxes;
}

}  // namespace restride::map
