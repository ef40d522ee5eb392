// The PTX of instructions that only compute.
#include <array>
#include <utility>

#include "backends/cuda/ptx_writer.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride::cuda {
namespace {

using lang::Instruction;
using lang::Op;

class Values : PtxWriter {
 public:
  explicit Values(const PtxWriter& writer) : PtxWriter(writer) {}

  void print(const Instruction& instruction) {
    constexpr std::array positions{"%tid.x", "%ctaid.x", "%ctaid.y", "%ctaid.z"};
    const DType dtype = instruction.dtype;
    // clang-format off
    switch (instruction.op) {
      case Op::constant: return constant(instruction);
      case Op::argument:
        return line("ld.param.{} {}, [arguments+{}]", untyped(dtype), result(),
                    instruction.immediate);
      case Op::position:
        return line("mov.u32 {}, {}", result(), positions.at(instruction.immediate));
      case Op::add: return arithmetic("add", fusable("add"));
      case Op::subtract: return arithmetic("sub", fusable("sub"));
      case Op::multiply: return arithmetic("mul.lo", fusable("mul"));
      case Op::divide: return arithmetic("div", approximates() ? "div.full" : "div.rn");
      case Op::multiply_high: return plain("mul.hi", typed(dtype));
      case Op::remainder: return plain("rem", typed(dtype));
      case Op::minimum: return plain("min", typed(dtype));
      case Op::maximum: return plain("max", typed(dtype));
      case Op::negate: return sign_change("neg", true);
      case Op::absolute: return sign_change("abs", false);
      case Op::round_even: return plain("cvt.rni." + typed(dtype), typed(dtype));
      case Op::square_root: return plain(approximates() ? "sqrt.approx" : "sqrt.rn", typed(dtype));
      case Op::exp2_estimate: return plain("ex2.approx.ftz", typed(dtype));
      case Op::log2_estimate: return plain("lg2.approx.ftz", typed(dtype));
      case Op::fused_multiply_add: return plain("fma.rn", typed(dtype));
      case Op::bit_and: return plain("and", untyped(dtype));
      case Op::bit_or: return plain("or", untyped(dtype));
      case Op::bit_xor: return plain("xor", untyped(dtype));
      case Op::bit_not: return wrapping("not", untyped(dtype));
      case Op::shift_left: return wrapping("shl", untyped(dtype));
      case Op::shift_right: return plain("shr", typed(dtype));
      case Op::popcount: return count_bits("popc", dtype);
      case Op::leading_zeros: return count_bits("clz", dtype);
      case Op::equal: return compare("eq");
      case Op::not_equal: return compare(is_float(operand_dtype(0)) ? "neu" : "ne");
      case Op::less: return compare("lt");
      case Op::less_equal: return compare("le");
      case Op::select: return select(dtype);
      case Op::convert: return convert(dtype, operand_dtype(0));
      case Op::bitcast:
        if (is_narrow(dtype) && is_signed(dtype) != is_signed(operand_dtype(0))) {
          return narrow_from(operand(0));
        }
        return plain("mov", untyped(dtype));
      case Op::slice: return slice(instruction);
      case Op::join: return join(dtype);
      default: internal_error("an instruction has no PTX");
    }
    // clang-format on
  }

 private:
  /// Sets the result to the low bits of `source`, extended as its dtype asks.
  void narrow_from(const std::string& source) {
    const DType dtype = instruction().dtype;
    if (is_signed(dtype)) {
      line("cvt.s32.s{} {}, {}", bits_of(dtype), result(), source);
    } else {
      line("and.b32 {}, {}, {}", result(), source, (1 << bits_of(dtype)) - 1);
    }
  }

  /// An instruction whose result may leave a narrow integer's range.
  void wrapping(std::string_view opcode, std::string_view type) {
    plain(opcode, type);
    if (is_narrow(instruction().dtype)) narrow_from(result());
  }

  void arithmetic(std::string_view for_integers, std::string_view for_floats) {
    const DType dtype = instruction().dtype;
    wrapping(is_float(dtype) ? for_floats : for_integers, typed(dtype));
  }

  /// Without .rn, ptxas fuses a multiplication with an addition.
  [[nodiscard]] std::string fusable(std::string opcode) const {
    return program().fast_math ? std::move(opcode) : opcode + ".rn";
  }
  [[nodiscard]] bool approximates() const {
    return program().fast_math && instruction().dtype == DType::float32;
  }

  void constant(const Instruction& instruction) {
    std::uint64_t bits = instruction.immediate;
    if (is_narrow(instruction.dtype) && is_signed(instruction.dtype)) {
      const std::uint64_t sign = std::uint64_t{1} << (bits_of(instruction.dtype) - 1);
      bits = static_cast<std::uint32_t>((bits ^ sign) - sign);
    }
    line("mov.{} {}, {:#x}", untyped(instruction.dtype), result(), bits);
  }

