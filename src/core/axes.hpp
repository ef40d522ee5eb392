// Axis arguments, and views of the same memory in another order.
#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

#include "restride/view.hpp"

namespace restride {

using AxisSet = std::bitset<max_rank>;

/// An axis in [0, rank), from one that may count from the end.
int checked_axis(std::string_view op, std::int64_t axis, int rank);

/// Refuses a repeated axis.
AxisSet checked_axis_set(std::string_view op, const Dims& axes, int rank);

/// `axes` counted from the front. Refuses them unless they name each axis once.
Dims checked_permutation(std::string_view op, const Dims& axes, int rank);

/// The axes, the fastest first. Of two with one stride, the later is the faster.
SmallVector<int, max_rank> order_of(const Dims& strides);

/// Strides with no gaps, in the order of `strides`.
Dims dense_like(const Dims& shape, const Dims& strides);

/// Item i of the result is `dims[order[i]]`.
Dims permuted(const Dims& dims, const Dims& order);

/// Another layout of the memory of `base`, from `offset` elements past its first. It may be written
/// only if `base` may.
MutableView restrided(const View& base, std::int64_t offset, const Dims& shape,
                      const Dims& strides);

MutableView permuted(const View& view, const Dims& order);
MutableView flipped(const View& view, AxisSet axes);

/// The first `shape[axis]` elements along each axis. Axes are aligned at the end.
MutableView narrowed(const View& view, const Dims& shape);

/// `view` with one element along each axis whose stride is zero.
MutableView without_repeats(const View& view);

/// `dims` with `items` in the place of the one at `axis`.
Dims spliced(const Dims& dims, int axis, const Dims& items);

/// `dims` at a higher rank, with `lead` in front.
Dims padded(const Dims& dims, int rank, std::int64_t lead);
MutableView padded(const View& view, int rank);

/// The stride of an axis, or zero if it is never stepped along: such a stride may be any number.
inline std::int64_t step_of(const View& view, int axis) {
  return view.size() != 0 && view.shape()[axis] > 1 ? view.strides()[axis] : 0;
}

}  // namespace restride
