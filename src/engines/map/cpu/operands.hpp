// A job's inputs and output as one list of arrays, and how a tile lies in each.
#pragma once

#include <cstdint>
#include <vector>

#include "engines/map/job.hpp"

namespace restride::map::host {

struct Operand {
  int width = 1;  ///< An element's bytes.
  /// In bytes, for each of the job's axes.
  Dims steps;
  /// The axes along which it moves, the shortest step first.
  SmallVector<int, max_rank> order;

  /// The bytes of the distinct elements in a box of this shape.
  [[nodiscard]] std::int64_t bytes_in(const Dims& shape) const;
  /// From a box's lowest to its highest byte, as offsets from its first element.
  [[nodiscard]] ByteRange reach_of(const Dims& shape) const;
};

/// The inputs in their order, then the output.
std::vector<Operand> operands_of(const Job& job);

inline int output_position(const Job& job) { return static_cast<int>(job.inputs.size()); }

/// How far the fastest axes of a tile lead through memory without skipping a cache line.
struct Span {
  ByteRange bytes;
  /// How many axes of Operand::order it covers.
  int axes = 0;
  /// The axis along which a larger tile would lengthen it, or -1.
  int open_axis = -1;

  [[nodiscard]] std::int64_t length() const { return bytes.end - bytes.begin; }
};

Span span_of(const Operand& operand, const Dims& tile, const Dims& shape);

/// The number of leading axes over which a tile's elements lie side by side, in order, wherever
/// an edge of `shape` cuts the tile short.
int dense_axes(const Operand& operand, const Dims& tile, const Dims& shape);

/// The product of the first `axes` extents.
std::int64_t elements_in(const Dims& tile, int axes);
inline std::int64_t elements_in(const Dims& tile) { return elements_in(tile, tile.size()); }

/// sum(index[axis] * steps[axis]) for each index of a box, the first axis fastest.
std::vector<std::int64_t> offsets_in(const Dims& box, const Dims& steps);

}  // namespace restride::map::host
