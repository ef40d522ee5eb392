// How a tile plan's threads walk its box. The planner and the kernel both follow this.
#pragma once

#include "engines/map/gpu/plan.hpp"

namespace restride::map {

/// One digit of a flat index: `extent` steps, each `unit` positions along `axis`.
struct Digit {
  int axis;
  std::int64_t extent;
  std::int64_t unit;
};

using DigitList = SmallVector<Digit, max_rank + 2>;

Dims extents_of(const DigitList& digits);

/// How far each digit's step moves a function with these strides along the job's axes.
Dims strides_of(const DigitList& digits, const Dims& strides);

/// The job's tiles, in their order. There is at least one digit.
DigitList tile_digits(const Job& job, const TilePlan& plan);

/// Positions within a run, from the start of its halo.
DigitList along_run(const TilePlan& plan);

/// The runs of a box. There is at least one digit.
DigitList across_runs(const TilePlan& plan);

/// Positions in a run, without its halo.
std::int64_t run_length(const TilePlan& plan);

/// The elements, up to a sector's, that the start of every run is a multiple of.
int run_alignment(const Job& job, const TilePlan& plan);

/// How many values of the run's second digit a chunk may touch.
Rows rows_of(const TilePlan& plan);

/// Whether a line may begin or end within a chunk.
bool has_short_chunks(const Job& job, const TilePlan& plan);

/// Whether the positions in a run, and the runs, are few enough for a small radix.
bool fits_small_indices(const TilePlan& plan);

/// A chunk that is only partly written goes out in pieces of this many lanes, and single ones.
constexpr int edge_piece(int lanes) { return lanes >= 8 ? lanes / 4 : 1; }

/// A thread's number as digits, and its first chunk and run as functions of them.
struct ThreadLayout {
  explicit ThreadLayout(const TilePlan& plan);

  /// The chunks and runs that the group takes at once. Threads past them are idle.
  int columns;
  int runs;
  Dims extents;
  Dims column_strides;
  Dims run_strides;
};

}  // namespace restride::map
