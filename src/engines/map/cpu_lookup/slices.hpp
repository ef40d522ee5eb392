// Large slices that are not plain rows, such as channels-last images picked from a batch. They need
// the tiles of a copy, so the job runs as one, in which each slice starts where its index says.
#pragma once

#include "engines/map/hints.hpp"
#include "engines/map/job.hpp"
#include "restride/capabilities.hpp"

namespace restride::map::lookup {

/// The axis along which the job picks such slices, if that is all that it does.
[[nodiscard]] std::optional<int> slices_axis(const Job& job, const Hints& hints);

/// A call with an index that is negative or out of range goes to `general`.
std::unique_ptr<const Prepared> prepare_slices(const Job& job, int axis,
                                               std::unique_ptr<const Prepared> general,
                                               const Capabilities& capabilities,
                                               const Hints& hints);

}  // namespace restride::map::lookup
