// Which lanes of a chunk lie in a band, as a uint32 with a bit for each.
#pragma once

#include "engines/map/gpu/chunk_place.hpp"

namespace restride::map {

/// Inside is 0 <= sum - low <= width.
struct BandRange {
  gpu::Slot low = 0;
  gpu::Slot width = 0;
  /// What one position along a row adds to the sum.
  std::int16_t step = 0;
};

BandRange add_range(gpu::ArgumentTable& table, DType dtype, const Band& band);

constexpr int all_bits(int lanes) { return (1 << lanes) - 1; }
lang::Value bits_below(const lang::Value& count);

/// Those of the chunk's sums, plus `base`, that band_bits needs.
lang::Value band_sums(const Place& place, const Linear& sum, lang::Operand base);
lang::Value band_bits(const gpu::TracedTable& table, const BandRange& range, const Place& place,
                      const lang::Value& sums);

/// The bits as bool lanes.
lang::Value lanes_with(const lang::Value& bits, int lanes);

/// `inside` where a lane's bit is set, and `outside` elsewhere.
lang::Value choose(const lang::Value& bits, const lang::Value& inside, const lang::Value& outside);

}  // namespace restride::map
