#include "backends/vulkan/glsl.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <optional>

#include "backends/vulkan/glsl_library.hpp"
#include "backends/vulkan/glsl_memory.hpp"
#include "backends/vulkan/glsl_values.hpp"
#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace restride::vulkan {
namespace {

using lang::Id;
using lang::Instruction;
using lang::Op;

// Only those that a shader uses reach its SPIR-V.
constexpr std::string_view extensions = R"(#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shared_memory_block : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
)";

/// A zero that no compiler knows.
constexpr std::string_view hidden_zero = "(gl_NumWorkGroups.z >> 31)";

std::string name(Id id) { return formatted("r{}", id); }

/// Whether an instruction needs the device's own arithmetic on floats of this dtype.
bool computes_in(DType real, const lang::Program& program, const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::convert && program[instruction.operands[0]].dtype == real) return true;
  const bool is_arithmetic =
      op >= Op::add && op < Op::bit_and && op != Op::negate && op != Op::absolute;
  return instruction.dtype == real &&
         (is_arithmetic || op == Op::fused_multiply_add || op == Op::convert || op == Op::atomic ||
          op == Op::atomic_reduce);
}

/// A barrier makes a thread's writes to global memory visible to its group only between coherent
/// accesses, which pass by the nearest cache. This is the first instruction that may run after such
/// a write and a barrier, if any.
std::optional<Id> first_after_sharing(const lang::Program& program) {
  bool wrote = false;
  bool waits = false;
  int depth = 0;
  // An outermost loop counts as one step, as its instructions may run in any order.
  Id step = 0;
  for (Id id = 0; id < program.size(); ++id) {
    const Op op = program[id].op;
    if (depth == 0) {
      step = id;
      waits = false;
    }
    depth += static_cast<int>(op == Op::begin_loop) - static_cast<int>(op == Op::end_loop);
    wrote = wrote || ((op == Op::store || op == Op::atomic || op == Op::atomic_reduce) &&
                      program[program[id].operands[0]].dtype == DType::uint64);
    waits = waits || op == Op::barrier;
    if (wrote && waits) return step;
  }
  return std::nullopt;
}

/// Vulkan does not say which threads make a subgroup, so they are numbered by their subgroups.
std::string thread_number(const lang::Program& program, const Dialect& dialect) {
  if (!fills_subgroups(program, dialect)) return "gl_LocalInvocationID.x";
  return formatted("gl_SubgroupID * {}u + gl_SubgroupInvocationID", program.subgroup_threads);
}

class Printer {
 public:
  Printer(const lang::Program& program, const Dialect& dialect)
      : program_(&program),
        memory_(program, dialect),
        thread_(thread_number(program, dialect)),
        shares_from_(first_after_sharing(program)),
        guards_loops_(dialect.has_faulty_loops) {
    for (id_ = 0; id_ < program.size(); ++id_) print(program[id_]);
    if (guards_loops_ && text_.contains("for (")) check_loops();
  }

  [[nodiscard]] const std::string& body() const { return text_; }
  [[nodiscard]] std::string declarations() const { return memory_.declarations(); }

 private:
  [[nodiscard]] const Instruction& at(Id id) const { return (*program_)[id]; }
  [[nodiscard]] DType operand_dtype(std::size_t i) const { return at(at(id_).operands[i]).dtype; }
  [[nodiscard]] MemoryPrinter::Address address() const {
    const Op op = at(id_).op;
    return {.name = operands_[0],
            .is_shared = operand_dtype(0) == DType::uint32,
            .is_coherent =
                shares_from_ && (op == Op::store || (op == Op::load && id_ >= *shares_from_))};
  }

  template <class... Args>
  void line(std::format_string<Args...> format, Args&&... args) {
    text_.append(2 * depth_ + 2, ' ');
    append(text_, format, std::forward<Args>(args)...);
    text_ += '\n';
  }
  void define(std::string_view value) {
    line("{} {} = {};", register_type(at(id_).dtype), name(id_), value);
  }

