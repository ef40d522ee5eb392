#include "engines/index/table_order.hpp"

#include <algorithm>

#include "core/axes.hpp"
#include "engines/index/cpu/tuning.hpp"
#include "engines/index/gpu/tuning.hpp"
#include "engines/map/normal_form.hpp"

namespace restride::index {
namespace {

/// The fastest first.
SmallVector<int, max_rank> order_of(const Dims& strides) {
  const auto stride = [&](int axis) { return std::abs(std::max(strides[axis], -INT64_MAX)); };
  SmallVector<int, max_rank> order;
  for (int axis = strides.size() - 1; axis >= 0; --axis) {
    const auto* const after = std::ranges::upper_bound(order, stride(axis), {}, stride);
    order.insert(static_cast<int>(after - order.begin()), axis);
  }
  return order;
}

/// Among those along which `shape` has several elements, or -1.
int fastest_axis(const Dims& shape, const Dims& strides) {
  for (const int axis : order_of(strides)) {
    if (shape[axis] > 1) return axis;
  }
  return -1;
}

}  // namespace

Dims dense_like(const Dims& shape, const Dims& strides) {
  Dims dense = shape;
  std::uint64_t volume = 1;  // A view refuses the shape if this wraps.
  for (const int axis : order_of(strides)) {
    dense[axis] = static_cast<std::int64_t>(volume);
    volume *= shape[axis];
  }
  return dense;
}

std::optional<Dims> turned_strides(const Scatter& call, const Capabilities& caps,
                                   const map::Hints& hints) {
  const Dims& cells = call.dst.shape();
  if (call.arg != nullptr || call.fill != nullptr || call.inputs.empty() || !call.lookups.empty())
    return std::nullopt;
  const View& source = *call.inputs[0].view;
  const std::int64_t least =
      caps.is_gpu ? GpuTuning().turned_min_positions : host::tuning::min_turned_positions;
  if (source.shape() != call.shape || (source.size() < least && !hints.assume_large))
    return std::nullopt;
  const int along = fastest_axis(cells, source.strides());
  const int across = fastest_axis(cells, call.dst.strides());
  if (along == across || source.strides()[along] == 0) return std::nullopt;
  const Dims index = map::walk_of(call.index, nullptr, call.shape).strides;
  if (index[along] != 0 && std::abs(index[along]) >= std::abs(index[across])) return std::nullopt;
  // Along the indexed axis, the copy also keeps each line's cells together.
  if (cells[call.axis] > call.shape[call.axis] / (along == call.axis ? 1 : 2)) return std::nullopt;
  return dense_like(cells, source.strides());
}

}  // namespace restride::index
