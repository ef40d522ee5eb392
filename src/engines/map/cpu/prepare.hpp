// The map engine's CPU strategies.
#pragma once

#include "engines/map/hints.hpp"
#include "engines/map/job.hpp"
#include "restride/capabilities.hpp"

namespace restride::map {

/// A job that only copies may have a `shifted_axis`: see Bindings::shifts.
std::unique_ptr<const Prepared> prepare_cpu(const Job& job, const Capabilities& capabilities,
                                            const Hints& hints,
                                            std::optional<int> shifted_axis = {});

}  // namespace restride::map
