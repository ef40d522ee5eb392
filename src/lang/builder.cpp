#include "lang/builder.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/text.hpp"
#include "lang/lanes.hpp"
#include "lang/passes.hpp"
#include "lang/scopes.hpp"
#include "lang/semantics.hpp"

namespace restride::lang {
namespace {

struct InstructionHash {
  std::size_t operator()(const Instruction& instruction) const {
    std::uint64_t hash = instruction.immediate;
    const auto mix = [&](auto item) {
      hash = (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(item)) * 0x9e3779b97f4a7c15U;
    };
    mix(instruction.op);
    mix(instruction.dtype);
    for (const Id operand : instruction.operands) mix(operand);
    return hash;
  }
};

Id register_of_condition(const Value& condition) {
  require(condition.dtype() == DType::boolean && condition.lanes() == 1, ErrorKind::dtype,
          "a condition is one bool, not {} x {}", condition.lanes(), name_of(condition.dtype()));
  return condition.registers()[0];
}

/// One instruction on each register.
Value on_registers(Op op, const Value& a) {
  std::vector<Id> registers = a.registers();
  for (Id& id : registers) id = a.builder().emit(op, part_of(a.dtype()), {id});
  return {a.builder(), a.dtype(), std::move(registers)};
}

}  // namespace

std::optional<bool> known_truth(const Value& condition) {
  const Instruction& instruction = condition.builder().program()[register_of_condition(condition)];
  if (instruction.op != Op::constant) return std::nullopt;
  return instruction.immediate != 0;
}

Variable::Variable(Use initial) : storage_(on_registers(Op::variable, *initial)) {}

Value Variable::get(SourceLine line) const {
  note_line(line);
  return on_registers(Op::read, storage_);
}

void Variable::set(Operand operand) const {
  const Value value = operand.resolve(storage_.builder(), storage_.dtype());
  require(value.dtype() == storage_.dtype(), ErrorKind::dtype, "the variable holds {}, not {}",
          name_of(storage_.dtype()), name_of(value.dtype()));
  const Value spread = value.spread(storage_.lanes());
  for (std::size_t i = 0; i < spread.registers().size(); ++i) {
    storage_.builder().emit(Op::assign, part_of(value.dtype()),
                            {storage_.registers()[i], spread.registers()[i]});
  }
}

struct Builder::State {
  State(Builder& builder, Capabilities device)
      : tracing(builder), capabilities(std::move(device)) {}

  Tracing tracing;
  Capabilities capabilities;
  Program program;
  Scopes scopes;
  /// The latest register for each pure instruction. It may have gone out of scope.
  std::unordered_map<Instruction, Id, InstructionHash> known;

