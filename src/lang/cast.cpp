// Every cast, in terms of the conversions that the device has.
#include "core/minifloat.hpp"
#include "lang/lanes.hpp"
#include "lang/semantics.hpp"

namespace restride::lang {
namespace {

using minifloat::is_narrow;

struct TracedMath {
  using Word = Value;

  static Value select(const Value& condition, Operand a, Operand b) {
    return lang::select(condition, a, b);
  }
  static Value minimum(Operand a, Operand b) { return lang::minimum(a, b); }
  static Value float_sum(Operand a, Operand b) {
    const auto [x, y] = resolve(a, b);
    return bitcast(bitcast(x, DType::float32) + bitcast(y, DType::float32), DType::uint32);
  }
};

Value convert(const Value& a, DType dtype) { return lanewise(Op::convert, dtype, {a}); }

bool is_native(const Value& a, DType narrow) {
  return a.builder().capabilities().native_conversions.contains(narrow);
}

Value widen(const Value& a) {
  if (is_native(a, a.dtype())) return convert(a, DType::float32);
  if (a.dtype() == DType::float8_e5m2 && is_native(a, DType::float16)) {
    // It is the upper byte of a float16.
    return widen(bitcast(convert(bits_of(a), DType::uint16) << 8, DType::float16));
  }
  const Value bits = convert(bits_of(a), DType::uint32);
  return bitcast(minifloat::widen<TracedMath>(minifloat::format_of(a.dtype()), bits),
                 DType::float32);
}

/// A float32 that rounds to `narrow` as `a` itself would.
Value stand_in(const Value& a, DType narrow) {
  if (a.dtype() == DType::float64) {
    const Value bits = folded(bitcast(a, DType::int64), beyond_narrow_floats);
    return convert(bitcast(bits, DType::float64), DType::float32);
  }
  Value nearest = cast(a, DType::float32);
  // The other narrow floats overflow long before an integer stops being exact in float32.
  if (!is_integer(a.dtype()) || size_of(a.dtype()) < 4 || narrow != DType::bfloat16) return nearest;
  // The host's way, through float64, is not open to every GPU.
  const Value back = cast(nearest, a.dtype());
  const Value grew = (back > a) ^ (a < 0);
  return bitcast(minifloat::rounded_to_odd<TracedMath>(bits_of(nearest), back != a, grew),
                 DType::float32);
}

Value narrow(const Value& a, DType dtype) {
  if (a.dtype() == DType::boolean) return select(a, a.builder().constant(dtype, 1), 0);
  if (converts(a.dtype(), dtype) && !a.builder().capabilities().is_gpu) return convert(a, dtype);
  const Value wide = stand_in(a, dtype);
  if (is_native(a, dtype)) return convert(wide, dtype);
  const Value bits = minifloat::narrow<TracedMath>(minifloat::format_of(dtype), bits_of(wide));
  return bitcast(convert(bits, unsigned_of_size(size_of(dtype))), dtype);
}

Value to_bool(const Value& a) {
  if (is_narrow(a.dtype())) return (bits_of(a) & (sign_bit(a.dtype()) - 1)) != 0;
  return a != 0;
}

/// From float32 or float64 to 8 or 16 bits.
Value saturate(const Value& a, DType dtype) {
  const auto highest =
      static_cast<std::int64_t>(is_signed(dtype) ? sign_bit(dtype) - 1 : all_ones(dtype));
  const std::int64_t lowest = is_signed(dtype) ? -highest - 1 : 0;
  return convert(minimum(maximum(convert(a, DType::int32), lowest), highest), dtype);
}

}  // namespace

Value cast(Use given, DType dtype) {
  const Value& a = *given;
  const DType from = a.dtype();
  if (from == dtype) return a;
  if (dtype == DType::boolean) return to_bool(a);
  if (is_complex(dtype)) {
    const Parts parts = parts_of(a);
    const Value real = cast(parts.real, part_of(dtype));
    return complex_of(real, cast(parts.imaginary, part_of(dtype)));
  }
  require(!is_complex(from), ErrorKind::dtype, "a complex number cannot be cast to a real one");
  if (is_narrow(from)) return cast(widen(a), dtype);
  if (is_narrow(dtype)) return narrow(a, dtype);
  return converts(from, dtype) ? convert(a, dtype) : saturate(a, dtype);
}

}  // namespace restride::lang
