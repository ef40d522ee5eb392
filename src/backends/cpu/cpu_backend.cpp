#include "backends/cpu/cpu_backend.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "backends/cpu/executor/checker.hpp"
#include "backends/cpu/executor/group.hpp"
#include "backends/cpu/executor/loops.hpp"
#include "backends/cpu/executor/tuning.hpp"
#include "backends/cpu/host_memory.hpp"
#include "backends/cpu/simd.hpp"
#include "backends/cpu/threads.hpp"
#include "core/fail.hpp"
#include "lang/arguments.hpp"
#include "lang/atomics.hpp"
#include "restride/runtime.hpp"

namespace restride::cpu {
namespace {

enum class Mode : std::uint8_t { fast, checked };

void require_within(const lang::Program& program, std::string_view what, std::int64_t count,
                    std::int64_t least, std::int64_t most) {
  if (count >= least && count <= most) return;
  refuse(ErrorKind::device, program.name, "{} {} is outside the device's limits, {} to {}", count,
         what, least, most);
}

bool has_instruction(const Capabilities& capabilities, const lang::Program& program,
                     const lang::Instruction& instruction) {
  const auto converts = [&](DType dtype) {
    return !executor_conversions.contains(dtype) || capabilities.native_conversions.contains(dtype);
  };
  const auto& [op, dtype, operands, immediate, hint] = instruction;
  if (op == lang::Op::stage) return capabilities.has_async_copy;
  if (op == lang::Op::minimum || op == lang::Op::maximum)
    return !is_float(dtype) || !capabilities.is_gpu;
  if (op == lang::Op::convert) {
    const DType source = program[operands[0]].dtype;
    if (is_integer(source) && dtype == DType::bfloat16) return !capabilities.is_gpu;
    return converts(dtype) && converts(source);
  }
  if (op != lang::Op::atomic && op != lang::Op::atomic_reduce) return true;
  return words_of(instruction) <= capabilities.atomic_add_lanes &&
         capabilities.native_atomics_of(static_cast<AtomicOp>(immediate)).contains(dtype);
}

void require_supported(const lang::Program& program, const Capabilities& capabilities) {
  require_within(program, "threads in a group", program.group_threads, 1,
                 capabilities.max_group_threads);
  require_within(program, "bytes of arguments", program.argument_bytes, 0,
                 capabilities.max_argument_bytes);
  for (lang::Id id = 0; id < program.size(); ++id) {
    if (has_instruction(capabilities, program, program[id])) continue;
    refuse(ErrorKind::device, program.name, "the device has no instruction for {}",
           to_string(program[id], id));
  }
}

void run_fast(const KernelCode& code, const Launch& launch) {
  const std::int64_t groups = group_count(launch);
  const bool is_brief = groups < tuning::least_parallel_threads / code.lanes &&
                        std::ranges::count(code.program.instructions, lang::Op::begin_loop,
                                           &lang::Instruction::op) == 0;
  const std::int64_t grain =
      is_brief ? groups : ceil_div(groups, tuning::tasks_per_core * num_threads());
  // Threads that are out of memory take turns with this one, so that no launch stops halfway.
  Group reserve(code, launch);
  std::mutex reserve_in_use;
  parallel_for(groups, grain, [&](std::int64_t begin, std::int64_t end) {
    std::unique_lock turn(reserve_in_use, std::defer_lock);
    std::optional<Group> own;
    try {
      if (begin != 0) own.emplace(code, launch);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the reserve serves.
    }
    if (!own) turn.lock();
    Group& group = own ? *own : reserve;
    for (std::int64_t number = begin; number < end; ++number) group.run(number);
  });
}

class HostKernel final : public Executable {
 public:
  HostKernel(const lang::Program& program, Capabilities capabilities, Mode mode)
      : code_(program, std::move(capabilities)), mode_(mode) {}

