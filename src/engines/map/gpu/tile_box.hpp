// Boxes that one group might take.
#pragma once

#include "engines/map/gpu/plan.hpp"

namespace restride::map {

/// Extents that give every array long stretches of memory. The box reads and writes about
/// `target_bytes` each, and its inputs take at most `max_staged_bytes` if one position's do. The
/// output's stretches are about `out_favour` times as long as the inputs'.
Dims first_box(const Job& job, std::int64_t target_bytes, std::int64_t max_staged_bytes,
               int out_favour);

/// Boxes that differ from a plan's along one axis, or trade one axis for another.
std::vector<Dims> boxes_near(const Job& job, const TilePlan& plan);

}  // namespace restride::map
