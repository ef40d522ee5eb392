#include "ops/indices.hpp"

#include <algorithm>
#include <cstring>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/scalars.hpp"
#include "core/text.hpp"
#include "engines/index/index.hpp"
#include "restride/array.hpp"

namespace restride::ops {
namespace {

template <class Word>
std::int64_t first_from(const View& dense, std::uint64_t least) {
  const std::span words(reinterpret_cast<const Word*>(dense.data()), dense.size());
  return std::ranges::find_if(words, [&](Word word) { return word >= least; }) - words.begin();
}

/// The position of the first element outside [0, extent), or the size.
std::int64_t position_outside(const View& dense, std::optional<std::int64_t> extent) {
  // Read without its sign, a negative value is larger than any other.
  const int bytes = size_of(dense.dtype());
  std::uint64_t least = extent ? *extent : UINT64_MAX;
  if (is_signed(dense.dtype())) least = std::min(least, std::uint64_t{1} << ((8 * bytes) - 1));
  if (bytes == 1) return first_from<std::uint8_t>(dense, least);
  if (bytes == 2) return first_from<std::uint16_t>(dense, least);
  return bytes == 4 ? first_from<std::uint32_t>(dense, least)
                    : first_from<std::uint64_t>(dense, least);
}

Dims unravelled(std::int64_t position, Dims shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const std::int64_t extent = shape[axis];
    shape[axis] = position % extent;
    position /= extent;
  }
  return shape;
}

}  // namespace

void require_integers(std::string_view op, std::string_view name, DType dtype) {
  if (!is_integer(dtype)) {
    refuse(ErrorKind::dtype, op, "{} must have an integer dtype, got {}", name, name_of(dtype));
  }
}

const View& with_an_axis(const View& view, std::optional<MutableView>& spare) {
  return view.rank() > 0 ? view : spare.emplace(padded(view, 1));
}

MutableView before_axes(const View& view, int count) {
  Dims shape = view.shape();
  Dims strides = view.strides();
  for (int i = 0; i < count; ++i) {
    shape.push_back(1);
    strides.push_back(0);
  }
  return restrided(view, 0, shape, strides);
}

void require_index_inside(std::string_view op, const Dims& index, std::string_view name,
                          const Dims& shape, std::optional<int> except) {
  if (index.size() != shape.size()) {
    refuse(ErrorKind::value, op, "index must have the rank of {}, got shapes {} and {}", name,
           to_string(index), to_string(shape));
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis == except || index[axis] <= shape[axis]) continue;
    refuse(ErrorKind::value, op,
           "index must not be longer than {} on axis {}, got shapes {} and {}", name, axis,
           to_string(index), to_string(shape));
  }
}

std::string first_outside(std::string_view name, const View& index,
                          std::optional<std::int64_t> extent, Stream stream) {
  const Array host = to_device(without_repeats(index), Device::cpu(), stream);
  const std::int64_t position = position_outside(host, extent);
  if (position == host.view().size()) {
    return formatted("an element of {} that has since been changed was", name);
  }
  const int width = size_of(index.dtype());
  ElementBits bits{};
  std::memcpy(bits.data(), host.data() + (position * width), width);
  const std::string value = to_string(scalar_of(bits, index.dtype()));
  if (index.rank() == 0) return formatted("{} is {}", name, value);
  return formatted("{}[{}] is {}", name, join(unravelled(position, host.shape())), value);
}

void refuse_indices(std::string_view op, const View& index, std::int64_t extent, Stream stream) {
  refuse(ErrorKind::index, op, R"({}, outside [0, {}); pass bounds="skip" to ignore such entries)",
         first_outside("index", index, extent, stream), extent);
}

void require_within(std::string_view op, const View& index, std::int64_t extent, Stream stream) {
  if (!index::all_within(op, index, extent, stream)) refuse_indices(op, index, extent, stream);
}

}  // namespace restride::ops
