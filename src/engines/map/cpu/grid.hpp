// Numbers the tiles of a job.
#pragma once

#include <cstdint>
#include <vector>

#include "engines/map/cpu/plan.hpp"
#include "engines/map/cpu/tile.hpp"

namespace restride::map::host {

class Grid {
 public:
  Grid(const Job& job, const Plan& plan);

  [[nodiscard]] std::int64_t tile_count() const { return tile_count_; }
  /// The shapes that tiles have: the plan's, and those that an edge cuts short.
  [[nodiscard]] const std::vector<Dims>& variants() const { return variants_; }

  void locate(std::int64_t number, const Bindings& bindings, Tile& tile) const;

 private:
  struct Loop {
    std::int64_t count = 0;
    /// What the last tile adds to its variant.
    int last_variant = 0;
    bool shifts = false;
    /// From one tile to the next.
    SmallVector<std::int64_t, max_inputs + 1> origin_steps;
    SmallVector<std::int64_t, max_bands> sum_steps;
  };

  std::vector<Loop> loops_;
  std::vector<Dims> variants_;
  std::int64_t tile_count_ = 1;
  /// The loop along the output's slowest axis, and the tiles in the loops around it.
  std::size_t skewed_loop_ = 0;
  std::int64_t outer_tiles_ = 1;
};

}  // namespace restride::map::host
