#include "backends/cpu/executor/fuse.hpp"

#include <map>
#include <set>

#include "backends/cpu/executor/loops.hpp"
#include "lang/semantics.hpp"

namespace restride::cpu {
namespace {

using lang::Id;
using lang::Instruction;
using lang::Op;

class Fuser {
 public:
  Fuser(const lang::Program& program, const Scheduler& scheduler, const std::vector<Task>& tasks)
      : program_(program), scheduler_(scheduler) {
    for (const Task& task : tasks) {
      for (const Id operand : task.operands) ++uses_[scheduler.holder(operand)];
    }
  }

  /// Tasks come in order.
  void rewrite(Id id, Task& task) {
    const Instruction& instruction = program_[id];
    std::optional<Task> fused;
    if (instruction.op == Op::select) fused = with_condition(instruction);
    if (instruction.op >= Op::bit_and && instruction.op <= Op::bit_xor &&
        instruction.dtype == DType::boolean) {
      fused = with_tests(instruction);
    }
    if (instruction.op == Op::convert) {
      fused = is_float(instruction.dtype) ? with_arithmetic(instruction) : with_clamp(instruction);
    }
    if (instruction.op >= Op::add && instruction.op <= Op::multiply) {
      const Id a = instruction.operands[0];
      const Id b = instruction.operands[1];
      fused = with_operand(instruction, a, b);
      if (!fused && instruction.op != Op::subtract) fused = with_operand(instruction, b, a);
    }
    if (!fused) return;
    task = {fused->loop, task.result, std::move(fused->operands)};
    fused_.insert(id);
  }

 private:
  static std::optional<Task> task_with(Loop loop, std::vector<Id> operands) {
    if (loop == nullptr) return std::nullopt;
    return Task{.loop = loop, .operands = std::move(operands)};
  }

  [[nodiscard]] DType source_of(const Instruction& instruction) const {
    return program_[instruction.operands[0]].dtype;
  }

  /// The number in an int32 constant.
  [[nodiscard]] std::optional<std::int32_t> number_in(Id id) const {
    if (program_[id].op != Op::constant) return std::nullopt;
    return static_cast<std::int32_t>(program_[id].immediate);
  }

  /// Whether a bool is `op` of a byte and zero.
  [[nodiscard]] bool tests_byte(Id id, Op op) const {
    const Instruction& test = program_[id];
    return test.op == op && !scheduler_.is_uniform(id) && size_of(source_of(test)) == 1 &&
           number_in(test.operands[1]) == 0;
  }

  /// An operation on two bools, which reads the bytes that they test.
  [[nodiscard]] std::optional<Task> with_tests(const Instruction& logic) const {
    Id a = logic.operands[0];
    Id b = logic.operands[1];
    if (tests_byte(b, Op::equal)) std::swap(a, b);
    const bool negates = tests_byte(a, Op::equal);
    if (negates || tests_byte(a, Op::not_equal)) a = program_[a].operands[0];
    if (tests_byte(b, Op::not_equal)) b = program_[b].operands[0];
    return task_with(logic_loop(logic.op, negates), {a, b});
  }

  /// Comparing again costs less than reading a mask, so this ignores the condition's other uses.
  [[nodiscard]] std::optional<Task> with_condition(const Instruction& select) const {
    const Instruction& condition = program_[select.operands[0]];
    if (!is_comparison(condition.op) || scheduler_.is_uniform(select.operands[0])) return {};
    const DType dtype = source_of(condition);
    const bool inverted = condition.op == Op::not_equal;
    const Id a = condition.operands[0];
    const Id b = condition.operands[1];
    Id then = select.operands[1];
    Id otherwise = select.operands[2];
    if (size_of(dtype) == 1 && condition.op <= Op::not_equal && number_in(b) == 0) {
      if (!inverted) std::swap(then, otherwise);
      return task_with(select_loop(size_of(select.dtype)), {a, then, otherwise});
    }
    if (size_of(dtype) != size_of(select.dtype)) return {};
    if (inverted) std::swap(then, otherwise);
    return task_with(compare_select_loop(inverted ? Op::equal : condition.op, dtype),
                     {a, b, then, otherwise});
  }

  /// A float's saturating cast to 8 or 16 bits, which the IR does in four instructions.
  [[nodiscard]] std::optional<Task> with_clamp(const Instruction& narrowing) const {
    const DType dtype = narrowing.dtype;
    if (!is_integer(dtype) || size_of(dtype) >= 4 || source_of(narrowing) != DType::int32)
      return {};
    const auto lowest = is_signed(dtype) ? -static_cast<std::int32_t>(lang::sign_bit(dtype)) : 0;
    const auto highest = lowest + static_cast<std::int32_t>(lang::all_ones(dtype));
    const Instruction& upper = program_[narrowing.operands[0]];
    if (upper.op != Op::minimum || number_in(upper.operands[1]) != highest) return {};
    const Instruction& lower = program_[upper.operands[0]];
    if (lower.op != Op::maximum || number_in(lower.operands[1]) != lowest) return {};
    const Instruction& truncation = program_[lower.operands[0]];
    if (truncation.op != Op::convert || !is_float(source_of(truncation))) return {};
    return task_with(convert_loop(source_of(truncation), dtype), truncation.operands);
  }

  [[nodiscard]] bool can_absorb(Id id) {
    return !scheduler_.is_uniform(id) && uses_[id] == 1 && !fused_.contains(id);
  }

  [[nodiscard]] std::optional<Task> with_arithmetic(const Instruction& narrowing) {
    const Instruction& inner = program_[narrowing.operands[0]];
    if (inner.dtype != DType::float32 || !can_absorb(narrowing.operands[0])) return {};
    return task_with(convert_with_loop(inner.dtype, inner.op, narrowing.dtype), inner.operands);
  }

  /// `outer` on the result of `first`, and on `second`.
  [[nodiscard]] std::optional<Task> with_operand(const Instruction& outer, Id first, Id second) {
    const Instruction& inner = program_[first];
    if (!can_absorb(first)) return {};
    if (inner.op == Op::convert && outer.dtype == DType::float32) {
      return task_with(convert_with_loop(source_of(inner), outer.op, outer.dtype),
                       {inner.operands[0], second});
    }
    if (inner.operands.size() != 2) return {};
    return task_with(chain_loop(inner.op, outer.op, outer.dtype),
                     {inner.operands[0], inner.operands[1], second});
  }

  const lang::Program& program_;
  const Scheduler& scheduler_;
  std::map<Id, int> uses_;
  std::set<Id> fused_;
};

}  // namespace

void fuse(const lang::Program& program, const Scheduler& scheduler, std::vector<Task>& tasks) {
  Fuser fuser(program, scheduler, tasks);
  for (Task& task : tasks) {
    if (task.result && *task.result < program.size()) fuser.rewrite(*task.result, task);
  }
  std::set<Id> read;
  std::vector<Task> kept;
  for (auto task = tasks.rbegin(); task != tasks.rend(); ++task) {
    if (!kept.empty() && task->result && !read.contains(*task->result)) continue;
    for (const Id operand : task->operands) read.insert(scheduler.holder(operand));
    kept.push_back(std::move(*task));
  }
  tasks.assign(kept.rbegin(), kept.rend());
}

}  // namespace restride::cpu
