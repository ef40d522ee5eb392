#include "support/elements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/text.hpp"

namespace restride::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Format {
  int exponent_bits;
  int mantissa_bits;
  bool has_infinity = true;

  [[nodiscard]] std::uint64_t sign() const { return 1ULL << (exponent_bits + mantissa_bits); }
  [[nodiscard]] std::uint64_t largest() const {
    return has_infinity ? sign() - (1ULL << mantissa_bits) - 1 : sign() - 2;
  }
  /// The smallest positive number is two to this power.
  [[nodiscard]] int least_power() const { return 2 - (1 << (exponent_bits - 1)) - mantissa_bits; }
};

Format format_of(DType dtype) {
  if (dtype == DType::float64) return {11, 52};
  if (dtype == DType::float32) return {8, 23};
  if (dtype == DType::bfloat16) return {8, 7};
  if (dtype == DType::float16) return {5, 10};
  return dtype == DType::float8_e5m2 ? Format{5, 2} : Format{4, 3, false};
}

double decode_real(std::uint64_t bits, DType dtype) {
  const Format format = format_of(dtype);
  const std::uint64_t magnitude = bits & (format.sign() - 1);
  const double sign = (bits & format.sign()) != 0 ? -1 : 1;
  if (magnitude > format.largest()) {
    return format.has_infinity && magnitude == format.largest() + 1 ? sign * infinity
                                                                    : not_a_number;
  }
  const int binade = std::max(static_cast<int>(magnitude >> format.mantissa_bits) - 1, 0);
  const std::uint64_t digits = magnitude - (std::uint64_t(binade) << format.mantissa_bits);
  return sign * std::ldexp(static_cast<double>(digits), format.least_power() + binade);
}

/// The bits of `digits` times two to the `power`, rounded to nearest even.
std::uint64_t encode_magnitude(__uint128_t digits, int power, const Format& format) {
  if (digits == 0) return 0;
  const auto high = static_cast<std::uint64_t>(digits >> 64U);
  const auto width = static_cast<int>(high != 0 ? 64 + std::bit_width(high)
                                                : std::bit_width(std::uint64_t(digits)));
  const int last_place = std::max(power + width - 1 - format.mantissa_bits, format.least_power());
  const int dropped = last_place - power;
  if (dropped > width) return 0;
  __uint128_t kept = dropped <= 0 ? digits << -dropped : digits >> dropped;
  if (dropped > 0) {
    const __uint128_t twice_rest = (digits - (kept << dropped)) * 2;
    const __uint128_t unit = __uint128_t{1} << dropped;
    if (twice_rest > unit || (twice_rest == unit && kept % 2 == 1)) ++kept;
  }
  kept += __uint128_t(last_place - format.least_power()) << format.mantissa_bits;
  return std::min<__uint128_t>(kept, format.largest() + (format.has_infinity ? 1 : 0));
}

std::uint64_t encode_real(const Number& number, DType dtype) {
  const Format format = format_of(dtype);
  if (number.is_integer) {
    const bool negative = number.integer < 0;
    return (negative ? format.sign() : 0) |
           encode_magnitude(negative ? -number.integer : number.integer, 0, format);
  }
  if (std::isnan(number.real)) return format.sign() - 1;
  int power = 2000;
  const double fraction = std::isinf(number.real) ? 1 : std::frexp(std::abs(number.real), &power);
  return (std::signbit(number.real) ? format.sign() : 0) |
         encode_magnitude(static_cast<std::uint64_t>(fraction * 0x1p53), power - 53, format);
}

__int128_t whole_part(double real) {
  return static_cast<__int128_t>(std::clamp(real, -0x1p100, 0x1p100));
}

std::uint64_t encode_integer(const Number& number, DType dtype) {
  const __int128_t count = __int128_t{1} << (8 * size_of(dtype));
  const __int128_t lowest = is_signed(dtype) ? -count / 2 : 0;
  __int128_t value = number.integer;
  if (!number.is_integer && !std::isnan(number.real)) {
    value = std::clamp(whole_part(number.real), lowest, lowest + count - 1);
  }
  return static_cast<std::uint64_t>(value & (count - 1));
}

ElementBits parts_of(const ElementBits& bits, DType dtype) {
  return dtype == DType::complex64 ? ElementBits{bits[0] & 0xffffffffU, bits[0] >> 32U} : bits;
}

std::vector<Number> edge_numbers() {
  std::vector<Number> numbers;
  for (const int power : {0, 1, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64}) {
    for (const int near : {-1, 0, 1}) {
      numbers.push_back(Number::whole((__int128_t{1} << power) + near));
      numbers.push_back(Number::whole(-(__int128_t{1} << power) + near));
    }
  }
  // These three, and the first real number, are rounded wrongly by way of a wider float.
  for (const __int128_t tie : {(1LL << 60) + (1LL << 52) + 1, (1LL << 60) + (1LL << 36) + 1,
                               (1LL << 30) + (1LL << 22) + 1}) {
    numbers.push_back(Number::whole(tie));
  }
  for (const double real : {1 + 0x1p-11 + 0x1p-30,
                            0.0,
                            0.1,
                            0.5,
                            1.5,
                            2.5,
                            448.0,
                            464.0,
                            465.0,
                            57344.0,
                            61440.0,
                            65504.0,
                            65520.0,
                            0x1p-25,
                            0x1p-149,
                            1e-300,
                            3.4e38,
                            1e300,
                            infinity,
                            not_a_number}) {
    numbers.push_back({.is_integer = false, .real = real});
    numbers.push_back({.is_integer = false, .real = -real});
  }
  for (const double imag : {1.0, -0.0, not_a_number}) {
    numbers.push_back({.is_integer = false, .real = 0, .imag = imag});
    numbers.push_back({.is_integer = false, .real = 1, .imag = imag});
  }
  return numbers;
}

