// Checks an array that is too large for a Tensor.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "restride/array.hpp"

namespace restride::testing {

/// Counts the rows of `x` that differ from the bytes which `expected` points to.
inline std::int64_t wrong_rows(const Array& x,
                               const std::function<const void*(std::int64_t)>& expected) {
  constexpr std::int64_t rows_at_once = 256;
  const std::int64_t rows = x.shape()[0];
  const std::int64_t row_bytes = x.view().size() / rows * size_of(x.dtype());
  std::vector<std::byte> host(std::min(rows, rows_at_once) * row_bytes);
  std::int64_t wrong = 0;
  for (std::int64_t first = 0; first < rows; first += rows_at_once) {
    const std::int64_t count = std::min(rows_at_once, rows - first);
    download(std::span(host).first(count * row_bytes), x.data() + (first * row_bytes), x.device());
    for (std::int64_t i = 0; i < count; ++i) {
      wrong += std::memcmp(&host[i * row_bytes], expected(first + i), row_bytes) != 0 ? 1 : 0;
    }
  }
  return wrong;
}

}  // namespace restride::testing
