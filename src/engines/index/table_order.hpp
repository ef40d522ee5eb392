// The order of a scatter's axes. It follows the destination's, so a source that lies across that
// would be read a line for each element.
#pragma once

#include <optional>

#include "engines/index/index.hpp"
#include "engines/map/hints.hpp"
#include "restride/capabilities.hpp"

namespace restride::index {

/// Strides with no gaps, in the order of `strides`.
Dims dense_like(const Dims& shape, const Dims& strides);

/// Strides in the source's order for a copy of the destination, if making that copy and bringing it
/// back pays. A destination that has them gets none.
std::optional<Dims> turned_strides(const Scatter& call, const Capabilities& caps,
                                   const map::Hints& hints);

}  // namespace restride::index