  void launch(const Launch& launch, Stream /*stream*/) const override {
    const lang::Program& program = code_.program;
    require_within(program, "groups along x", launch.groups[0], 1, code_.capabilities.max_groups);
    require_within(program, "groups along y", launch.groups[1], 1, max_outer_groups);
    require_within(program, "groups along z", launch.groups[2], 1, max_outer_groups);
    require_within(program, "bytes of shared memory", launch.shared_bytes, 0,
                   code_.capabilities.max_shared_bytes);
    if (std::cmp_less(launch.arguments.size_bytes(), program.argument_bytes)) {
      refuse(ErrorKind::device, program.name, "takes {} bytes of arguments, not {}",
             program.argument_bytes, launch.arguments.size_bytes());
    }
    if (mode_ == Mode::checked) return run_checked(code_, launch);
    run_fast(code_, launch);
  }

 private:
  KernelCode code_;
  Mode mode_;
};

/// Work is done when its call returns, so there is never anything to wait for.
class Moment final : public Marker {
 public:
  void wait() const override {}
  void hold_back(Stream /*stream*/) const override {}
  [[nodiscard]] double seconds_since(const Marker& earlier) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const Moment&>(earlier).time_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

class HostBackend final : public Backend {
 public:
  HostBackend(Capabilities capabilities, Mode mode)
      : capabilities_(std::move(capabilities)), mode_(mode) {}

  [[nodiscard]] const Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<const Executable> compile(const lang::Program& program) override {
    verify(program);
    require_supported(program, capabilities_);
    return std::make_shared<HostKernel>(program, capabilities_, mode_);
  }

  std::byte* allocate(std::size_t bytes, Stream /*stream*/) override {
    // A GPU's kernel may load the whole of an array's last 16 bytes.
    const std::size_t padded = std::max(bytes, mode_ == Mode::checked ? bytes + 15 : 1);
    std::byte* const memory = cpu::allocate(padded);
    if (memory == nullptr) {
      refuse(ErrorKind::memory, "allocate", "the host has no room for {} bytes", bytes);
    }
    if (mode_ == Mode::checked) std::fill_n(memory, padded, poison);
    return memory;
  }

  void release(std::byte* memory, std::size_t /*bytes*/, Stream /*stream*/) noexcept override {
    deallocate(memory);
  }

  void upload(void* to, std::span<const std::byte> from, Stream /*stream*/) override {
    std::ranges::copy(from, static_cast<std::byte*>(to));
  }

  void download(std::span<std::byte> to, const void* from, Stream /*stream*/) override {
    std::copy_n(static_cast<const std::byte*>(from), to.size(), to.begin());
  }

  std::unique_ptr<Marker> mark(Stream /*stream*/) override { return std::make_unique<Moment>(); }

  void synchronize() override {}
  void synchronize(Stream /*stream*/) override {}

 private:
  Capabilities capabilities_;
  Mode mode_;
};

/// Zero where the system does not tell.
std::int64_t last_level_cache_bytes() {
#ifdef _SC_LEVEL3_CACHE_SIZE
  return std::max({sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE), 0L});
#else
  return 0;
#endif
}

}  // namespace

std::unique_ptr<Backend> open_host() {
  // The limits on groups pass a large GPU's, so that a kernel that fits one runs here too.
  Capabilities capabilities{
      .name = "CPU",
      .target = simd_target(),
      .processors = static_cast<int>(std::max(1U, std::thread::hardware_concurrency())),
      .max_group_threads = 4096,
      .subgroup_threads = 32,
      .max_groups = std::numeric_limits<std::int32_t>::max(),
      .max_shared_bytes = 256 << 10,
      .max_argument_bytes = lang::Arguments::max_words * 4,
      .cache_bytes = last_level_cache_bytes(),
      .has_async_copy = true,
      .native_conversions = executor_conversions};
  for (std::size_t op = 0; op < capabilities.native_atomics.size(); ++op) {
    for (const DTypeInfo& info : dtypes) {
      if (lang::is_atomic_word(static_cast<AtomicOp>(op), info.dtype))
        capabilities.native_atomics[op].insert(info.dtype);
    }
  }
  return std::make_unique<HostBackend>(std::move(capabilities), Mode::fast);
}

std::unique_ptr<Backend> open_simulated(const Capabilities& capabilities) {
  return std::make_unique<HostBackend>(capabilities, Mode::checked);
}

}  // namespace restride::cpu