  /// A register made of one or two 32-bit pieces, from piece number `first` on.
  void define_from(int first, const auto& piece) {
    define(size_of(at(id_).dtype) < 8
               ? piece(first)
               : formatted("packUint2x32(uvec2({}, {}))", piece(first), piece(first + 1)));
  }

  void constant(const Instruction& instruction) {
    if (instruction.dtype == DType::boolean)
      return define(instruction.immediate != 0 ? "true" : "false");
    define(
        formatted("{:#x}u{}", instruction.immediate, size_of(instruction.dtype) == 8 ? "l" : ""));
  }

  void word_of(Id load, int word) {
    define_from(word * size_of(at(load).dtype) / 4, [&](int piece) {
      return formatted("w{}.{}", load, std::string_view("xyzw").at(piece));
    });
  }

  void load(const Instruction& instruction) {
    const int bytes = size_of(instruction.dtype) * static_cast<int>(instruction.immediate);
    line("{} w{} = {};", MemoryPrinter::piece_type(bytes), id_, memory_.load(address(), bytes));
    word_of(id_, 0);
  }

  void store(DType dtype) {
    std::vector<std::string> pieces;
    for (const std::string& word : std::span(operands_).subspan(1)) {
      if (size_of(dtype) < 8) {
        pieces.push_back(word);
        continue;
      }
      for (const char half : {'x', 'y'})
        pieces.push_back(formatted("unpackUint2x32({}).{}", word, half));
    }
    const int bytes = size_of(dtype) * static_cast<int>(operands_.size() - 1);
    line("{}", memory_.store(address(), bytes, pieces));
  }

  void atomic(const Instruction& instruction) {
    line("{}", memory_.atomic(static_cast<AtomicOp>(instruction.immediate), instruction.dtype,
                              address(), std::span(operands_).subspan(1), name(id_)));
  }

  void barrier() {
    line(
        "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, "
        "gl_StorageSemanticsShared | gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);");
  }

  /// Once a thread's allowance is spent, every loop ends after one turn. The compiler cannot know
  /// that this one should take eight.
  void check_loops() {
    line("u32 turns = 0u;");
    line("for (;;) if (++turns >= 8u + {}) break;", hidden_zero);
    line("if (turns < 8u) {}",
         memory_.store({"LOOP_ALARM", false}, 4, std::array{std::string("1u")}));
  }

  void print_control(Op op) {
    if (lang::closes_block(op)) --depth_;
    // clang-format off
    switch (op) {
      case Op::begin_if: line("if ({}) {{", operands_[0]); break;
      case Op::begin_else: line("}} else {{"); break;
      case Op::begin_loop: line("for (;;) {{"); break;
      case Op::break_if: line("if ({}) break;", operands_[0]); break;
      case Op::end_if:
      case Op::end_loop: line("}}"); break;
      default: internal_error("an instruction has no GLSL");
    }
    // clang-format on
    if (lang::opens_block(op)) ++depth_;
    // With a second way out, what a thread takes from a loop is saved when it leaves. It is
    // also the way out for the idle lanes of a part subgroup, which would go on forever.
    if (op == Op::begin_loop && guards_loops_) {
      line("if (gl_LocalInvocationID.x >= {}u + {}) break;", program_->group_threads, hidden_zero);
    }
  }

  void print(const Instruction& instruction) {
    const auto immediate = static_cast<int>(instruction.immediate);
    operands_.clear();
    for (const Id id : instruction.operands) operands_.push_back(name(id));
    // clang-format off
    switch (instruction.op) {
      case Op::constant: return constant(instruction);
      case Op::argument:
        return define_from(immediate / 4,
                           [](int i) { return formatted("arguments[{}][{}]", i / 4, i % 4); });
      case Op::position:
        return define(immediate == 0 ? thread_ : formatted("gl_WorkGroupID[{}]", immediate - 1));
      case Op::load: return load(instruction);
      case Op::word: return word_of(instruction.operands[0], immediate);
      case Op::store: return store(instruction.dtype);
      case Op::atomic:
      case Op::atomic_reduce: return atomic(instruction);
      case Op::shuffle:
        return define(formatted("subgroupShuffle({}, {} % {}u)", operands_[0], operands_[1],
                                  program_->subgroup_threads));
      case Op::ballot:
        line("uvec4 w{} = subgroupBallot({});", id_, operands_[0]);
        return word_of(id_, 0);
      case Op::prefetch: return;
      case Op::barrier: return barrier();
      case Op::variable:
      case Op::read: return define(operands_[0]);
      case Op::assign: return line("{} = {};", operands_[0], operands_[1]);
      default:
        if (!lang::is_pure(instruction.op)) return print_control(instruction.op);
        return define(expression(instruction, operand_dtype(0), operands_));
    }
    // clang-format on
  }

