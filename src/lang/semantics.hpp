// What the IR's pure operations compute, on host numbers. Constant folding and the CPU's loops both
// come from here.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "core/minifloat.hpp"
#include "lang/ir.hpp"

namespace restride::lang {

constexpr bool is_wide_float(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float64;
}

/// The `bytes` low bytes set.
constexpr std::uint64_t all_ones(int bytes) { return ~std::uint64_t{0} >> (64 - (8 * bytes)); }
/// Every bit that a register of this dtype has.
constexpr std::uint64_t all_ones(DType dtype) {
  return dtype == DType::boolean ? 1 : all_ones(size_of(dtype));
}
constexpr std::uint64_t sign_bit(DType dtype) { return (all_ones(size_of(dtype)) / 2) + 1; }

/// Whether `op`, from add to less_equal, takes operands of this dtype.
constexpr bool accepts(Op op, DType dtype) {
  if (op == Op::multiply_high || op == Op::popcount || op == Op::leading_zeros) {
    return dtype == DType::uint32 || dtype == DType::uint64;
  }
  if (op == Op::remainder || is_shift(op)) return is_integer(dtype);
  if (op == Op::exp2_estimate || op == Op::log2_estimate) return dtype == DType::float32;
  if (op >= Op::negate && op <= Op::square_root) return is_wide_float(dtype);
  if (op >= Op::bit_and && op <= Op::bit_not) return is_integer(dtype) || dtype == DType::boolean;
  return op >= Op::add && op <= Op::less_equal && (is_integer(dtype) || is_wide_float(dtype));
}

constexpr bool is_unary(Op op) {
  return (op >= Op::negate && op <= Op::log2_estimate) || op == Op::bit_not || op == Op::popcount ||
         op == Op::leading_zeros;
}

/// Whether Op::convert does this, on a device that has every native conversion.
constexpr bool converts(DType from, DType to) {
  if (from == to || to == DType::boolean || is_complex(from) || is_complex(to)) return false;
  if (minifloat::is_narrow(from)) return to == DType::float32;
  if (to == DType::bfloat16 && is_integer(from)) return size_of(from) >= 4;
  if (minifloat::is_narrow(to)) return from == DType::float32;
  return !is_float(from) || size_of(to) >= 4;
}

/// The C++ type of a register. A bool is 0 or 1, and a narrow float is its bits.
template <DType dtype>
using Element = std::tuple_element_t<
    static_cast<std::size_t>(
        is_float(dtype) && size_of(dtype) < 4 ? unsigned_of_size(size_of(dtype)) : dtype),
    std::tuple<std::uint8_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, void, void, float, double, void, void>>;

template <DType dtype>
using Bits = Element<unsigned_of_size(size_of(dtype))>;

/// Calls `visit.operator()<value>()`, for a value of an enumeration that ends with `last`.
template <auto last, class Visit>
void with_constant(decltype(last) value, const Visit& visit) {
  using Enum = decltype(last);
  [&]<std::size_t... i>(std::index_sequence<i...>) {
    ((value == static_cast<Enum>(i) ? visit.template operator()<static_cast<Enum>(i)>() : void()),
     ...);
  }(std::make_index_sequence<static_cast<std::size_t>(last) + 1>{});
}

template <class Visit>
void with_dtype(DType dtype, const Visit& visit) {
  with_constant<dtypes.back().dtype>(dtype, visit);
}

/// The first NaN, or else the least or the greatest with -0 below +0.
template <class T>
[[gnu::always_inline]] inline T float_extreme(bool least, T a, T b) {
  using Word = Element<unsigned_of_size(sizeof(T))>;
  const auto x = std::bit_cast<Word>(a);
  const auto y = std::bit_cast<Word>(b);
  const T chosen = (least ? a < b : a > b) ? a : b;
  const T number = a == b ? std::bit_cast<T>(least ? x | y : x & y) : chosen;
  return std::isnan(a) ? a : number;
}

template <Op op, class T>
[[gnu::always_inline]] inline T apply_to_floats(T a, T b) {
  if constexpr (op == Op::minimum || op == Op::maximum)
    return float_extreme(op == Op::minimum, a, b);
  if constexpr (op == Op::add) return a + b;
  if constexpr (op == Op::subtract) return a - b;
  if constexpr (op == Op::multiply) return a * b;
  if constexpr (op == Op::divide) return a / b;
  if constexpr (op == Op::negate) return -a;
  if constexpr (op == Op::absolute) return std::abs(a);
  if constexpr (op == Op::round_even) return std::nearbyint(a);
  if constexpr (op == Op::square_root) return std::sqrt(a);
  if constexpr (op == Op::exp2_estimate) return std::exp2(a);
  if constexpr (op == Op::log2_estimate) return std::log2(a);
}

/// Gives the result in the low bits.
template <Op op, class T>
[[gnu::always_inline]] inline auto apply_to_integers(T a, T b) {
  using Wrapping = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  using Double = std::conditional_t<sizeof(T) == 8, __uint128_t, std::uint64_t>;
  constexpr unsigned width = 8 * sizeof(T);
  // NOLINTBEGIN(*-signed-char-misuse, cert-str34-c): int8 is a number.
  [[maybe_unused]] const auto x = static_cast<Wrapping>(a);
  [[maybe_unused]] const auto y = static_cast<Wrapping>(b);
  // NOLINTEND(*-signed-char-misuse, cert-str34-c)
  [[maybe_unused]] const bool may_trap = b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1));
  if constexpr (op == Op::add) return x + y;
  if constexpr (op == Op::subtract) return x - y;
  if constexpr (op == Op::multiply) return x * y;
  if constexpr (op == Op::multiply_high) return (Double{x} * y) >> width;
  if constexpr (op == Op::divide) return may_trap ? x * y : static_cast<Wrapping>(a / b);
  if constexpr (op == Op::remainder) return may_trap ? 0 : a % b;
  if constexpr (op == Op::minimum) return a < b ? a : b;
  if constexpr (op == Op::maximum) return a < b ? b : a;
  if constexpr (op == Op::bit_and) return x & y;
  if constexpr (op == Op::bit_or) return x | y;
  if constexpr (op == Op::bit_xor) return x ^ y;
  if constexpr (op == Op::bit_not) return ~x;
  if constexpr (op == Op::shift_left) return x << (y % width);
  if constexpr (op == Op::shift_right) return a >> (y % width);
  if constexpr (op == Op::popcount) return std::popcount(x);
  if constexpr (op == Op::leading_zeros) return std::countl_zero(x);
}