std::vector<ElementBits> make_edge_values(DType dtype) {
  if (dtype == DType::boolean) return {{0}, {1}, {2}, {128}, {255}};
  std::vector<ElementBits> values;
  for (const Number& number : edge_numbers()) values.push_back(encode(number, dtype));
  if (is_float(dtype)) {
    const Format format = format_of(dtype);
    for (const std::uint64_t bits :
         {std::uint64_t{1}, format.largest(), std::min(format.largest() + 2, format.sign() - 1)}) {
      values.insert(values.end(), {{bits}, {bits | format.sign()}});
    }
    for (const double end : {0x1p31, 0x1p32, 0x1p63, 0x1p64}) {
      values.push_back({encode({.is_integer = false, .real = end}, dtype)[0] - 1});
    }
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

}  // namespace

Number Number::of(const Scalar& scalar) {
  return std::visit(
      []<class T>(const T& value) -> Number {
        if constexpr (std::integral<T>) {
          return whole(value);
        } else if constexpr (std::same_as<T, HugeInteger>) {
          return {.is_integer = false, .real = value.nearest};
        } else {
          return {.is_integer = false, .real = std::real(value), .imag = std::imag(value)};
        }
      },
      scalar.number());
}

Number decode(const ElementBits& bits, DType dtype) {
  if (dtype == DType::boolean) return Number::whole(bits[0] != 0 ? 1 : 0);
  if (is_integer(dtype)) {
    const __int128_t count = __int128_t{1} << (8 * size_of(dtype));
    return Number::whole(is_signed(dtype) && bits[0] >= count / 2 ? bits[0] - count : bits[0]);
  }
  const ElementBits parts = parts_of(bits, dtype);
  return {.is_integer = false,
          .real = decode_real(parts[0], part_of(dtype)),
          .imag = is_complex(dtype) ? decode_real(parts[1], part_of(dtype)) : 0};
}

ElementBits encode(const Number& number, DType dtype) {
  if (dtype == DType::boolean) return {number.is_zero() ? 0U : 1U};
  if (is_integer(dtype)) return {encode_integer(number, dtype)};
  const std::uint64_t real = encode_real(number, part_of(dtype));
  if (is_float(dtype)) return {real};
  const std::uint64_t imag =
      encode_real({.is_integer = false, .real = number.imag}, part_of(dtype));
  return dtype == DType::complex64 ? ElementBits{real | (imag << 32U)} : ElementBits{real, imag};
}

Scalar to_scalar(const ElementBits& bits, DType dtype) {
  const Number number = decode(bits, dtype);
  if (dtype == DType::boolean) return !number.is_zero();
  if (is_signed(dtype)) return static_cast<std::int64_t>(number.integer);
  if (is_unsigned(dtype)) return static_cast<std::uint64_t>(number.integer);
  if (is_float(dtype)) return number.real;
  return std::complex(number.real, number.imag);
}

std::string describe(const ElementBits& bits, DType dtype) {
  const Number number = decode(bits, dtype);
  if (number.is_integer) return formatted("{} ({:#x})", number.integer, bits[0]);
  if (is_float(dtype)) return formatted("{} ({:#x})", number.real, bits[0]);
  return formatted("{}{:+}i ({:#x} {:#x})", number.real, number.imag, bits[0], bits[1]);
}

std::partial_ordering compare(const Number& a, const Number& b) {
  if (a.imag != b.imag || std::isnan(a.real) || std::isnan(b.real)) {
    return std::partial_ordering::unordered;
  }
  if (!a.is_integer && !b.is_integer) return a.real <=> b.real;
  const auto whole = [](const Number& x) { return x.is_integer ? x.integer : whole_part(x.real); };
  if (whole(a) != whole(b)) return whole(a) <=> whole(b);
  return a.real - std::trunc(a.real) <=> b.real - std::trunc(b.real);
}

bool same_value(const ElementBits& a, const ElementBits& b, DType dtype) {
  if (!is_float(part_of(dtype))) return a == b;
  const auto same = [&](int part) {
    const std::uint64_t x = parts_of(a, dtype)[part];
    const std::uint64_t y = parts_of(b, dtype)[part];
    return x == y || (std::isnan(decode_real(x, part_of(dtype))) &&
                      std::isnan(decode_real(y, part_of(dtype))));
  };
  return same(0) && same(1);
}

const std::vector<ElementBits>& edge_values(DType dtype) {
  static const auto all = [] {
    std::array<std::vector<ElementBits>, dtypes.size()> lists;
    for (std::size_t i = 0; i < dtypes.size(); ++i) lists[i] = make_edge_values(dtypes[i].dtype);
    return lists;
  }();
  return all[static_cast<std::size_t>(dtype)];
}

}  // namespace restride::testing
