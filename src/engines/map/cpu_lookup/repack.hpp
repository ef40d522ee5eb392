// Rows from a table in which they are not side by side, such as a column-major one. Each element
// would cost a cache line, so the table is first copied into the order of the result.
#pragma once

#include <functional>

#include "engines/map/hints.hpp"
#include "engines/map/job.hpp"

namespace restride::map::lookup {

[[nodiscard]] bool needs_repacking(const Job& job, const Hints& hints);

using Preparer = std::function<std::unique_ptr<const Prepared>(const Job&)>;

/// `prepare` is given the job that reads the copy.
std::unique_ptr<const Prepared> prepare_repacked(const Job& job, const Preparer& prepare);

}  // namespace restride::map::lookup
