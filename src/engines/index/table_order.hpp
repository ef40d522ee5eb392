// The order of a scatter's axes. It follows the destination's, so a source that lies across that
// would be read a line for each element.
#pragma once

#include <optional>

#include "engines/index/job.hpp"
#include "engines/map/hints.hpp"
#include "restride/capabilities.hpp"

namespace restride::index {

/// Strides in the source's order for a copy of the destination, if making that copy and bringing it
/// back pays. A destination that has them gets none.
std::optional<Dims> turned_strides(const Scatter& call, const Capabilities& caps,
                                   const map::Hints& hints);

/// For the CPU: whether it pays to copy the source into the destination's order first.
bool source_needs_turning(const Job& job, const map::Hints& hints);

}  // namespace restride::index