  const lang::Program* program_;
  MemoryPrinter memory_;
  std::string thread_;
  std::optional<Id> shares_from_;
  bool guards_loops_;
  std::string text_;
  Id id_ = 0;
  std::vector<std::string> operands_;
  std::size_t depth_ = 0;
};

/// Asks for all that the device will promise of the floats that `code` names.
std::string float_modes(std::string_view code, const Dialect& dialect) {
  std::string text;
  for (std::size_t i = 0; i < dialect.floats.size(); ++i) {
    const unsigned bits = 16U << i;
    const auto names = [&](std::string_view word) {
      return code.contains(formatted("{}{}(", word, bits));
    };
    if (!names("real") && !names("bits") && !names("widen") && !names("narrow")) continue;
    // The numbers are SPIR-V's: a capability, and its execution mode.
    const auto ask = [&](bool offered, int capability, int mode, std::string_view what) {
      if (!offered) return;
      text += formatted("spirv_execution_mode(capabilities = [{}], {}, {});  // {}\n", capability,
                        mode, bits, what);
    };
    ask(dialect.floats.at(i).keeps_subnormals, 4464, 4459, "DenormPreserve");
    ask(dialect.floats.at(i).keeps_specials, 4466, 4461, "SignedZeroInfNanPreserve");
    ask(dialect.floats.at(i).rounds_to_even, 4467, 4462, "RoundingModeRTE");
  }
  return text;
}

std::string argument_block(const lang::Program& program, const Dialect& dialect) {
  if (program.argument_bytes == 0) return {};
  return formatted("layout({}) uniform Arguments {{ uvec4 arguments[{}]; }};\n",
                   program.argument_bytes <= dialect.push_bytes ? "push_constant" : "binding = 0",
                   ceil_div(program.argument_bytes, 16));
}

}  // namespace

bool uses_subgroups(const lang::Program& program) {
  return std::ranges::any_of(program.instructions, [](const Instruction& instruction) {
    return instruction.op == Op::shuffle || instruction.op == Op::ballot;
  });
}

bool fills_subgroups(const lang::Program& program, const Dialect& dialect) {
  return dialect.fills_subgroups && uses_subgroups(program) &&
         program.group_threads % program.subgroup_threads == 0;
}

std::string print_glsl(const lang::Program& program, const Dialect& dialect) {
  for (const Instruction& instruction : program.instructions) {
    if (dialect.has_float64 || !computes_in(DType::float64, program, instruction)) continue;
    refuse(ErrorKind::dtype, program.name,
           "this device has no float64, so it cannot {} it; float64 and complex128 can only be "
           "moved and compared there",
           instruction.op == Op::convert ? "cast to or from" : "do arithmetic in");
  }
  const Printer printer(program, dialect);
  const bool reconverges = dialect.reconverges && uses_subgroups(program);
  const std::string code = formatted(
      "{}void main() {}{{\n{}}}\n", glsl_functions_for(printer.body(), dialect, program.fast_math),
      reconverges ? "[[subgroup_uniform_control_flow]] " : "", printer.body());
  return formatted("#version 460\n{}{}{}{}layout(local_size_x = {}) in;\n{}{}{}", extensions,
                   reconverges ? "#extension GL_EXT_subgroup_uniform_control_flow : require\n" : "",
                   glsl_vocabulary(), float_modes(code, dialect), program.group_threads,
                   argument_block(program, dialect), printer.declarations(), code);
}

}  // namespace restride::vulkan
