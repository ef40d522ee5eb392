#include "engines/map/gpu/cover.hpp"

#include <algorithm>
#include <cmath>

#include "engines/map/gpu/tuning.hpp"

namespace restride::map {

Extents as_real(const Dims& box) {
  Extents extents;
  for (const std::int64_t extent : box) extents.push_back(real(extent));
  return extents;
}

ArrayCover::ArrayCover(const Walk& walk, const Dims& shape)
    : shape_(&shape),
      element_bytes_(size_of(walk.dtype)),
      // Only a start's place in its sector is known. Allocations start at whole lines.
      alignment_bytes_(power_of_two_in(floor_mod(walk.phase_bytes + walk.valid.begin, sector_bytes),
                                       line_bytes)),
      span_bytes_(walk.valid.end - walk.valid.begin) {
  for (const int axis : axes_by_stride(walk))
    steps_.push_back({axis, std::abs(stride_bytes(walk, axis)), 0});
  int alignment = alignment_bytes_;
  for (int i = steps_.size() - 1; i >= 0; --i) {
    alignment = steps_[i].alignment_bytes = power_of_two_in(steps_[i].bytes, alignment);
  }
}

Cover ArrayCover::of(const Extents& extents, const Dims& box, int unit_bytes) const {
  double bytes = element_bytes_;
  const auto touched = [&](int alignment_bytes) {
    const int alignment = std::min(alignment_bytes, unit_bytes);
    return (std::ceil(bytes / alignment) * alignment) + unit_bytes - alignment;
  };
  int alignment = alignment_bytes_;
  double stretches = 1;
  bool grows = true;
  for (const Step& step : steps_) {
    const double extent = extents[step.axis];
    if (grows && real(step.bytes) > touched(std::min(alignment, step.alignment_bytes))) {
      grows = false;
      alignment = std::min(alignment, step.alignment_bytes);
    }
    if (!grows) {
      stretches *= extent;
      continue;
    }
    bytes += real(step.bytes) * (extent - 1);
    if (extent < real((*shape_)[step.axis])) {
      alignment = power_of_two_in(step.bytes * box[step.axis], alignment);
    }
  }
  double volume = 1;
  for (const double extent : extents) volume *= extent;
  return {stretches * touched(alignment) / volume, stretches / volume};
}

}  // namespace restride::map
