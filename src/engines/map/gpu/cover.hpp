// The memory that a box of an array touches.
#pragma once

#include "engines/map/gpu/geometry.hpp"

namespace restride::map {

/// A box whose extents need not be whole.
using Extents = SmallVector<double, max_rank>;

Extents as_real(const Dims& box);

/// For one position of a box, on average: the bytes touched, and the stretches that they lie in.
struct Cover {
  double bytes;
  double stretches;
};

class ArrayCover {
 public:
  /// `shape` must outlive it.
  ArrayCover(const Walk& walk, const Dims& shape);

  /// Memory moves in aligned units of `unit_bytes`. `extents` begins where a box does.
  [[nodiscard]] Cover of(const Extents& extents, const Dims& box, int unit_bytes) const;
  [[nodiscard]] Cover of(const Dims& box, int unit_bytes) const {
    return of(as_real(box), box, unit_bytes);
  }

  /// From the lowest byte to the highest.
  [[nodiscard]] std::int64_t span_bytes() const { return span_bytes_; }

 private:
  struct Step {
    int axis;
    std::int64_t bytes;
    /// Of the array's start, and of this step and the longer ones.
    int alignment_bytes;
  };

  const Dims* shape_;
  int element_bytes_;
  int alignment_bytes_;
  std::int64_t span_bytes_;
  /// The shortest first.
  SmallVector<Step, max_rank> steps_;
};

}  // namespace restride::map