/// Any operation that accepts() the dtype. A unary one ignores `b`.
template <Op op, DType dtype>
[[gnu::always_inline]] inline auto apply(Element<dtype> a, Element<dtype> b) {
  using T = Element<dtype>;
  if constexpr (op == Op::equal) {
    return static_cast<std::uint8_t>(a == b);
  } else if constexpr (op == Op::not_equal) {
    return static_cast<std::uint8_t>(a != b);
  } else if constexpr (op == Op::less) {
    return static_cast<std::uint8_t>(a < b);
  } else if constexpr (op == Op::less_equal) {
    return static_cast<std::uint8_t>(a <= b);
  } else if constexpr (op == Op::bit_not && dtype == DType::boolean) {
    return static_cast<T>(a ^ 1U);
  } else if constexpr (is_float(dtype)) {
    return apply_to_floats<op>(a, b);
  } else {
    return static_cast<T>(apply_to_integers<op>(a, b));
  }
}

/// Rounds to odd: the `dropped` bits are cleared, and the one above is set if any of them was.
template <class Word>
[[gnu::always_inline]] inline Word folded(const Word& bits, std::integral auto dropped) {
  return (bits | ((bits & dropped) + dropped)) & ~dropped;
}

/// Without these bits a float64 has 13, and is exact in float32 unless every narrow float flushes
/// it or overflows.
inline constexpr std::int64_t beyond_narrow_floats = (std::int64_t{1} << 40U) - 1;

/// An integer that `Float` holds exactly, and that rounds to any shorter float as `a` does.
template <class Float, class T>
[[gnu::always_inline]] inline T held_by(T a) {
  using Word = std::make_unsigned_t<T>;
  constexpr unsigned digits = std::numeric_limits<Float>::digits;
  const auto bits = static_cast<Word>(a);
  const Word excess = (bits + (std::is_signed_v<T> ? Word{1} << digits : 0)) >> digits;
  return static_cast<T>(excess > (std::is_signed_v<T> ? 1 : 0) ? folded(bits, ~Word{0} >> digits)
                                                               : bits);
}

/// The bits of a float32 that rounds to a narrow float as `a` does.
template <class T>
[[gnu::always_inline]] inline std::uint32_t stand_in_bits(T a) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(a);
  } else if constexpr (sizeof(T) == 4) {
    return stand_in_bits(static_cast<float>(held_by<float>(a)));
  } else {
    constexpr std::uint64_t dropped = beyond_narrow_floats;
    const auto wide = std::bit_cast<std::uint64_t>(static_cast<double>(held_by<double>(a)));
    return stand_in_bits(static_cast<float>(std::bit_cast<double>(folded(wide, dropped))));
  }
}

/// Op::convert. It also takes a float to a narrow integer, with saturation.
template <DType from, DType to>
[[gnu::always_inline]] inline Element<to> convert(Element<from> a) {
  using From = Element<from>;
  using To = Element<to>;
  if constexpr (minifloat::is_narrow(from)) {
    return std::bit_cast<float>(minifloat::widen(minifloat::format_of(from), a));
  } else if constexpr (minifloat::is_narrow(to)) {
    return static_cast<To>(minifloat::narrow(minifloat::format_of(to), stand_in_bits(a)));
  } else if constexpr (is_float(from) && is_integer(to)) {
    constexpr auto lowest = static_cast<From>(std::numeric_limits<To>::min());
    constexpr auto highest = static_cast<From>(std::numeric_limits<To>::max());
    const From raised = a < lowest ? lowest : a;
    const From beyond = size_of(to) < 4 && a >= highest ? highest : 0;
    const auto truncated = static_cast<To>(a < highest ? raised : beyond);
    return size_of(to) >= 4 && a >= highest ? std::numeric_limits<To>::max() : truncated;
  } else {
    return static_cast<To>(a);
  }
}

/// The bits of a pure instruction's result, from those of its one or two operands. Not for leaves
/// and those with three. `source` is the first operand's dtype.
std::uint64_t evaluate(const Instruction& instruction, DType source, std::uint64_t a,
                       std::uint64_t b);

}  // namespace restride::lang
