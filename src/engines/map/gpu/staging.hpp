// Lays out one input's part of a tile in shared memory.
#pragma once

#include <span>

#include "engines/map/gpu/plan.hpp"

namespace restride::map {

/// Without padding. `box` includes the halo. Unless `aligned`, rows may start at any address.
Staging lay_out(const Walk& walk, const Dims& box, bool aligned = false);

/// Without padding, for a plan whose runs are shaped.
Staging lay_out(const Job& job, const Walk& walk, const TilePlan& plan);

/// The box that is staged: the tile and its halo.
Dims staged_box(const TilePlan& plan);

/// Whether adjacent elements are read by shifting aligned vectors.
constexpr bool is_shifted(DType dtype, int lanes, int alignment_bytes) {
  return lanes > 2 && alignment_bytes < std::min(lanes * size_of(dtype), vector_bytes);
}

/// An address, a number or a traced value, as Staging::swizzle moves it.
template <class Address, class Shift>
Address swizzled(const Address& address, const Shift& shift) {
  return address ^ ((address >> shift) & (line_bytes - vector_bytes));
}

/// Pads a layout, up to `max_bytes`, and swizzles it if that pays, so that one read at each of
/// `positions` is cheap.
void spread_over_banks(Staging& staging, const Walk& walk, const Dims& box,
                       std::span<const Dims> positions, int max_bytes);

}  // namespace restride::map
