// Reads a job's inputs and bands for some chunks: see ChunkPlan.
#pragma once

#include "engines/map/gpu/chunk_band.hpp"
#include "engines/map/gpu/traced_call.hpp"

namespace restride::map {

/// What the reading code depends on.
struct ChunkRecipe {
  ChunkRecipe(const ChunkGridWriter& writer, const Job& job, const ChunkPlan& plan);

  struct Array {
    Linear offset;
    ChunkAccess how;
    std::int16_t read_once = 0;
    std::int16_t shared = 0;
  };

  struct Cut {
    Linear sum;
    BandRange range;
  };

  struct Move {
    std::int16_t input = -1;
    std::int16_t index = 0;
    std::int16_t fill = 0;
    std::int16_t bounds = 0;
    gpu::Slot extent = 0;
    gpu::Slot stride = 0;
  };

  ChunkGrid grid;
  /// A scatter's index is one input more.
  std::array<Array, max_inputs + 1> inputs;
  std::array<Cut, max_bands> bands;
  std::array<Move, max_lookups> lookups;
};

class ChunkReader {
 public:
  struct Item {
    Place place;
    /// For each band, bit i says whether lane i is inside.
    std::vector<lang::Value> band_bits;
    /// As loaded, not yet in the chunk's order.
    std::vector<lang::Value> loaded;
    /// False if a lookup with Bounds::raise met a bad index.
    lang::Value in_range;
  };

  ChunkReader(const gpu::TracedTable& table, const TracedCall& call, const ChunkRecipe& recipe)
      : table_(&table), call_(&call), recipe_(&recipe) {}

  /// Issues the loads for all the places before it uses any. They are the items of one batch, or
  /// have no repeat.
  [[nodiscard]] std::vector<Item> read(std::span<const Place> places) const;
  [[nodiscard]] Item read(const Place& place) const { return read({&place, 1}).front(); }

  /// One input's lanes; a single one if they are all the same.
  [[nodiscard]] lang::Value input_of(const Item& item, std::size_t input) const;
  [[nodiscard]] TracedCall::Chunk chunk_of(const Item& item) const;

 private:
  [[nodiscard]] lang::Value load(std::size_t input, Item& item) const;
  [[nodiscard]] lang::Value load_at(std::size_t input, const Item& item,
                                    const lang::Value& moved) const;

  const gpu::TracedTable* table_;
  const TracedCall* call_;
  const ChunkRecipe* recipe_;
};

}  // namespace restride::map
