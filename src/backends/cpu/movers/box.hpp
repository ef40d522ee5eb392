// A block of elements that lies in two layouts at once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace restride::cpu {

/// In bytes.
struct Offsets {
  std::int64_t dst = 0;
  std::int64_t src = 0;
};

struct CopyAxis {
  std::int64_t extent = 1;
  Offsets step;
};

using CopyAxes = std::vector<CopyAxis>;

/// The destination's steps are positive, and it does not overlap itself.
struct Box {
  int width = 1;  ///< An element's bytes: 1, 2, 4, 8 or 16.
  CopyAxes axes;
};

/// Calls `visit.operator()<width>()` for a width of 1, 2, 4, 8 or 16.
template <class Visit>
auto with_width(std::int64_t width, const Visit& visit) {
  if (width == 4) return visit.template operator()<4>();
  if (width == 8) return visit.template operator()<8>();
  if (width == 2) return visit.template operator()<2>();
  return width == 1 ? visit.template operator()<1>() : visit.template operator()<16>();
}

/// The same copy with the fewest axes and the widest elements, in the destination's order. It has
/// at least one axis.
Box simplified(Box box);

std::int64_t count_of(std::span<const CopyAxis> axes);

/// Every position in `axes`, the first axis fastest.
std::vector<Offsets> positions_of(std::span<const CopyAxis> axes, Offsets origin = {});

}  // namespace restride::cpu
