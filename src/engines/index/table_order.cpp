#include "engines/index/table_order.hpp"

#include <algorithm>

#include "core/axes.hpp"
#include "engines/index/cpu/tuning.hpp"
#include "engines/index/gpu/tuning.hpp"
#include "engines/map/cpu_lookup/tuning.hpp"
#include "engines/map/normal_form.hpp"

namespace restride::index {
namespace {

/// Among those along which `shape` has several elements, or -1.
int fastest_axis(const Dims& shape, const Dims& strides) {
  for (const int axis : order_of(strides)) {
    if (shape[axis] > 1) return axis;
  }
  return -1;
}

/// The positions that would make up axis 0, if the source had the destination's order.
std::int64_t line_length(const Job& job) {
  const Dims& shape = job.source.shape;
  std::int64_t length = shape[0];
  for (int axis = 1; axis < job.axis; ++axis) {
    const auto continues = [&](const Dims& strides) {
      return strides[axis] == strides[0] * length;
    };
    if (!continues(job.dst.walk.strides) || !continues(job.index.strides)) break;
    length *= shape[axis];
  }
  return length;
}

}  // namespace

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

bool source_needs_turning(const Job& job, const map::Hints& hints) {
  const map::Job& source = job.source;
  if (source.inputs.size() != 1 || source.function.size() != 1 ||
      (source.size() < host::tuning::min_turned_positions && !hints.assume_large))
    return false;
  const Dims& strides = source.inputs[0].strides;
  if (std::ranges::contains(strides, 0) || strides == source.out.strides) return false;
  const int width = size_of(source.out.dtype);
  const std::int64_t line = line_length(job);
  // Wide elements move well alone, above all in the cache, and so do those that each have an index.
  const bool cached = source.size() < map::lookup::tuning::near_bytes / width;
  const bool moves_well = width > (cached ? 4 : 8) || !std::ranges::contains(job.index.strides, 0);
  if ((moves_well || line < host::tuning::short_line) && !hints.assume_large) return false;
  const bool lies_across = fastest_axis(source.shape, strides) != 0;
  if (job.axis == 0) return lies_across;
  const std::int64_t row = strides[0] == 1 ? source.shape[0] : 1;
  return row < line && row * width < host::tuning::wide_row_bytes && (lies_across || width < 8);
}

}  // namespace restride::index