  Id append(Instruction instruction) {
    scopes.append(instruction.op, /*hoisted=*/instruction.op <= Op::position);
    program.instructions.push_back(std::move(instruction));
    program.lines.push_back(current_line());
    return program.size() - 1;
  }
};

Builder::Builder(std::string name, const Capabilities& capabilities, int group_threads)
    : state_(std::make_unique<State>(*this, capabilities)) {
  state_->program = {.name = std::move(name),
                     .group_threads = group_threads,
                     .subgroup_threads = capabilities.subgroup_threads};
}

Builder::~Builder() = default;

const Capabilities& Builder::capabilities() const { return state_->capabilities; }
int Builder::group_threads() const { return state_->program.group_threads; }
std::uint64_t Builder::serial() const { return state_->tracing.serial(); }
void Builder::allow_fast_math() { state_->program.fast_math = true; }
const Program& Builder::program() const { return state_->program; }

Value Builder::constant(DType dtype, std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  if (is_integer(dtype) || number == 0) return constant_bits(dtype, {bits, 0});
  return cast(constant_bits(DType::int64, {bits, 0}), dtype);
}

Value Builder::constant_bits(DType dtype, ElementBits bits) {
  const DType part = part_of(dtype);
  const auto constant_of = [&](std::uint64_t word) {
    return emit(Op::constant, part, {}, word & all_ones(part));
  };
  if (dtype == DType::boolean) bits[0] = (bits[0] & all_ones(1)) != 0 ? 1 : 0;
  if (!is_complex(dtype)) return {*this, dtype, {constant_of(bits[0])}};
  const std::uint64_t imaginary = dtype == DType::complex64 ? bits[0] >> 32U : bits[1];
  return {*this, dtype, {constant_of(bits[0]), constant_of(imaginary)}};
}

Value Builder::argument(DType dtype) {
  require(dtype != DType::boolean, "an argument cannot be bool");
  if (is_complex(dtype)) {
    const Value real = argument(part_of(dtype));
    return complex_of(real, argument(part_of(dtype)));
  }
  if (size_of(dtype) < 4) return bitcast(argument(DType::uint32), dtype).lane(0);
  int& bytes = state_->program.argument_bytes;
  const std::int64_t offset = round_up(bytes, size_of(dtype));
  bytes = static_cast<int>(offset) + size_of(dtype);
  return {*this, dtype, {emit(Op::argument, dtype, {}, static_cast<std::uint64_t>(offset))}};
}

Value Builder::position(Position which) {
  return {*this,
          DType::uint32,
          {emit(Op::position, DType::uint32, {}, static_cast<std::uint64_t>(which))}};
}

void Builder::barrier() { emit(Op::barrier, DType::boolean, {}); }

void Builder::when(const Value& condition, const Body& then) { when(condition, then, {}); }

void Builder::when(const Value& condition, const Body& then, const Body& otherwise) {
  if (const std::optional<bool> truth = known_truth(condition)) {
    if (const Body& taken = *truth ? then : otherwise) taken();
    return;
  }
  emit(Op::begin_if, DType::boolean, {register_of_condition(condition)});
  then();
  if (otherwise) {
    emit(Op::begin_else, DType::boolean, {});
    otherwise();
  }
  emit(Op::end_if, DType::boolean, {});
}

void Builder::loop(const Body& body) {
  emit(Op::begin_loop, DType::boolean, {});
  body();
  emit(Op::end_loop, DType::boolean, {});
}

bool Builder::is_in_loop() const {
  return std::ranges::any_of(state_->scopes.open(), [&](Id block) {
    return block != Scopes::root && program()[block].op == Op::begin_loop;
  });
}

void Builder::break_if(const Value& condition) {
  require(is_in_loop(), "break_if is outside any loop");
  if (known_truth(condition) == false) return;
  emit(Op::break_if, DType::boolean, {register_of_condition(condition)});
}

void Builder::for_range(const Value& first, Operand end, Operand step,
                        const std::function<void(const Value&)>& body) {
  if (known_truth(first < end) == false) return;
  const Variable counter(first);
  loop([&] {
    const Value i = counter.get();
    break_if(i >= end);
    body(i);
    counter.set(i + step);
  });
}

Id Builder::emit(Op op, DType dtype, std::vector<Id> operands, std::uint64_t immediate,
                 CacheHint hint) {
  Instruction instruction{op, dtype, std::move(operands), immediate, hint};
  for (const Id operand : instruction.operands) {
    if (state_->scopes.is_visible(operand)) continue;
    const int made = program().line_of(operand).line;
    throw_mistake(ErrorKind::value,
                  formatted("a value{} is used outside its block; carry it out in a Variable",
                            made == 0 ? "" : formatted(" from line {}", made)));
  }
  require(!closes_block(op) || state_->scopes.open().back() != Scopes::root, "no block is open");
  if (!is_pure(op)) return state_->append(std::move(instruction));

  if (const std::optional<Id> simpler = simplify(*this, instruction)) return *simpler;
  const auto [entry, is_new] = state_->known.try_emplace(instruction, 0);
  if (is_new || !state_->scopes.is_visible(entry->second)) {
    entry->second = state_->append(std::move(instruction));
  }
  return entry->second;
}

Program Builder::finish() {
  Program finished = without_dead_code(program());
  verify(finished);
  return finished;
}

}  // namespace restride::lang
