#include "core/axes.hpp"

#include "core/fail.hpp"
#include "core/layout.hpp"

namespace restride {

int checked_axis(std::string_view op, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    refuse(ErrorKind::index, op, "axis {} is out of range for rank {}", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

AxisSet checked_axis_set(std::string_view op, const Dims& axes, int rank) {
  AxisSet set;
  for (const std::int64_t given : axes) {
    const int axis = checked_axis(op, given, rank);
    if (set[axis]) refuse(ErrorKind::value, op, "axis {} is repeated in {}", axis, to_string(axes));
    set[axis] = true;
  }
  return set;
}

Dims checked_permutation(std::string_view op, const Dims& axes, int rank) {
  if (axes.size() != rank) {
    refuse(ErrorKind::value, op, "an array of rank {} needs as many axes, got {}", rank,
           to_string(axes));
  }
  checked_axis_set(op, axes, rank);
  Dims order;
  for (const std::int64_t axis : axes) order.push_back(axis < 0 ? axis + rank : axis);
  return order;
}

SmallVector<int, max_rank> order_of(const Dims& strides) {
  const auto stride = [&](int axis) { return std::abs(std::max(strides[axis], -INT64_MAX)); };
  SmallVector<int, max_rank> order;
  for (int axis = strides.size() - 1; axis >= 0; --axis) {
    const auto* const after = std::ranges::upper_bound(order, stride(axis), {}, stride);
    order.insert(static_cast<int>(after - order.begin()), axis);
  }
  return order;
}

Dims dense_like(const Dims& shape, const Dims& strides) {
  Dims dense = shape;
  std::uint64_t volume = 1;  // A view refuses the shape if this wraps.
  for (const int axis : order_of(strides)) {
    dense[axis] = static_cast<std::int64_t>(volume);
    volume *= shape[axis];
  }
  return dense;
}

Dims permuted(const Dims& dims, const Dims& order) {
  Dims result;
  for (const std::int64_t axis : order) result.push_back(dims[static_cast<int>(axis)]);
  return result;
}

MutableView restrided(const View& base, std::int64_t offset, const Dims& shape,
                      const Dims& strides) {
  // As an integer, because a view that is valid on one side of a band may start outside its memory.
  const std::int64_t address = address_of(base.data()) + (offset * size_of(base.dtype()));
  return {reinterpret_cast<void*>(address), base.dtype(), shape, strides, base.device()};
}

MutableView permuted(const View& view, const Dims& order) {
  return restrided(view, 0, permuted(view.shape(), order), permuted(view.strides(), order));
}

MutableView flipped(const View& view, AxisSet axes) {
  Dims strides = view.strides();
  std::int64_t offset = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (!axes[axis]) continue;
    offset += (view.shape()[axis] - 1) * step_of(view, axis);
    strides[axis] = -step_of(view, axis);
  }
  return restrided(view, offset, view.shape(), strides);
}

MutableView narrowed(const View& view, const Dims& shape) {
  Dims extents = view.shape();
  for (int axis = 0; axis < view.rank(); ++axis) {
    extents[axis] = std::min(extents[axis], shape[shape.size() - view.rank() + axis]);
  }
  return restrided(view, 0, extents, view.strides());
}

MutableView without_repeats(const View& view) {
  Dims shape = view.shape();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides()[axis] == 0) shape[axis] = 1;
  }
  return narrowed(view, shape);
}

Dims spliced(const Dims& dims, int axis, const Dims& items) {
  Dims result = std::span(dims).first(axis);
  for (const std::int64_t item : items) result.push_back(item);
  for (const std::int64_t item : std::span(dims).subspan(axis + 1)) result.push_back(item);
  return result;
}

Dims padded(const Dims& dims, int rank, std::int64_t lead) {
  Dims result = Dims::filled(rank - dims.size(), lead);
  for (const std::int64_t item : dims) result.push_back(item);
  return result;
}

MutableView padded(const View& view, int rank) {
  return restrided(view, 0, padded(view.shape(), rank, 1), padded(view.strides(), rank, 0));
}

}  // namespace restride
