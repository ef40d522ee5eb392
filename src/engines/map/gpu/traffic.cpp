#include "engines/map/gpu/traffic.hpp"

#include <algorithm>
#include <cmath>

namespace restride::map {
namespace {

/// The part of a shape's positions whose sum for a band is below `limit`.
double part_below(const Band& band, const Dims& shape, double limit) {
  std::array<double, 2> sides{1, 1};
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (band.steps[axis] != 0) sides = {real(shape[axis]), sides[0]};
  }
  const auto [a, b] = sides;
  const double above = std::min(limit - real(range_of(band, shape).first) + 1, a + b);
  const auto triangle = [](double side) { return side > 0 ? side * side / 2 : 0; };
  return (triangle(above) - triangle(above - a) - triangle(above - b)) / (a * b);
}

int unit_of(std::size_t array) { return array == 0 ? sector_bytes : fetch_bytes; }

}  // namespace

Traffic::Traffic(const Job& job, const GpuCosts& costs, double cache_bytes)
    : job_(&job), costs_(&costs), cache_bytes_(cache_bytes) {
  const auto is_written = [&](int node) { return job.function[node].op != NodeOp::keep; };
  std::vector<bool> inside(job.inputs.size(), true);
  std::vector<bool> outside = inside;
  if (job.sides) {
    inside = job.inputs_of(job.sides->inside);
    outside = job.inputs_of(job.sides->outside);
  }
  arrays_.reserve(1 + job.inputs.size());
  arrays_.push_back({{job.out, job.shape},
                     !job.sides || is_written(job.sides->inside),
                     !job.sides || is_written(job.sides->outside)});
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    arrays_.push_back({{job.inputs[i], job.shape}, inside[i], outside[i]});
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    least_bytes_ +=
        use_of(array, Dims::filled(job.shape.size(), 1)) * sectors_of(array, job.shape).bytes;
  }
  least_bytes_ = std::max(least_bytes_, 1e-3);
}

double Traffic::use_of(std::size_t array, const Dims& grain) const {
  if (!job_->sides || arrays_[array].inside == arrays_[array].outside) return 1;
  const Band& band = job_->bands[job_->sides->band];
  const auto [least, greatest] = range_of(band, grain);
  // A grain meets a side if its middle comes this near.
  const double margin = 0.5 + (real(greatest - least) * (arrays_[array].inside ? 0.5 : -0.5));
  const auto [first, last] = range_of(band, job_->shape);
  const double below =
      band.low == first ? 0 : part_below(band, job_->shape, real(band.low) - margin);
  const double up_to =
      band.high == last ? 1 : part_below(band, job_->shape, real(band.high) + margin);
  return arrays_[array].inside ? up_to - below : 1 - std::max(up_to - below, 0.0);
}

Extents Traffic::window(const Dims& box, const Axes& order, double bytes) const {
  Extents extents = as_real(box);
  double boxes = bytes / least_bytes_ / real(volume_of(box));
  for (const int axis : order) {
    if (boxes <= 1) break;
    const double grown = std::min(extents[axis] * boxes, real(job_->shape[axis]));
    boxes *= extents[axis] / grown;
    extents[axis] = grown;
  }
  return extents;
}

double Traffic::spread_bytes(const Extents& extents, const Dims& box) const {
  double sum = 0;
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    // What the cache holds whole costs little, in any order.
    if (i > 0 && real(arrays_[i].cover.span_bytes()) < cache_bytes_ / 16) continue;
    const auto [bytes, stretches] = arrays_[i].cover.of(extents, box, unit_of(i));
    sum += bytes + (stretches * stretch_bytes(i));
  }
  return sum;
}

Axes Traffic::best_order(const Dims& box) const {
  const Dims& shape = job_->shape;
  Axes left;
  for (int axis = 0; axis < box.size(); ++axis) {
    if (box[axis] < shape[axis]) left.push_back(axis);
  }
  Axes order;
  Extents extents = as_real(box);
  double moved_bytes = least_bytes_ * real(volume_of(box));
  // Next comes the axis that saves most for each doubling of the boxes.
  while (left.size() > 1 && moved_bytes < cache_bytes_) {
    const double before = spread_bytes(extents, box);
    int best = 0;
    double best_saving = before / 1000;
    for (int i = 0; i < left.size(); ++i) {
      Extents grown = extents;
      grown[left[i]] = real(shape[left[i]]);
      const double saving = (before - spread_bytes(grown, box)) /
                            std::log2(std::ceil(grown[left[i]] / extents[left[i]]));
      // The output's nearer axis wins a close call.
      if (saving > best_saving) std::tie(best, best_saving) = std::pair(i, saving * 1.1);
    }
    const int axis = left[best];
    moved_bytes *= real(shape[axis]) / extents[axis];
    extents[axis] = real(shape[axis]);
    order.push_back(axis);
    left.erase(best);
  }
  for (const int axis : left) order.push_back(axis);
  return order;
}

double Traffic::memory_bytes(const Dims& box, const Axes& order, const Dims& grain) const {
  const Extents kept = window(box, order, cache_bytes_ * costs_->kept_part_of_cache);
  double sum = 0;
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const ArrayCover& cover = arrays_[i].cover;
    const double bytes = cover.of(kept, box, unit_of(i)).bytes;
    const double near_bytes = i == 0 ? costs_->write_window_bytes : costs_->read_window_bytes;
    const Cover near = cover.of(window(box, order, near_bytes), box, unit_of(i));
    // The stretches that the cache serves do not reach the memory.
    const double stretches = near.stretches * std::min(bytes / near.bytes, 1.0);
    sum += use_of(i, grain) * (bytes + (stretches * stretch_bytes(i)));
  }
  return sum;
}

bool Traffic::uses_whole_lines(std::size_t array, const Dims& box, const Axes& order) const {
  const Extents kept = window(box, order, cache_bytes_ * costs_->kept_part_of_cache / 2);
  const ArrayCover& cover = arrays_[array].cover;
  return cover.of(kept, box, line_bytes).bytes < 1.03 * cover.of(kept, box, fetch_bytes).bytes;
}

}  // namespace restride::map