  /// PTX's neg and abs may change a NaN's other bits.
  void sign_change(std::string_view for_integers, bool flips) {
    const DType dtype = instruction().dtype;
    if (is_float(dtype)) {
      const std::uint64_t sign = std::uint64_t{1} << (bits_of(dtype) - 1);
      line("{}.{} {}, {}, {:#x}", flips ? "xor" : "and", untyped(dtype), result(), operand(0),
           flips ? sign : sign - 1);
    } else if (is_signed(dtype) || flips) {
      wrapping(for_integers, formatted("s{}", register_bits(dtype)));
    } else {
      plain("mov", untyped(dtype));
    }
  }

  void compare(std::string_view relation) {
    plain(formatted("setp.{}", relation), typed(operand_dtype(0)));
  }

  void select(DType dtype) {
    if (dtype == DType::boolean) {
      line("@{} mov.pred {}, {}", operand(0), result(), operand(1));
      line("@!{} mov.pred {}, {}", operand(0), result(), operand(2));
    } else {
      line("selp.{} {}, {}, {}, {}", untyped(dtype), result(), operand(1), operand(2), operand(0));
    }
  }

  void convert_to_narrow_float(DType to) {
    if (to == DType::float8_e4m3fn) {
      line("cvt.rn.satfinite.e4m3x2.f32 %h, 0f00000000, {}", operand(0));
    } else {
      line("cvt.rn.{}.f32 %h, {}", to == DType::float16 ? "f16" : "bf16", operand(0));
    }
    line("cvt.u32.u16 {}, %h", result());
  }

  void convert_from_narrow_float(DType from) {
    if (from == DType::bfloat16) return line("shl.b32 {}, {}, 16", result(), operand(0));
    line("cvt.u16.u32 %h, {}", operand(0));
    if (from == DType::float8_e4m3fn) {
      line("cvt.rn.f16x2.e4m3x2 %t, %h");
      line("cvt.u16.u32 %h, %t");
    }
    line("cvt.f32.f16 {}, %h", result());
  }

  void convert_float_to_integer(DType to, DType from) {
    plain("cvt.rzi", typed(to) + "." + typed(from));
    // Only float32 to 32 bits turns NaN into 0 by itself.
    if (size_of(to) < 8 && size_of(from) < 8) return;
    line("setp.nan.{} %q, {}, {}", typed(from), operand(0), operand(0));
    line("selp.{} {}, 0, {}, %q", untyped(to), result(), result());
  }

  void convert(DType to, DType from) {
    if (from == DType::boolean) {
      return line("selp.{} {}, {}, {}, {}", typed(to), result(), is_float(to) ? "1.0" : "1",
                  is_float(to) ? "0.0" : "0", operand(0));
    }
    if (is_float(to) && is_narrow(to)) return convert_to_narrow_float(to);
    if (is_float(from) && is_narrow(from)) return convert_from_narrow_float(from);
    if (is_float(from) && !is_float(to)) return convert_float_to_integer(to, from);
    const std::string types = typed(to) + "." + typed(from);
    if (!is_float(to)) return wrapping("cvt", types);
    plain(is_float(from) && size_of(to) >= size_of(from) ? "cvt" : "cvt.rn", types);
  }

  void slice(const Instruction& instruction) {
    const int bytes = size_of(instruction.dtype);
    const auto first = static_cast<int>(instruction.immediate) * bytes;
    std::string word = operand(0);
    if (size_of(operand_dtype(0)) == 8) {
      line("mov.b64 {{{}}}, {}", first < 4 ? "%t, %u" : "%u, %t", word);
      word = "%t";
    }
    if (bytes == 4) return line("mov.b32 {}, {}", result(), word);
    // Each digit picks a byte of the word, or with 4 a zero.
    int selector = 0;
    for (int i = 0; i < 4; ++i) selector |= (i < bytes ? (first % 4) + i : 4) << (4 * i);
    line("prmt.b32 {}, {}, 0, {:#x}", result(), word, selector);
  }

  void join(DType dtype) {
    if (size_of(dtype) == 8)
      return line("mov.b64 {}, {{{}, {}}}", result(), operand(0), operand(1));
    line("prmt.b32 {}, {}, {}, {}", result(), operand(0), operand(1),
         size_of(dtype) == 2 ? "0x1140" : "0x5410");
  }

  /// PTX gives 32 bits, whatever it counts in.
  void count_bits(std::string_view opcode, DType dtype) {
    line("{}.{} %t, {}", opcode, untyped(dtype), operand(0));
    line("cvt.{}.u32 {}, %t", typed(dtype), result());
  }
};

}  // namespace

void print_value(const PtxWriter& writer) { Values(writer).print(writer.instruction()); }

}  // namespace restride::cuda
