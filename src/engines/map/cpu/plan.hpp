// How the CPU runs a job: tile by tile, each brought into the cache, computed, and written out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engines/map/cpu/operands.hpp"
#include "engines/map/hints.hpp"
#include "restride/capabilities.hpp"

namespace restride::map::host {

/// How the rows of a tile reach a leaf's elements, or the output's.
enum class Route : std::uint8_t {
  direct,   ///< They lie side by side in the array.
  uniform,  ///< One stands for the row.
  staged,   ///< Through a buffer that holds the tile.
  picked,   ///< Through a buffer, one part of a row at a time: the rest may not exist.
};

struct Feed {
  Node leaf;  ///< An input, a scalar or a band.
  Route route;
};

enum class PassKind : std::uint8_t {
  skip,      ///< The output stays as it is.
  move,      ///< One feed is copied.
  overlay,   ///< One side is copied everywhere, or kept, and the other is drawn over it.
  evaluate,  ///< The executor computes each row.
  split,     ///< Each row is cut at the root band, and each part gets its own side.
};

constexpr bool works_by_rows(PassKind kind) { return kind >= PassKind::evaluate; }

/// What is done with one kind of tile.
struct PassPlan {
  PassKind kind = PassKind::skip;
  /// The node to compute; for a split, the inside and the outside; for an overlay, the lower first.
  std::vector<int> roots;
  /// A row is this many of the tile's fastest axes.
  int row_axes = 1;
  std::vector<Feed> feeds;
  Route out = Route::direct;
  /// Whether the output is written past the cache.
  bool streams = false;
  /// Of a split: whether the outside is first copied over the whole tile, which has little inside.
  bool underlays = false;
};

/// Where a job's arrays are likely to be.
enum class Residence : std::uint8_t { core, shared_cache, memory };

struct Plan {
  Residence residence = Residence::core;
  std::vector<Operand> operands;
  /// What is prefetched, and given to a thread.
  Dims tile;
  /// What is worked on at once, and what the passes are planned for: the tile, or a part that
  /// divides it and whose buffers stay in L1.
  Dims slab;
  /// The axes that have several tiles, the fastest first.
  SmallVector<int, max_rank> order;
  /// See Bindings::shifts. A tile has one position along it.
  std::optional<int> shifted_axis;
  /// One for all tiles, or three: for those that the root band cuts, holds and leaves out.
  std::vector<PassPlan> passes;

  /// Whether consecutive tiles mostly have the same elements of an operand.
  [[nodiscard]] bool stays_between_tiles(const Operand& operand) const {
    return !order.empty() && operand.steps[order[0]] == 0;
  }
};

Plan make_plan(const Job& job, const Capabilities& capabilities, const Hints& hints,
               std::optional<int> shifted_axis = {});

/// Such as "memory, tile (128, 128) in (128, 16), order (1, 0): move(in0 direct) -> staged".
std::string to_string(const Plan& plan);

bool same_leaf(const Node& a, const Node& b);

/// The distinct inputs, scalars and bands on which `roots` depend.
std::vector<Node> leaves_under(Function function, std::span<const int> roots);

}  // namespace restride::map::host
