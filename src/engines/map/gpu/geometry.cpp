#include "engines/map/gpu/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "engines/map/gpu/tuning.hpp"

namespace restride::map {

std::int64_t volume_of(const Dims& extents, int axes) {
  return std::reduce(extents.begin(), extents.begin() + axes, std::int64_t{1}, std::multiplies<>());
}

Dims coordinates_of(std::int64_t index, const Dims& extents) {
  Dims coordinates;
  for (int axis = 0; axis < extents.size(); ++axis) {
    coordinates.push_back(axis + 1 < extents.size() ? index % extents[axis] : index);
    index /= extents[axis];
  }
  return coordinates;
}

std::int64_t dot(const Dims& a, const Dims& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), std::int64_t{0});
}

Axes axes_by_stride(const Walk& walk) {
  Axes axes;
  for (int axis = 0; axis < walk.strides.size(); ++axis) {
    if (walk.strides[axis] != 0) axes.push_back(axis);
  }
  std::ranges::sort(axes, {},
                    [&](int axis) { return std::pair(std::abs(walk.strides[axis]), axis); });
  return axes;
}

std::int64_t reuse_of(const Walk& walk, const Dims& shape) {
  std::int64_t reuse = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (walk.strides[axis] == 0) reuse *= shape[axis];
  }
  return reuse;
}

int leading_axes(const Walk& walk, const Dims& shape, std::int64_t step) {
  int axes = 0;
  while (axes < shape.size() && walk.strides[axes] == step) step *= shape[axes++];
  return axes;
}

bool has_ragged_gaps(const Job& job) {
  const int axes = leading_axes(job.out, job.shape, 1);
  std::int64_t ends = job.out.phase_bytes | (dense_length(job) * size_of(job.out.dtype));
  for (int axis = axes; axis < job.shape.size(); ++axis) ends |= stride_bytes(job.out, axis);
  return axes < job.shape.size() && ends % sector_bytes != 0;
}

int element_alignment(const Walk& walk) {
  return power_of_two_in(walk.phase_bytes, size_of(walk.dtype));
}

std::int64_t aligned_start(const Walk& walk) {
  return walk.valid.begin - floor_mod(walk.phase_bytes + walk.valid.begin, vector_bytes);
}

bool is_indirect(const Job& job, std::size_t input) {
  return std::ranges::count(job.lookups, static_cast<int>(input), &Lookup::input) > 0;
}

bool streams(const Job& job, std::size_t input) {
  return is_indirect(job, input) || reuse_of(job.inputs[input], job.shape) < 4;
}

int widest_streamed_bytes(const Job& job) {
  int widest = size_of(job.out.dtype);
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    if (streams(job, i)) widest = std::max(widest, size_of(job.inputs[i].dtype));
  }
  return widest;
}

bool needs_wide_offsets(const Job& job, const Dims& shape, bool in_bytes) {
  // Leaves room for the threads of a last group that pass the end.
  constexpr double limit = 0x1p31 - 0x1p24;
  const auto too_far = [&](const Walk& walk) {
    double reach = 0;
    for (int axis = 0; axis < shape.size(); ++axis) {
      reach +=
          std::abs(static_cast<double>(walk.strides[axis]) * static_cast<double>(shape[axis] - 1));
    }
    const auto extent_bytes = static_cast<double>(walk.valid.end - walk.valid.begin);
    return std::max(reach * size_of(walk.dtype), extent_bytes) >
           limit * (in_bytes ? 1 : size_of(walk.dtype));
  };
  const auto too_long = [&](const Lookup& lookup) {
    return static_cast<double>(lookup.extent) > limit;
  };
  double positions = 1;
  for (const std::int64_t extent : shape) positions *= static_cast<double>(extent);
  return positions > limit || too_far(job.out) || std::ranges::any_of(job.inputs, too_far) ||
         std::ranges::any_of(job.lookups, too_long);
}

}  // namespace restride::map
