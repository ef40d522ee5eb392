#include "backends/cpu/executor/block_function.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "backends/cpu/executor/fuse.hpp"
#include "backends/cpu/executor/loops.hpp"
#include "backends/cpu/executor/tuning.hpp"
#include "backends/cpu/workspace.hpp"
#include "core/fail.hpp"
#include "lang/lanes.hpp"

namespace restride::cpu {
namespace {

using lang::Id;
using lang::Op;

constexpr std::uint16_t output_base = 2;
constexpr std::uint16_t first_input_base = 3;
using Bases = std::array<std::byte*, first_input_base + BlockFunction::max_inputs>;

/// Functions that need more than this take their scratch memory from the thread's workspace.
constexpr std::size_t stack_scratch_bytes = 24 << 10;

/// The function as a kernel that loads part p of input i from address 2i + p, and ends with one
/// store for each part of the result.
lang::Program trace(std::span<const BlockInput> inputs, const BlockFunction::Body& body,
                    DType& result_dtype) {
  lang::Builder builder("block function", {.native_conversions = executor_conversions}, 1);
  const auto address = [&](std::size_t number) {
    return builder.constant(DType::uint32, static_cast<std::int64_t>(number));
  };
  std::vector<lang::Value> values;
  for (const BlockInput& input : inputs) {
    const auto part = [&](std::size_t which) {
      return builder.load(address((2 * values.size()) + which), part_of(input.dtype));
    };
    values.push_back(is_complex(input.dtype) ? lang::complex_of(part(0), part(1)) : part(0));
  }
  const lang::Value result = body(builder, values);
  ensure(result.lanes() == 1, "a block function gives one lane");
  result_dtype = result.dtype();
  const lang::Parts parts = lang::parts_of(result);
  builder.store(address(0), parts.real);
  if (is_complex(result_dtype)) builder.store(address(1), parts.imaginary);
  return builder.finish();
}

std::vector<std::size_t> find_used_inputs(const lang::Program& program) {
  std::vector<std::size_t> used;
  for (const lang::Instruction& instruction : program.instructions) {
    if (instruction.op != Op::load) continue;
    const std::size_t input = program[instruction.operands[0]].immediate / 2;
    if (!std::ranges::contains(used, input)) used.push_back(input);
  }
  return used;
}

/// Nothing, if loops can read the input where it lies.
std::optional<Task> read_input(Scheduler& scheduler, Id id, std::uint64_t address,
                               std::span<const BlockInput> inputs) {
  const BlockInput& input = inputs[address / 2];
  const bool imaginary = address % 2 != 0;
  const int bytes = alignment_of(input.dtype);
  const auto base = static_cast<std::uint16_t>(first_input_base + (address / 2));
  if (input.uniform) {
    scheduler.set_uniform(id);
    const Place element{imaginary ? static_cast<std::uint32_t>(bytes) : 0, base};
    return Task{broadcast_loop(bytes), id, {scheduler.add_fixed(element)}};
  }
  const Id array = scheduler.add_fixed({0, base, Place::Kind::array});
  if (is_complex(input.dtype)) return Task{part_loop(bytes, imaginary), id, {array}};
  scheduler.share(id, array);
  return std::nullopt;
}

/// The last task writes the output.
std::vector<Task> make_tasks(const lang::Program& program, std::span<const BlockInput> inputs,
                             Scheduler& scheduler) {
  std::vector<Task> tasks;
  std::vector<Id> results;
  for (Id id = 0; id < program.size(); ++id) {
    const lang::Instruction& instruction = program[id];
    if (scheduler.needs_no_step(id)) continue;
    if (instruction.op == Op::load) {
      const std::uint64_t address = program[instruction.operands[0]].immediate;
      if (auto task = read_input(scheduler, id, address, inputs)) tasks.push_back(std::move(*task));
    } else if (instruction.op == Op::store) {
      results.push_back(scheduler.holder(instruction.operands[1]));
    } else {
      ensure(is_pure(instruction.op) && instruction.op > Op::position,
             "a block function only computes");
      tasks.push_back(scheduler.task_for(id));
    }
  }
  const int bytes = size_of(program.instructions.back().dtype);
  const Id output = scheduler.add_fixed({0, output_base, Place::Kind::array});
  const bool computed = !tasks.empty() && !scheduler.is_uniform(results[0]);
  if (results.size() == 2 || !computed) {
    tasks.push_back({results.size() == 2 ? pair_loop(bytes) : copy_loop(bytes), output, results});
  }
  fuse(program, scheduler, tasks);
  tasks.back().result = output;
  return tasks;
}

}  // namespace

struct BlockFunction::Plan {
  /// An operand that is not uniform.
  struct Array {
    std::size_t base;
    std::int64_t element_bytes;
    /// A chunk of scratch memory that stands in for it when fewer elements are left.
    std::size_t spare_offset_bytes;
  };

  Schedule schedule;
  std::span<const Step> once;
  std::span<const Step> each_block;
  /// The positions of the inputs that the function reads.
  std::vector<std::size_t> used_inputs;
  std::vector<Array> arrays;
  Array output{};
  std::int64_t block_lanes = 0;
  std::int64_t prefetch_lanes = 0;
  StreamCopy copy_streaming = stream_copy();

  Array add_array(std::size_t base, DType dtype) {
    const Array array{base, size_of(dtype), schedule.scratch_bytes};
    schedule.scratch_bytes += static_cast<std::size_t>(chunk_lanes * size_of(dtype));
    return array;
  }

  /// At least a chunk.
  void run_blocks(Frame& frame, std::int64_t first, std::int64_t end) const {
    while (first < end) {
      frame.first = std::min(first, end - chunk_lanes);
      frame.lanes = std::min(block_lanes, end - frame.first);
      for (const Step& step : each_block) step.loop(step, frame);
      first += frame.lanes;
    }
  }

