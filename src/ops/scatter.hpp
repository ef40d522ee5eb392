// What the scatters and bincount share.
#pragma once

#include "core/fail.hpp"
#include "engines/index/index.hpp"
#include "ops/recipe.hpp"

namespace restride::ops {

/// Where the values go, once the shapes have been checked.
struct Placement {
  int axis;
  /// Of the values.
  const Dims& shape;
  /// The index, so that it broadcasts to `shape`.
  const View& positions;
};

inline void require_reducible(std::string_view op, Reduce reduce, DType dtype) {
  const bool orders = reduce == Reduce::min || reduce == Reduce::max;
  if (dtype == DType::boolean && !orders) {
    refuse(ErrorKind::dtype, op, "bool can be reduced only by min and max");
  }
  if (is_complex(dtype) && orders) {
    refuse(ErrorKind::dtype, op, "complex numbers have no min or max, got {}", name_of(dtype));
  }
}

/// False if an index is bad and `rules` raises.
inline bool scatter(const Recipe& source, const MutableView& dst, const Placement& placement,
                    const index::Rules& rules, const MutableView* arg, const index::Fill* fill,
                    Stream stream) {
  return index::scatter({source.op(), dst, placement.axis, placement.shape, placement.positions,
                         rules, arg, source.function(), source.inputs(), source.scalars(),
                         source.bands(), source.lookups(), fill},
                        stream);
}

}  // namespace restride::ops
