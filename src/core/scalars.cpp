#include "core/scalars.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.hpp"
#include "core/minifloat.hpp"
#include "core/text.hpp"

namespace restride {
namespace {

using Complex = std::complex<double>;
using Order = std::partial_ordering;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

template <class... Cases>
auto match(const Scalar& scalar, Cases... cases) {
  return std::visit(Overloaded<Cases...>{cases...}, scalar.number());
}

std::uint64_t width_mask(DType dtype) { return ~std::uint64_t{0} >> (64 - (8 * size_of(dtype))); }

/// `dtype` is an integer or bool.
Neighbour clamp_integer(std::integral auto value, DType dtype) {
  const std::uint64_t mask = width_mask(dtype);
  const std::uint64_t highest = dtype == DType::boolean ? 1 : mask >> (is_signed(dtype) ? 1 : 0);
  const std::int64_t lowest = is_signed(dtype) ? -static_cast<std::int64_t>(highest) - 1 : 0;
  if (std::cmp_greater(value, highest)) return {{highest}, Order::greater};
  if (std::cmp_less(value, lowest)) return {{lowest & mask}, Order::less};
  return {{value & mask}};
}

Neighbour truncate(double value, DType dtype) {
  if (std::isnan(value)) return {{}, Order::unordered};
  if (value >= 0x1p64) return {clamp_integer(UINT64_MAX, dtype).bits, Order::greater};
  if (value < -0x1p63) return {clamp_integer(INT64_MIN, dtype).bits, Order::less};
  Neighbour whole = value < 0 ? clamp_integer(static_cast<std::int64_t>(value), dtype)
                              : clamp_integer(static_cast<std::uint64_t>(value), dtype);
  if (std::is_eq(whole.order)) whole.order = value <=> std::trunc(value);
  return whole;
}

std::uint64_t float_bits(double value, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<std::uint64_t>(value);
  if (dtype == DType::float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return minifloat::from_double(dtype, value);
}

double float_value(std::uint64_t bits, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<double>(bits);
  const auto word = static_cast<std::uint32_t>(bits);
  return dtype == DType::float32 ? std::bit_cast<float>(word) : minifloat::to_double(dtype, word);
}

/// `finite` says that the number is finite even if `value` is not.
Neighbour round_real(double value, DType dtype, bool finite) {
  // Halfway between float8_e4m3fn's largest number and the next it would have; a tie rounds down.
  constexpr double e4m3_limit = 464;
  const std::uint64_t bits = float_bits(value, dtype);
  const double rounded = float_value(bits, dtype);
  const Order outwards = value < 0 ? Order::less : Order::greater;
  // The largest number comes just before infinity. The format without one has saturated.
  if (finite && std::isinf(rounded)) return {{bits - 1}, outwards};
  if (dtype == DType::float8_e4m3fn && std::abs(value) > e4m3_limit) return {{bits}, outwards};
  return {{bits}, rounded == 0 && value != 0 ? outwards : Order::equivalent};
}

/// A double that rounds to `dtype` as the integer itself would.
double real_for(std::uint64_t magnitude, DType dtype) {
  constexpr int digits = std::numeric_limits<double>::digits;
  if (dtype != DType::float64 && magnitude >> digits != 0) {
    // Rounding to odd remembers that bits were lost.
    constexpr std::uint64_t low = (1U << (64 - digits)) - 1;
    magnitude = (magnitude & ~low) | ((magnitude & low) != 0 ? low + 1 : 0);
  }
  return static_cast<double>(magnitude);
}

Neighbour from_real(double value, DType dtype) {
  return is_float(dtype) ? round_real(value, dtype, std::isfinite(value)) : truncate(value, dtype);
}

Neighbour from_integer(std::integral auto value, DType dtype) {
  if (!is_float(dtype)) return clamp_integer(value, dtype);
  const auto bits = static_cast<std::uint64_t>(value);
  return from_real(std::cmp_less(value, 0) ? -real_for(-bits, dtype) : real_for(bits, dtype),
                   dtype);
}

/// The real part, in a dtype that is not complex.
Neighbour real_part(const Scalar& scalar, DType dtype) {
  return match(
      scalar, [&](bool value) { return from_integer(value ? 1 : 0, dtype); },
      [&](std::integral auto value) { return from_integer(value, dtype); },
      [&](HugeInteger value) {
        return is_float(dtype) ? round_real(value.nearest, dtype, true)
                               : truncate(value.nearest, dtype);
      },
      [&](double value) { return from_real(value, dtype); },
      [&](Complex value) { return from_real(value.real(), dtype); });
}

double imaginary_of(const Scalar& scalar) {
  const auto* value = std::get_if<Complex>(&scalar.number());
  return value != nullptr ? value->imag() : 0;
}

ElementBits join_parts(const Neighbour& real, const Neighbour& imaginary, DType dtype) {
  if (dtype == DType::complex128) return {real.bits[0], imaginary.bits[0]};
  return {real.bits[0] | (imaginary.bits[0] << 32U)};
}

bool fits(const Neighbour& part, DType dtype) {
  return std::is_eq(part.order) || (is_float(dtype) && float_value(part.bits[0], dtype) == 0);
}

std::string real_text(double value) {
  std::string text = formatted("{}", value);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

}  // namespace

std::string to_string(const Scalar& scalar) {
  return match(
      scalar, [](bool value) { return std::string(value ? "True" : "False"); },
      [](std::integral auto value) { return std::to_string(value); },
      [](HugeInteger value) { return formatted("the integer near {}", value.nearest); },
      [](double value) { return real_text(value); },
      [](Complex value) { return formatted("({}{:+}j)", value.real(), value.imag()); });
}

DTypeKind kind_of(const Scalar& scalar) {
  return match(
      scalar, [](bool) { return DTypeKind::boolean; }, [](double) { return DTypeKind::real; },
      [](Complex) { return DTypeKind::complex; }, [](auto) { return DTypeKind::signed_integer; });
}

bool is_nonzero(const Scalar& scalar) {
  return match(
      scalar, [](HugeInteger) { return true; },
      [](auto value) { return value != decltype(value){}; });
}

ElementBits stored_bits(std::string_view op, const Scalar& scalar, DType dtype) {
  const DType part = part_of(dtype);
  const Neighbour real = real_part(scalar, part);
  if (is_complex(dtype)) {
    const Neighbour imaginary = from_real(imaginary_of(scalar), part);
    if (fits(real, part) && fits(imaginary, part)) return join_parts(real, imaginary, dtype);
  } else if (std::holds_alternative<Complex>(scalar.number())) {
    refuse(ErrorKind::dtype, op, "the complex value {} cannot be stored in {}", to_string(scalar),
           name_of(dtype));
  } else if (fits(real, part)) {
    return real.bits;
  }
  refuse(ErrorKind::value, op, "the value {} does not fit {}", to_string(scalar), name_of(dtype));
}

Neighbour neighbour_of(const Scalar& scalar, DType dtype) {
  const Neighbour real = real_part(scalar, part_of(dtype));
  if (!is_complex(dtype)) return imaginary_of(scalar) == 0 ? real : Neighbour{{}, Order::unordered};
  const Neighbour imaginary = from_real(imaginary_of(scalar), part_of(dtype));
  const bool held = std::is_eq(real.order) && std::is_eq(imaginary.order);
  return {join_parts(real, imaginary, dtype), held ? Order::equivalent : Order::unordered};
}

Scalar scalar_of(const ElementBits& bits, DType dtype) {
  if (dtype == DType::boolean) return bits[0] != 0;
  if (is_unsigned(dtype)) return bits[0];
  if (is_signed(dtype)) {
    const int unused = 64 - (8 * size_of(dtype));
    return static_cast<std::int64_t>(bits[0] << unused) >> unused;
  }
  if (is_float(dtype)) return float_value(bits[0], dtype);
  const std::uint64_t imaginary = dtype == DType::complex128 ? bits[1] : bits[0] >> 32U;
  return Complex(float_value(bits[0], part_of(dtype)), float_value(imaginary, part_of(dtype)));
}

}  // namespace restride
