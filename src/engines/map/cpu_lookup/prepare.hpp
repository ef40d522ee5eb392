// The CPU's strategy for maps with lookups.
#pragma once

#include "engines/map/hints.hpp"
#include "engines/map/job.hpp"
#include "restride/capabilities.hpp"

namespace restride::map {

std::unique_ptr<const Prepared> prepare_cpu_lookup(const Job& job, const Capabilities& capabilities,
                                                   const Hints& hints);

}  // namespace restride::map
