// A table and an output whose rows are not side by side in both, such as a column-major table. Each
// element would move alone, so one of the two is replaced by a copy that has the other's order.
#pragma once

#include <functional>

#include "engines/map/hints.hpp"
#include "engines/map/job.hpp"

namespace restride::map::lookup {

enum class Repack : std::uint8_t { nothing, table, output };

[[nodiscard]] Repack what_to_repack(const Job& job, const Hints& hints);

/// It is given the job that uses the copy.
using Preparer = std::function<std::unique_ptr<const Prepared>(const Job&)>;

std::unique_ptr<const Prepared> prepare_repacked(const Job& job, Repack what,
                                                 const Preparer& prepare);

}  // namespace restride::map::lookup
