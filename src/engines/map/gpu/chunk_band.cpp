#include "engines/map/gpu/chunk_band.hpp"

namespace restride::map {
namespace {

using lang::Value;

/// The lanes inside the band, if lane i's sum is `low + above_low + i * step`.
Value row_bits(const Value& above_low, const Value& width, int step, int lanes) {
  if (step == 0 || lanes == 1) return cast(above_low <= width, DType::uint32) * all_bits(lanes);
  const auto clamped = [&](const Value& lane) {
    return cast(minimum(maximum(gpu::as_signed(lane), 0), lanes), DType::uint32);
  };
  const Value begin = step > 0 ? 0 - above_low : above_low - width;
  return bits_below(clamped(begin + width + 1)) - bits_below(clamped(begin));
}

/// Selects lanes of one or two bytes a whole word at a time.
Value blend(const Value& bits, const Value& inside, const Value& outside) {
  const int lane_bits = 8 * size_of(inside.dtype());
  const int per_word = 32 / lane_bits;
  // The product moves bit i to the lowest bit of lane i.
  const int spread = per_word == 4 ? 0x00204081 : 0x00008001;
  const int lowest = per_word == 4 ? 0x01010101 : 0x00010001;
  const Value shifts =
      gpu::ramp(bits.builder(), DType::uint32, inside.lanes() / per_word) * per_word;
  const Value mask =
      ((((bits >> shifts) & all_bits(per_word)) * spread) & lowest) * all_bits(lane_bits);
  const Value words =
      (bitcast(inside, DType::uint32) & mask) | (bitcast(outside, DType::uint32) & ~mask);
  return bitcast(words, inside.dtype());
}

}  // namespace

BandRange add_range(gpu::ArgumentTable& table, DType dtype, const Band& band) {
  return {table.add(dtype, band.low), table.add(dtype, band.high - band.low),
          static_cast<std::int16_t>(band.steps[0])};
}

Value bits_below(const Value& count) {
  return (count.builder().constant(DType::uint32, 1) << count) - 1;
}

Value band_sums(const Place& place, const Linear& sum, lang::Operand base) {
  if (place.rows() == Rows::many) return place.at_each(sum, base);
  return place.reads(place.rows() == Rows::two ? Access::per_row : Access::uniform, sum, base);
}

Value band_bits(const gpu::TracedTable& table, const BandRange& range, const Place& place,
                const Value& sums) {
  const int lanes = place.lanes();
  const Value above_low = sums - table[range.low];
  const Value& width = table[range.width];
  if (place.rows() == Rows::many) {
    const Value inside = above_low <= width;
    Value bits = inside.builder().constant(DType::uint32, 0);
    for (int lane = 0; lane < lanes; ++lane) {
      bits = select(inside.lane(lane), bits | (1 << lane), bits);
    }
    return bits;
  }
  Value early = row_bits(above_low.lane(0), width, range.step, lanes);
  if (place.rows() == Rows::one) return early;
  const Value late =
      row_bits(above_low.lane(1) - (range.step * (lanes - 1)), width, range.step, lanes);
  const Value first_row = bits_below(place.lanes_in_first_row());
  return (early & first_row) | (late & ~first_row);
}

Value lanes_with(const Value& bits, int lanes) {
  lang::Builder& k = bits.builder();
  return (bits & (k.constant(DType::uint32, 1) << gpu::ramp(k, DType::uint32, lanes))) != 0;
}

Value choose(const Value& bits, const Value& inside, const Value& outside) {
  const int bytes = size_of(inside.dtype());
  if (bytes < 4 && inside.lanes() * bytes >= 4) return blend(bits, inside, outside);
  return select(lanes_with(bits, inside.lanes()), inside, outside);
}

}  // namespace restride::map
