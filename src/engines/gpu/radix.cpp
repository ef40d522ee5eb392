#include "engines/gpu/radix.hpp"

#include <bit>

namespace restride::gpu {
namespace {

using lang::Value;

/// ceil(2^exponent / divisor)
std::int64_t multiplier(int exponent, std::uint64_t divisor) {
  return static_cast<std::int64_t>(((__uint128_t{1} << exponent) + divisor - 1) / divisor);
}

/// With w-bit indices below 2^(w-1) and s = ceil(log2 d), i / d is
/// (i * ceil(2^(w-1+s) / d)) >> (w-1+s). Doubling i makes that a high product and a shift by s.
/// While i * d < 2^(w-1), s may be zero.
Radix add_divisors(ArgumentTable& table, const Dims& extents, DType dtype, bool shifts) {
  const Radix radix{table.next(), static_cast<std::int16_t>(extents.size()), shifts};
  std::uint64_t volume = 1;
  for (int digit = 1; digit < extents.size(); ++digit) {
    volume *= extents[digit - 1];
    const int shift = shifts ? static_cast<int>(std::bit_width(volume - 1)) : 0;
    table.add(dtype, multiplier((size_of(dtype) * 8) - 1 + shift, volume));
    if (shifts) table.add32(shift);
  }
  return radix;
}

}  // namespace

Radix add_radix(ArgumentTable& table, const Dims& extents, DType dtype) {
  return add_divisors(table, extents, dtype, true);
}

Radix add_small_radix(ArgumentTable& table, const Dims& extents) {
  return add_divisors(table, extents, DType::uint32, false);
}

Form add_form(ArgumentTable& table, const Dims& extents, const Dims& strides, DType dtype) {
  Dims weights{strides.empty() ? 0 : strides[0]};
  bool flat = true;
  for (int digit = 1; digit < extents.size(); ++digit) {
    const auto carried = static_cast<std::uint64_t>(strides[digit - 1]) * extents[digit - 1];
    weights.push_back(static_cast<std::int64_t>(strides[digit] - carried));
    flat = flat && weights.back() == 0;
  }
  const Form form{table.next(), static_cast<std::int16_t>(flat ? 1 : weights.size())};
  for (int term = 0; term < form.terms; ++term) table.add(dtype, weights[term]);
  return form;
}

Digits::Digits(const TracedTable& table, Radix radix, const Value& index)
    : table_(&table), quotients_{index} {
  int slot = radix.first;
  for (int digit = 1; digit < radix.digits; ++digit) {
    const Value high = multiply_high(index + index, table[slot++]);
    quotients_.push_back(radix.shifts != 0 ? high >> table[slot++] : high);
  }
}

Value Digits::operator()(Form form) const {
  const auto term = [&](int digit) {
    const Value& weight = (*table_)[form.first + digit];
    return cast(quotients_.at(digit), weight.dtype()) * weight;
  };
  Value sum = term(0);
  for (int digit = 1; digit < form.terms; ++digit) sum = sum + term(digit);
  return sum;
}

Value ramp(lang::Builder& k, DType dtype, int count) {
  std::vector<Value> lanes;
  lanes.reserve(count);
  for (int lane = 0; lane < count; ++lane) lanes.push_back(k.constant(dtype, lane));
  return concat(lanes);
}

Value as_signed(const Value& value) {
  return bitcast(value, size_of(value.dtype()) == 4 ? DType::int32 : DType::int64);
}

Value element_address(const Value& base, const Value& offset, DType dtype) {
  const Value wide =
      offset.dtype() == DType::uint32 ? cast(bitcast(offset, DType::int32), DType::int64) : offset;
  return base + bitcast(wide * size_of(dtype), DType::uint64);
}

}  // namespace restride::gpu
