// The ways in which a group's threads can write a box.
#pragma once

#include "engines/map/gpu/plan.hpp"

namespace restride::map {

/// The numbers of lanes that are worth trying, the most first.
SmallVector<int, 5> lane_choices(const Job& job);

/// Plans with this box and these lanes, whose inputs are laid out without padding. They have no
/// order of tiles yet, and may need more shared memory than there is.
std::vector<TilePlan> shape_runs(const Job& job, const Dims& box, int lanes,
                                 const Capabilities& caps, const GpuTuning& tuning);

/// The plan with neighbouring threads on `fold` runs, and its inputs spread over the banks. Nothing
/// if its runs do not allow that.
std::optional<TilePlan> folded(const Job& job, TilePlan plan, int fold, int max_shared_bytes);

int shared_bytes_of(const TilePlan& plan);

}  // namespace restride::map
