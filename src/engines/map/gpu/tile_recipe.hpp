// What the tile kernel's code depends on: see TilePlan.
#pragma once

#include "engines/gpu/grid.hpp"
#include "engines/gpu/radix.hpp"
#include "engines/map/gpu/chunk_band.hpp"
#include "engines/map/gpu/plan.hpp"
#include "engines/map/gpu/traced_call.hpp"

namespace restride::map {

struct TileRecipe {
  /// A function of the position: its parts for the tile, the run in the tile, and the place in the
  /// run.
  struct Linear {
    gpu::Form tile;
    gpu::Form run;
    gpu::Form along;
  };

  struct Input {
    /// The first row's lowest byte is at `lowest` + `shared.tile` from the input's address, and
    /// `length` bytes exist there.
    gpu::Slot lowest = 0;
    gpu::Slot length = 0;
    /// Whether they end within a piece.
    std::int16_t short_last_piece = 0;

    std::int16_t reads_on = 0;
    /// The 16-byte pieces to copy, and where each comes from and goes to.
    gpu::Slot pieces = 0;
    gpu::Radix piece_radix;
    gpu::Form piece_source;
    gpu::Form piece_target;
    /// In shared memory: where its part starts, and from the first row's lowest byte to its first
    /// element.
    gpu::Slot base = 0;
    gpu::Slot lead = 0;
    Linear shared;
    gpu::Slot swizzle = no_slot;
    ChunkAccess how;
  };

  struct Cut {
    Linear sum;
    BandRange range;
    /// The least and the greatest that a position in the box adds to its tile's sum.
    gpu::Slot least = 0;
    gpu::Slot greatest = 0;
  };

  /// A coordinate that must stay below an extent, which the last tile on its axis passes.
  struct Limit {
    Linear coordinate;
    gpu::Slot extent = 0;
  };

  std::int16_t lanes = 1;
  std::int16_t element_alignment_bytes = 0;
  std::int16_t realigns = 0;
  /// Whether a line may end within a chunk.
  std::int16_t short_chunks = 0;
  Prefetch prefetch = Prefetch::none;
  std::int16_t limit_count = 0;

  gpu::Grid grid;
  gpu::Slot tiles = 0;
  gpu::Radix tile_radix;
  gpu::Radix run_radix;
  /// Positions in a run; only its rows, radix and row length are used.
  ChunkGrid along;

  gpu::Radix thread_radix;
  gpu::Form thread_column;
  gpu::Form thread_run;
  gpu::Slot columns = 0;
  gpu::Slot column_step = 0;
  gpu::Slot runs = 0;
  gpu::Slot run_step = 0;

  /// The run's start among all the positions that its axes have, and their number.
  Limit line;
  gpu::Slot run_length = 0;
  /// When it realigns: a run's chunks start (out offset + phase) & mask positions early, and it
  /// writes up to `reach_back` of these. Its halo has `halo` positions.
  gpu::Slot phase = 0;
  gpu::Slot mask = 0;
  gpu::Slot reach_back = 0;
  gpu::Slot halo = 0;

  Linear out;
  std::array<Input, max_inputs> inputs;
  std::array<Cut, max_bands> bands;
  std::array<Limit, max_rank> limits;
};

void trace_tiles(lang::Builder& k, const gpu::TracedTable& table, const Signature& signature,
                 const TileRecipe& recipe);

}  // namespace restride::map
