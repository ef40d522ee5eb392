// The shape of the tiles into which a job is cut.
#pragma once

#include <span>

#include "engines/map/cpu/operands.hpp"

namespace restride::map::host {

/// Each axis that a tile does not divide doubles the number of tile shapes to prepare.
inline constexpr int max_ragged_axes = 3;

struct TileLimits {
  /// A tile grows to this in any case.
  std::int64_t usual_elements = 1;
  /// A job up to this size is one tile, and so may be a matrix.
  std::int64_t seed_elements = 1;
  /// For the sake of long spans.
  std::int64_t max_elements = 1;
};

/// Grows `seed` so that every operand is read or written in long spans. Each takes in its own
/// fastest axes, so that short axes, however many, add up to whole cache lines on every side.
Dims choose_tile(const Dims& shape, std::span<const Operand> operands, const Dims& seed,
                 TileLimits limits);

/// A part of a tile that divides it, with a line of each operand, and the whole spans of the one
/// whose order the axes have.
Dims choose_slab(const Dims& tile, std::span<const Operand> operands);

/// The slab of a tile that an edge has cut short. It too divides the tile.
Dims fitted_slab(Dims slab, const Dims& tile);

}  // namespace restride::map::host
