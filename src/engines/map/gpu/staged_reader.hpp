// One input's part of a tile, inside a kernel: see Staging.
#pragma once

#include "engines/map/gpu/tile_recipe.hpp"

namespace restride::map {

class StagedInput {
 public:
  StagedInput(const gpu::TracedTable& table, const TileRecipe::Input& recipe, DType dtype,
              const gpu::Digits& tile);

  /// Starts the group's copy into shared memory. Positions past the job's edge are staged like any
  /// other, unless no such memory exists.
  void stage(const lang::Value& global_address) const;

  /// The shared address of the tile's first position, or of its halo's.
  [[nodiscard]] const lang::Value& origin() const { return origin_; }

  /// A chunk's lanes, from the addresses that Place::reads gave.
  [[nodiscard]] lang::Value read(const Place& place, const lang::Value& addresses) const;

 private:
  [[nodiscard]] lang::Value placed(const lang::Value& address) const;
  void stage_piece(const lang::Value& target, const lang::Value& address,
                   const lang::Value& source) const;

  const gpu::TracedTable* table_;
  const TileRecipe::Input* recipe_;
  DType dtype_;
  /// The first row's lowest byte: from the input's address, and in shared memory.
  lang::Value lowest_;
  lang::Value target_;
  lang::Value origin_;
};

}  // namespace restride::map
