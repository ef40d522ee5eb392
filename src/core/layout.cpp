#include "core/layout.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride {

std::string to_string(const Dims& dims) {
  return formatted("({}{})", join(dims), dims.size() == 1 ? "," : "");
}

void refuse_shape(std::string_view op, const Dims& shape) {
  if (*std::min_element(shape.begin(), shape.end()) < 0) {
    refuse(ErrorKind::value, op, "extents must not be negative, got shape {}", to_string(shape));
  }
  refuse(ErrorKind::memory, op, "an array of shape {} is too large to address", to_string(shape));
}

void broadcast_with(std::string_view op, Dims& shape, const Dims& other) {
  if (shape == other) return;
  const int shared = std::min(shape.size(), other.size());
  for (int back = 1; back <= shared; ++back) {
    const std::int64_t a = shape[shape.size() - back];
    const std::int64_t b = other[other.size() - back];
    if (a != b && a != 1 && b != 1) {
      refuse(ErrorKind::value, op, "shapes {} and {} do not broadcast", to_string(shape),
             to_string(other));
    }
  }
  for (int back = 1; back <= other.size(); ++back) {
    const std::int64_t extent = other[other.size() - back];
    if (back > shared) {
      shape.insert(0, extent);
    } else if (extent != 1) {
      shape[shape.size() - back] = extent;
    }
  }
}

void require_broadcast(std::string_view op, std::string_view name, const Dims& shape,
                       const Dims& target) {
  const int lead = target.size() - shape.size();
  bool fits = lead >= 0;
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    fits = shape[axis] == 1 || shape[axis] == target[lead + axis];
  }
  if (!fits) {
    refuse(ErrorKind::value, op, "{} has shape {}, which does not broadcast to {}", name,
           to_string(shape), to_string(target));
  }
}

Dims broadcast_strides(const View& view, const Dims& shape) {
  Dims strides = Dims::filled(shape.size() - view.rank(), 0);
  for (int axis = 0; axis < view.rank(); ++axis) {
    strides.push_back(view.shape()[axis] == 1 ? 0 : view.strides()[axis]);
  }
  return strides;
}

ByteRange reach(const View& view) {
  if (view.size() == 0) return {};
  const std::int64_t width = size_of(view.dtype());
  ByteRange range{0, width};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t distance = (view.shape()[axis] - 1) * view.strides()[axis] * width;
    (distance < 0 ? range.begin : range.end) += distance;
  }
  return range;
}

bool same_elements(const View& a, const View& b) {
  if (a.data() != b.data() || a.dtype() != b.dtype() || a.device() != b.device() ||
      a.shape() != b.shape()) {
    return false;
  }
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

}  // namespace restride
