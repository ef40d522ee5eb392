#include "backends/vulkan/glsl_values.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "lang/semantics.hpp"

namespace restride::vulkan {
namespace {

using lang::Op;
using Operands = std::span<const std::string>;

int bits_of(DType dtype) { return size_of(dtype) * 8; }
int register_bits(DType dtype) { return std::max(bits_of(dtype), 32); }

/// A function of the library, for this dtype's registers.
std::string call(std::string_view function, DType dtype, Operands operands) {
  return formatted("{}{}({})", function, register_bits(dtype), join(operands));
}

std::string on_bools(Op op, Operands x) {
  if (op == Op::bit_not) return "!" + x[0];
  if (op == Op::bit_xor) return formatted("{} != {}", x[0], x[1]);
  return formatted("{} {} {}", x[0], op == Op::bit_and ? "&&" : "||", x[1]);
}

std::string on_floats(Op op, DType dtype, Operands x) {
  const int bits = bits_of(dtype);
  // clang-format off
  switch (op) {
    case Op::subtract: return formatted("add{0}({1}, {2} ^ SIGN{0})", bits, x[0], x[1]);
    case Op::negate: return formatted("{} ^ SIGN{}", x[0], bits);
    case Op::absolute: return formatted("{} & ~SIGN{}", x[0], bits);
    case Op::not_equal: return formatted("!{}", call("equal", dtype, x));
    default: return call(lang::name_of(op), dtype, x);
  }
  // clang-format on
}

std::string on_integers(Op op, DType dtype, Operands x) {
  const auto number = [&](std::size_t i) { return as_number(dtype, x[i]); };
  const auto on_bits = [&](std::string_view sign) {
    return formatted("{} {} {}", x[0], sign, x[1]);
  };
  const auto ordered = [&](std::string_view sign) {
    return formatted("{} {} {}", number(0), sign, number(1));
  };
  const auto on_numbers = [&](std::string_view function) {
    return as_bits(dtype, formatted("{}({}, {})", function, number(0), number(1)));
  };
  const auto division = [&](std::string_view name) {
    return on_numbers(formatted("{}_{}", name, number_type(dtype)));
  };
  // clang-format off
  switch (op) {
    case Op::add: return as_bits(dtype, on_bits("+"));
    case Op::subtract: return as_bits(dtype, on_bits("-"));
    case Op::multiply: return as_bits(dtype, on_bits("*"));
    case Op::divide: return division("quotient");
    case Op::remainder: return division("remainder");
    case Op::minimum: return on_numbers("min");
    case Op::maximum: return on_numbers("max");
    case Op::bit_and: return on_bits("&");
    case Op::bit_or: return on_bits("|");
    case Op::bit_xor: return on_bits("^");
    case Op::bit_not: return as_bits(dtype, "~" + x[0]);
    case Op::shift_left: return as_bits(dtype, on_bits("<<"));
    case Op::shift_right: return as_bits(dtype, formatted("{} >> {}", number(0), x[1]));
    case Op::equal: return on_bits("==");
    case Op::not_equal: return on_bits("!=");
    case Op::less: return ordered("<");
    case Op::less_equal: return ordered("<=");
    default: return call(lang::name_of(op), dtype, x);
  }
  // clang-format on
}

std::string convert(DType to, DType from, const std::string& x) {
  if (is_float(from) && is_float(to)) {
    return formatted("{}{}({})", size_of(to) > size_of(from) ? "widen" : "narrow",
                     std::min(bits_of(to), bits_of(from)), x);
  }
  if (is_float(from)) return formatted("{}_of_float{}({})", number_type(to), bits_of(from), x);
  const std::string number = from == DType::boolean ? x : as_number(from, x);
  return as_bits(to, is_float(to) ? formatted("{}({})", number_type(to), number) : number);
}

std::string slice(DType dtype, DType source, int piece, const std::string& x) {
  const int first = piece * bits_of(dtype);
  std::string word = size_of(source) == 8 ? formatted("unpackUint2x32({})[{}]", x, first / 32) : x;
  if (size_of(dtype) == 4) return word;
  return formatted("bitfieldExtract({}, {}, {})", word, first % 32, bits_of(dtype));
}

}  // namespace

std::string_view register_type(DType dtype) {
  if (dtype == DType::boolean) return "bool";
  return size_of(dtype) == 8 ? "u64" : "u32";
}

std::string number_type(DType dtype) {
  const char integer = is_signed(dtype) ? 'i' : 'u';
  return formatted("{}{}", is_float(dtype) ? 'f' : integer, register_bits(dtype));
}

std::string as_number(DType dtype, std::string_view bits) {
  if (is_float(dtype)) return formatted("real{}({})", bits_of(dtype), bits);
  if (!is_signed(dtype)) return std::string(bits);
  if (size_of(dtype) >= 4) return formatted("{}({})", number_type(dtype), bits);
  return formatted("bitfieldExtract(i32({}), 0, {})", bits, bits_of(dtype));
}

std::string as_bits(DType dtype, std::string_view number) {
  if (is_float(dtype)) return formatted("bits{}({})", bits_of(dtype), number);
  if (size_of(dtype) >= 4) return formatted("{}({})", register_type(dtype), number);
  return formatted("(u32({}) & {:#x}u)", number, lang::all_ones(dtype));
}

std::string expression(const lang::Instruction& instruction, DType source, Operands operands) {
  const DType dtype = instruction.dtype;
  switch (instruction.op) {
    case Op::select:
      return formatted("{} ? {} : {}", operands[0], operands[1], operands[2]);
    case Op::convert:
      return convert(dtype, source, operands[0]);
    case Op::bitcast:
      return operands[0];
    case Op::slice:
      return slice(dtype, source, static_cast<int>(instruction.immediate), operands[0]);
    case Op::join:
      if (size_of(dtype) == 8) return formatted("packUint2x32(uvec2({}))", join(operands));
      return formatted("{} | {} << {}", operands[0], operands[1], bits_of(source));
    default:
      if (source == DType::boolean) return on_bools(instruction.op, operands);
      return (is_float(source) ? on_floats : on_integers)(instruction.op, source, operands);
  }
}

}  // namespace restride::vulkan
