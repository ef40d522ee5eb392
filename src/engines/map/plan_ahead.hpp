#pragma once

#include "engines/map/map.hpp"

namespace restride::map {

/// Plans and compiles a call, so that running it soon after on this thread cannot be refused. It is
/// for the second step of an operation whose first has written already.
void plan_ahead(const Call& call);

}  // namespace restride::map
