// How a GPU runs a scatter: a value, made by a pure function of the job and the device's
// capabilities.
//
// Scratch memory is at most two accumulators for each position and sixteen words for each index.
#pragma once

#include <string>

#include "engines/index/gpu/tuning.hpp"
#include "engines/index/job.hpp"
#include "engines/map/gpu/chunk_plan.hpp"
#include "engines/map/hints.hpp"
#include "restride/capabilities.hpp"

namespace restride::index {

enum class Route : std::uint8_t {
  /// Each position writes its own cell.
  unique,
  /// Each position compares its index with the others on its line, and one of equals writes the
  /// cell.
  pairwise,
  /// Each group gathers its own cells in shared memory: see LocalPlan.
  local,
  /// Atomics find the last position for each cell, which then assigns it.
  winners,
  /// Atomics on the destination.
  atomic,
  /// Atomics on a table of accumulators, which is then combined with the destination.
  accumulated,
  /// Positions are sorted by index, and each run of equals is reduced in order.
  sorted,
};

Route plan_route(const Job& job, const Capabilities& caps, const map::Hints& hints = {},
                 const GpuTuning& tuning = {});

std::string_view name_of(Route route);

/// What a group keeps in shared memory, to spare the destination's hot cells.
enum class Buffering : std::int16_t {
  none,
  /// Every cell.
  table,
  /// The cells that come first to each slot, which are mostly the frequent ones.
  cache,
};

/// One kernel of atomics. It serves every distribution of indices.
struct AtomicPlan {
  int threads = 0;
  std::int64_t groups = 0;
  map::ChunkPlan chunks;
  /// Whether a chunk is part of a row with one index, and a thread's items are successive rows.
  bool by_rows = false;
  /// Whether neighbours with one index are combined before any atomic.
  bool merges = true;
  /// Whether an extreme reads its cell first, since it will mostly lose.
  bool looks = true;
  Buffering buffering = Buffering::none;
  /// Whether shared memory counts the positions, since they all add the same integer.
  bool counts = false;
  /// Cells of a table, or slots of a cache.
  std::int64_t slots = 0;
  /// A power of two.
  int copies = 1;
  /// Of the table or the cache.
  int buffer_bytes = 0;
};

AtomicPlan plan_atomics(const Job& job, const Capabilities& caps, const map::Hints& hints = {},
                        const GpuTuning& tuning = {});

std::string to_string(const AtomicPlan& plan);

}  // namespace restride::index