  /// Less than a chunk, by way of the spare chunks.
  [[gnu::noinline]] void run_few(const Bases& bases, std::int64_t first, std::int64_t end,
                                 bool stream) const {
    if (first == end) return;
    Bases spare;  // NOLINT(*-member-init): only the bases that are set get read.
    spare[scratch_base] = bases[scratch_base];
    spare[constants_base] = bases[constants_base];
    const auto length = [&](const Array& array) {
      return static_cast<std::size_t>((end - first) * array.element_bytes);
    };
    const auto start = [&](const Array& array) {
      return bases[array.base] + (first * array.element_bytes);
    };
    for (const Array& array : arrays) {
      spare[array.base] = bases[scratch_base] + array.spare_offset_bytes;
      std::memcpy(spare[array.base], start(array), length(array));
    }
    spare[output_base] = bases[scratch_base] + output.spare_offset_bytes;
    Frame frame{.bases = spare.data()};
    run_blocks(frame, 0, chunk_lanes);
    if (stream) return copy_streaming(start(output), spare[output_base], length(output));
    std::memcpy(start(output), spare[output_base], length(output));
  }

  void run(const Bases& bases, std::int64_t count, BlockOptions options) const {
    Frame frame{.bases = bases.data()};
    for (const Step& step : once) step.loop(step, frame);
    if (count < chunk_lanes) return run_few(bases, 0, count, options.stream);

    frame.prefetch_lanes = options.prefetch ? prefetch_lanes : 0;
    std::int64_t first = 0;
    if (options.stream) {
      const std::int64_t head_bytes = floor_mod(-address_of(bases[output_base]), line_bytes);
      frame.stream = head_bytes % output.element_bytes == 0;
      if (frame.stream) first = head_bytes / output.element_bytes;
      run_few(bases, 0, first, false);
    }
    const auto is_output = [&](const Array& in) { return bases[in.base] == bases[output_base]; };
    const std::int64_t ragged = (count - first) % chunk_lanes;
    // Otherwise the last chunk can overlap the one before.
    const bool splits = ragged != 0 && (frame.stream || std::ranges::any_of(arrays, is_output));
    run_blocks(frame, first, splits ? count - ragged : count);
    if (splits) run_few(bases, count - ragged, count, frame.stream);
  }
};

BlockFunction::BlockFunction(std::span<const BlockInput> inputs, const Body& body) {
  ensure(inputs.size() <= max_inputs, "a block function has too many inputs");
  DType result_dtype{};
  const lang::Program program = trace(inputs, body, result_dtype);
  Scheduler scheduler(program);
  std::vector<Task> tasks = make_tasks(program, inputs, scheduler);
  const auto varying = std::ranges::stable_partition(
      tasks, [&](const Task& task) { return task.result && scheduler.is_uniform(*task.result); });
  const std::size_t once = tasks.size() - varying.size();
  const auto schedule_for = [&](std::int64_t lanes) {
    return scheduler.schedule(tasks, {{once, tasks.size() - 1}}, lanes);
  };

  auto plan = std::make_unique<Plan>();
  int widest_value_bytes = 1;
  for (const Task& task : varying) {
    if (!task.result || *task.result >= program.size()) continue;
    widest_value_bytes = std::max(widest_value_bytes, size_of(program[*task.result].dtype));
  }
  std::int64_t lanes = tuning::max_block_lanes * std::max(1, 4 / widest_value_bytes);
  plan->schedule = schedule_for(lanes);
  while (lanes > chunk_lanes &&
         std::cmp_greater(plan->schedule.scratch_bytes, tuning::block_bytes)) {
    lanes /= 2;
    plan->schedule = schedule_for(lanes);
  }
  plan->block_lanes = varying.size() == 1 ? std::numeric_limits<std::int64_t>::max() : lanes;
  plan->once = std::span(plan->schedule.steps).first(once);
  plan->each_block = std::span(plan->schedule.steps).subspan(once);
  plan->used_inputs = find_used_inputs(program);
  plan->output = plan->add_array(output_base, result_dtype);
  int widest_bytes = 1;
  for (const std::size_t i : plan->used_inputs) {
    if (inputs[i].uniform) continue;
    plan->arrays.push_back(plan->add_array(first_input_base + i, inputs[i].dtype));
    widest_bytes = std::max(widest_bytes, size_of(inputs[i].dtype));
  }
  plan->prefetch_lanes = tuning::prefetch_bytes / widest_bytes;
  plan_ = std::move(plan);
}

BlockFunction::BlockFunction(BlockFunction&&) noexcept = default;
BlockFunction& BlockFunction::operator=(BlockFunction&&) noexcept = default;
BlockFunction::~BlockFunction() = default;

void BlockFunction::operator()(std::byte* out, const std::byte* const* inputs, std::int64_t count,
                               BlockOptions options) const {
  if (count <= 0) return;
  // NOLINTBEGIN(*-member-init, *-const-cast): both are written before they are read; inputs never.
  alignas(line_bytes) std::array<std::byte, stack_scratch_bytes> stack;
  Bases bases;
  for (const std::size_t i : plan_->used_inputs) {
    bases[first_input_base + i] = const_cast<std::byte*>(inputs[i]);
  }
  // NOLINTEND(*-member-init, *-const-cast)
  bases[scratch_base] = stack.data();
  bases[constants_base] = plan_->schedule.constant_bytes();
  bases[output_base] = out;
  std::optional<Workspace> large;
  if (plan_->schedule.scratch_bytes > stack_scratch_bytes) {
    bases[scratch_base] = large.emplace(plan_->schedule.scratch_bytes).data();
  }
  plan_->run(bases, count, options);
}

}  // namespace restride::cpu
