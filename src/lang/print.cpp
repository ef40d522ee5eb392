#include <array>
#include <string_view>

#include "core/text.hpp"
#include "lang/ir.hpp"
#include "restride/capabilities.hpp"

namespace restride::lang {
namespace {

constexpr auto op_names = std::to_array<std::string_view>({"constant",
                                                           "argument",
                                                           "position",
                                                           "add",
                                                           "subtract",
                                                           "multiply",
                                                           "multiply_high",
                                                           "divide",
                                                           "remainder",
                                                           "minimum",
                                                           "maximum",
                                                           "negate",
                                                           "absolute",
                                                           "round_even",
                                                           "square_root",
                                                           "exp2_estimate",
                                                           "log2_estimate",
                                                           "bit_and",
                                                           "bit_or",
                                                           "bit_xor",
                                                           "bit_not",
                                                           "shift_left",
                                                           "shift_right",
                                                           "popcount",
                                                           "leading_zeros",
                                                           "equal",
                                                           "not_equal",
                                                           "less",
                                                           "less_equal",
                                                           "select",
                                                           "fused_multiply_add",
                                                           "convert",
                                                           "bitcast",
                                                           "slice",
                                                           "join",
                                                           "load",
                                                           "word",
                                                           "shuffle",
                                                           "ballot",
                                                           "atomic",
                                                           "atomic_reduce",
                                                           "store",
                                                           "stage",
                                                           "prefetch",
                                                           "barrier",
                                                           "variable",
                                                           "read",
                                                           "assign",
                                                           "begin_if",
                                                           "begin_else",
                                                           "end_if",
                                                           "begin_loop",
                                                           "break_if",
                                                           "end_loop"});
static_assert(op_names.size() == static_cast<std::size_t>(Op::end_loop) + 1);

constexpr auto position_names =
    std::to_array<std::string_view>({"thread", "group_x", "group_y", "group_z"});

std::string describe_immediate(const Instruction& instruction) {
  const std::uint64_t immediate = instruction.immediate;
  switch (instruction.op) {
    case Op::constant:
      return immediate < 4096 ? formatted(" {}", immediate) : formatted(" {:#x}", immediate);
    case Op::position:
      return formatted(" {}", immediate < position_names.size() ? position_names[immediate] : "?");
    case Op::atomic:
    case Op::atomic_reduce:
      return formatted(" {}",
                       immediate < atomic_op_names.size() ? atomic_op_names[immediate] : "?");
    case Op::load:
      return formatted(" x{}", immediate);
    case Op::argument:
    case Op::slice:
    case Op::word:
      return formatted(" [{}]", immediate);
    default:
      return {};
  }
}

}  // namespace

std::string_view name_of(Op op) { return op_names[static_cast<std::size_t>(op)]; }

std::string to_string(const Instruction& instruction, Id id) {
  const bool defines = defines_register(instruction.op);
  std::string line = formatted("%{}{} {}", id, defines ? " =" : ":", name_of(instruction.op));
  if (defines || instruction.op <= Op::store) line += formatted(" {}", name_of(instruction.dtype));
  const char* separator = " ";
  for (const Id operand : instruction.operands) {
    line += formatted("{}%{}", separator, operand);
    separator = ", ";
  }
  return line + describe_immediate(instruction);
}

std::string to_string(const Program& program) {
  std::string text = formatted("kernel \"{}\": {} threads, {} argument bytes\n", program.name,
                               program.group_threads, program.argument_bytes);
  int depth = 1;
  for (Id id = 0; id < program.size(); ++id) {
    const Op op = program[id].op;
    if (closes_block(op) && depth > 1) --depth;
    text += formatted("{:{}}{}\n", "", 2 * depth, to_string(program[id], id));
    if (opens_block(op)) ++depth;
  }
  return text;
}

}  // namespace restride::lang
