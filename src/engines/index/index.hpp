// The index engine: writes that an index array directs. (Reads are maps with lookups.)
#pragma once

#include <optional>

#include "engines/map/map.hpp"

namespace restride::index {

struct Rules {
  /// Nothing assigns: among equal indices the last wins.
  std::optional<Reduce> reduce;
  Bounds bounds = Bounds::raise;
  bool include_self = true;
  /// The caller's promise that no two positions meet in one cell.
  bool unique = false;
  bool deterministic = false;
};

/// Cells that all get one value before a scatter writes, and only if it is not refused.
struct Fill {
  const MutableView& cells;
  ElementBits bits;
};

/// For each position c of `shape`, combines the source's value at c into the cell of `dst` that has
/// index[c] on `axis` and c's coordinates elsewhere.
struct Scatter {
  std::string_view op;  ///< For messages.
  /// Its extents are those of `shape`, but on `axis`, where it has at least one.
  const MutableView& dst;
  int axis;
  const Dims& shape;
  /// Of an integer dtype; broadcasts to `shape`.
  const View& index;
  Rules rules;
  /// For min and max: int64, shaped like `dst` and apart from it, and filled with -1. A cell whose
  /// value comes from the source gets the first position along `axis` that gave it.
  const MutableView* arg = nullptr;

  /// The source, as in map::Call. Its result has dst's dtype. No lookup has Bounds::raise.
  map::Function function;
  std::span<const map::Input> inputs{};
  std::span<const ElementBits> scalars{};
  std::span<const map::Band> bands{};
  std::span<const map::Lookup> lookups{};

  /// Its cells include all of `dst`, or all of `arg`.
  const Fill* fill = nullptr;
};

/// Gives the result of reading the source and the index before writing. Refuses mixed devices, and
/// outputs that overlap themselves. With Bounds::raise it waits for the stream, and
/// gives false, with nothing written, if an index is out of range.
[[nodiscard]] bool scatter(const Scatter& call, Stream stream);

/// Whether every index lies in [0, extent). It waits for the stream.
[[nodiscard]] bool all_within(std::string_view op, const View& index, std::int64_t extent,
                              Stream stream);

}  // namespace restride::index
