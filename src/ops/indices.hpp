// Checks that the index operations share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "restride/index_options.hpp"
#include "restride/view.hpp"

namespace restride::ops {

void require_integers(std::string_view op, std::string_view name, DType dtype);

/// An array of rank 0 counts as a vector of one element, as in PyTorch. `spare` then holds that.
const View& with_an_axis(const View& view, std::optional<MutableView>& spare);

/// `view` followed by `count` axes of extent 1.
MutableView before_axes(const View& view, int count);

/// PyTorch's rule for an index per element: it has the rank of `shape`, which is that of the
/// argument `name`, and is no longer on any axis but `except`.
void require_index_inside(std::string_view op, const Dims& index, std::string_view name,
                          const Dims& shape, std::optional<int> except);

/// The first element of `index` outside [0, extent), as "name[3] is 7". With no extent, the first
/// negative one. It copies them to the host, and so waits.
std::string first_outside(std::string_view name, const View& index,
                          std::optional<std::int64_t> extent, Stream stream);

[[noreturn]] void refuse_indices(std::string_view op, const View& index, std::int64_t extent,
                                 Stream stream);

/// Refuses unless every index lies in [0, extent). It waits for the stream.
void require_within(std::string_view op, const View& index, std::int64_t extent, Stream stream);

/// Whether `bounds` refuses a bad index. Nothing wraps into an empty axis.
constexpr bool raises(Bounds bounds, std::int64_t extent) {
  return bounds == Bounds::raise || (bounds == Bounds::wrap && extent == 0);
}

}  // namespace restride::ops
