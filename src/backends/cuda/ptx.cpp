#include "backends/cuda/ptx.hpp"

#include <array>
#include <cctype>
#include <utility>
#include <vector>

#include "backends/cuda/ptx_writer.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride::cuda {
namespace {

using lang::Id;
using lang::Instruction;
using lang::Op;

struct Target {
  int compute_capability;
  std::string_view ptx_version;
};

/// The newest target whose instructions we print, each with the first PTX version that has them.
Target target_for(int compute_capability) {
  constexpr std::array<Target, 4> targets{{{90, "7.8"}, {89, "8.1"}, {80, "7.4"}, {70, "6.3"}}};
  for (const Target& target : targets) {
    if (compute_capability >= target.compute_capability) return target;
  }
  internal_error("no PTX target");
}

bool adds_vectors(const Instruction& instruction) {
  return (instruction.op == Op::atomic || instruction.op == Op::atomic_reduce) &&
         words_of(instruction) > 1;
}

/// Prints control flow and what threads do together, and hands on the rest.
class Body {
 public:
  explicit Body(const lang::Program& program)
      : stages_(std::ranges::count(program.instructions, Op::stage, &Instruction::op) > 0) {
    for (Id id = 0; id < program.size(); ++id) print({program, id, text_});
  }

  [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size()}; }

 private:
  void print(const PtxWriter& w) {
    switch (w.instruction().op) {
      case Op::shuffle:
        return w.line("shfl.sync.idx.b32 {}, {}, {}, 31, -1", w.result(), w.operand(0),
                      w.operand(1));
      case Op::ballot:
        return w.line("vote.sync.ballot.b32 {}, {}, -1", w.result(), w.operand(0));
      case Op::barrier:
        if (stages_) w.line("cp.async.wait_all");
        return w.line("bar.sync 0");
      case Op::variable:
      case Op::read:
        return w.plain("mov", untyped(w.instruction().dtype));
      case Op::assign:
        return w.line("mov.{} {}, {}", untyped(w.operand_dtype(0)), w.operand(0), w.operand(1));
      case Op::begin_if:
        ifs_.push_back(w.id());
        return w.line("@!{} bra $E{}", w.operand(0), w.id());
      case Op::begin_else:
        w.line("bra $E{}", w.id());
        return w.label('E', std::exchange(ifs_.back(), w.id()));
      case Op::end_if:
        w.label('E', ifs_.back());
        return ifs_.pop_back();
      case Op::begin_loop:
        loops_.push_back(w.id());
        w.label('L', w.id());
        // Kernels unroll while they are traced; more of it only slows the first call.
        return w.line(".pragma \"nounroll\"");
      case Op::break_if:
        return w.line("@{} bra $E{}", w.operand(0), loops_.back());
      case Op::end_loop:
        w.line("bra $L{}", loops_.back());
        w.label('E', loops_.back());
        return loops_.pop_back();
      default:
        return lang::is_pure(w.instruction().op) ? print_value(w) : print_access(w);
    }
  }

  std::string text_;
  bool stages_;
  /// The open blocks, each named by the instruction that began it.
  std::vector<Id> ifs_;
  std::vector<Id> loops_;
};

}  // namespace

std::string entry_name(const lang::Program& program) {
  constexpr std::size_t max_length = 100;
  std::string name = "restride_";
  for (const char c : program.name.substr(0, max_length)) {
    const auto byte = static_cast<unsigned char>(c);
    name += byte < 128 && std::isalnum(byte) != 0 ? c : '_';
  }
  return name;
}

std::string print_ptx(const lang::Program& program, int compute_capability) {
  Target target = target_for(compute_capability);
  if (std::ranges::any_of(program.instructions, adds_vectors)) target.ptx_version = "8.1";
  const std::string parameters =
      program.argument_bytes == 0
          ? ""
          : formatted(".param .align 8 .b8 arguments[{}]", program.argument_bytes);
  return formatted(
      R"(.version {0}
.target sm_{1}
.address_size 64
.extern .shared .align 128 .b8 shared_memory[];
.visible .entry {2}({3})
.reqntid {4}
{{
  .reg .pred %p<{5}>, %q;
  .reg .b16 %h, %h16_<3>;
  .reg .b32 %r<{5}>, %w32_<4>, %t, %u, %shared;
  .reg .b64 %d<{5}>, %w64_<2>;
  mov.u32 %shared, shared_memory;
{6}  ret;
}}
)",
      target.ptx_version, target.compute_capability, entry_name(program), parameters,
      program.group_threads, program.instructions.size() + 1, Body(program).text());
}

}  // namespace restride::cuda
