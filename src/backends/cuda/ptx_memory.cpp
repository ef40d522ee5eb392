// The PTX of instructions that touch memory.

#include <array>
#include <utility>
#include <vector>

#include "backends/cuda/ptx_writer.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride::cuda {
namespace {

using lang::Instruction;
using lang::Op;

class Accesses : PtxWriter {
 public:
  explicit Accesses(const PtxWriter& writer) : PtxWriter(writer) {}

  void print(const Instruction& instruction) {
    // clang-format off
    switch (instruction.op) {
      case Op::load: return load(instruction);
      case Op::word: return word(instruction);
      case Op::store: return store(instruction);
      case Op::stage: return stage(instruction);
      case Op::prefetch: return line("prefetch.global.L2 [{}]", operand(0));
      case Op::atomic:
      case Op::atomic_reduce: return atomic(instruction);
      default: internal_error("an instruction has no PTX");
    }
    // clang-format on
  }

 private:
  /// The state space, and the address within it, of operand 0.
  std::pair<std::string_view, std::string> address() {
    if (operand_dtype(0) == DType::uint64) return {"global", operand(0)};
    line("add.u32 %t, %shared, {}", operand(0));
    return {"shared", "%t"};
  }

  /// ".v4.u32", and "{a, b, c, d}".
  static std::pair<std::string, std::string> words(DType dtype,
                                                   const std::vector<std::string>& registers) {
    if (registers.size() == 1) return {formatted(".u{}", bits_of(dtype)), registers[0]};
    return {formatted(".v{}.u{}", registers.size(), bits_of(dtype)),
            formatted("{{{}}}", join(registers))};
  }

  /// Where a load or an atomic puts its words.
  [[nodiscard]] std::vector<std::string> results(const Instruction& instruction) const {
    std::vector<std::string> registers{result()};
    while (std::ssize(registers) < words_of(instruction)) {
      registers.push_back(formatted("%w{}_{}", bits_of(instruction.dtype), registers.size()));
    }
    return registers;
  }

  void load(const Instruction& instruction) {
    const auto [space, where] = address();
    const auto [type, list] = words(instruction.dtype, results(instruction));
    const bool streams = instruction.hint == lang::CacheHint::read_once && space == "global";
    line("ld.{}{}{} {}, [{}]", space, streams ? ".cs" : "", type, list, where);
  }

  void word(const Instruction& instruction) {
    const DType dtype = instruction.dtype;
    if (instruction.immediate == 0) return plain("mov", untyped(dtype));
    line("mov.{} {}, %w{}_{}", untyped(dtype), result(), bits_of(dtype), instruction.immediate);
  }

  void stage(const Instruction& instruction) {
    line("cp.async.cg.shared.global{} [{}], [{}], 16",
         instruction.hint == lang::CacheHint::reads_on ? ".L2::128B" : "", address().second,
         operand(1));
  }

  void store(const Instruction& instruction) {
    std::vector<std::string> registers;
    for (std::size_t i = 1; i < instruction.operands.size(); ++i) registers.push_back(operand(i));
    const auto [space, where] = address();
    const auto [type, list] = words(instruction.dtype, registers);
    line("st.{}{} [{}], {}", space, type, where, list);
  }

  /// Operand i as an atomic takes it: 16 bits must be in a register of their own width.
  std::string atomic_operand(std::size_t i) {
    if (size_of(operand_dtype(i)) != 2) return operand(i);
    line("cvt.u16.u32 %h16_{}, {}", i, operand(i));
    return formatted("%h16_{}", i);
  }

  void atomic(const Instruction& instruction) {
    constexpr std::array opcodes{"",      "",      "exch.b", "cas.b", "add.u",
                                 "min.u", "max.u", "and.b",  "or.b",  "xor.b"};
    const auto op = static_cast<AtomicOp>(instruction.immediate);
    const DType dtype = instruction.dtype;
    const auto [space, where] = address();
    const std::string order = formatted("relaxed.{}.{}", space == "global" ? "gpu" : "cta", space);
    if (op == AtomicOp::load)
      return line("ld.{}.u{} {}, [{}]", order, bits_of(dtype), result(), where);
    if (op == AtomicOp::store)
      return line("st.{}.u{} [{}], {}", order, bits_of(dtype), where, operand(1));

    std::string opcode = opcodes.at(instruction.immediate);
    if (is_signed(dtype)) opcode.back() = 's';
    if (is_float(dtype)) opcode = is_narrow(dtype) ? "add.noftz." : "add.";
    if (is_float(dtype)) opcode += dtype == DType::bfloat16 ? "bf" : "f";
    std::vector<std::string> values;
    for (std::size_t i = 1; i < instruction.operands.size(); ++i)
      values.push_back(atomic_operand(i));
    const std::string list = join(values);
    const int cells = words_of(instruction);
    const std::string type =
        cells == 1 ? formatted("{}{}", opcode, bits_of(dtype)) : formatted("add.v{}.f32", cells);
    const std::string sources = cells == 1 ? list : "{" + list + "}";
    if (instruction.op == Op::atomic_reduce)
      return line("red.{}.{} [{}], {}", order, type, where, sources);
    const std::string old = is_narrow(dtype) ? "%h" : words(dtype, results(instruction)).second;
    line("atom.{}.{} {}, [{}], {}", order, type, old, where, sources);
    if (is_narrow(dtype)) line("cvt.u32.u16 {}, %h", result());
  }
};

}  // namespace

void print_access(const PtxWriter& writer) { Accesses(writer).print(writer.instruction()); }

}  // namespace restride::cuda
