#include "backends/cpu/executor/checker.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "backends/cpu/executor/group.hpp"
#include "backends/cpu/executor/races.hpp"
#include "backends/cpu/executor/taint.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "lang/tracing.hpp"

namespace restride::cpu {
namespace {

using lang::Id;
using lang::Instruction;
using lang::Op;

constexpr std::int64_t stage_bytes = 16;

/// A mask for each byte of an access, set where its bits are undefined.
using Undefined = std::array<std::uint8_t, stage_bytes>;

class Checker {
 public:
  Checker(Group& group, const Launch& launch)
      : group_(group),
        program_(group.code().program),
        launch_(launch),
        stages_by_loading_(!group.code().capabilities.has_async_copy),
        taint_(group),
        readable_(launch.readable.begin(), launch.readable.end()),
        races_(launch.shared_bytes),
        undefined_(static_cast<std::size_t>(launch.shared_bytes)) {
    readable_.insert(readable_.end(), launch.writable.begin(), launch.writable.end());
    std::erase_if(readable_, [](ByteRange range) { return range.begin >= range.end; });
  }

  void begin_group() {
    races_.forget();
    std::ranges::fill(undefined_, 0xff);
  }

  void observe(Id id) {
    id_ = id;
    const Instruction& instruction = program_[id];
    if (group_.code().step(id).loop != nullptr) return taint_.propagate(id);
    switch (instruction.op) {
      case Op::argument:
      case Op::position:
        return taint_.clear(id);
      case Op::load:
        return load(instruction);
      case Op::store:
        return store(instruction);
      case Op::shuffle:
      case Op::ballot:
        return across_subgroup(instruction);
      case Op::atomic:
      case Op::atomic_reduce:
        return atomic(instruction);
      case Op::stage:
        return stage(instruction);
      case Op::prefetch:
        return prefetch(instruction.operands[0]);
      case Op::barrier:
        return barrier();
      case Op::begin_if:
      case Op::break_if:
        return require_defined(instruction.operands[0], "a branch");
      default:
        return;
    }
  }

 private:
  template <class... Args>
  [[noreturn]] void fail(int thread, std::format_string<Args...> format, Args&&... args) const {
    const auto [x, y, z] = group_.position();
    refuse(ErrorKind::device, program_.name, "{}, in thread {} of group ({}, {}, {}), in {}{}",
           formatted(format, std::forward<Args>(args)...), thread, x, y, z,
           to_string(program_[id_], id_), lang::describe(program_.line_of(id_)));
  }

  [[nodiscard]] bool is_shared(Id address) const { return group_.code().is_shared(address); }

  void require_defined(Id id, std::string_view use) const {
    const std::span<const std::uint64_t> taint = taint_.of(id);
    if (taint.empty()) return;
    for (const int thread : group_.active()) {
      if (taint[static_cast<std::size_t>(thread)] == 0) continue;
      fail(thread, "{} (%{}) depends on uninitialised shared memory, or on bytes beside an array",
           use, id);
    }
  }

  [[nodiscard]] ByteRange aligned_range(int thread, std::uint64_t address,
                                        std::int64_t bytes) const {
    if ((address & static_cast<std::uint64_t>(bytes - 1)) != 0) {
      fail(thread, "misaligned access of {} bytes at {:#x}", bytes, address);
    }
    // No memory lies there, and arithmetic on the range would overflow.
    if (address >> 62U != 0) fail(thread, "stray access of {} bytes at {:#x}", bytes, address);
    return {static_cast<std::int64_t>(address),
            static_cast<std::int64_t>(address + static_cast<std::uint64_t>(bytes))};
  }

  [[noreturn]] void fail_stray(int thread, std::string_view verb, ByteRange range,
                               std::span<const ByteRange> allowed) const {
    const auto distance = [&](ByteRange other) {
      const auto from = static_cast<double>(range.begin);
      return std::max(static_cast<double>(other.begin) - from,
                      from - static_cast<double>(other.end));
    };
    const ByteRange nearest =
        allowed.empty() ? ByteRange{} : std::ranges::min(allowed, {}, distance);
    fail(thread, "stray {} of {} bytes at offset {} of the nearest array, which has {} bytes", verb,
         range.end - range.begin, range.begin - nearest.begin, nearest.end - nearest.begin);
  }

  /// A read may begin before an array, within the same aligned 16 bytes.
  [[nodiscard]] Undefined read_global(int thread, ByteRange range, bool may_pass_end) const {
    if (std::ranges::any_of(readable_, [&](ByteRange array) { return array.contains(range); })) {
      return {};
    }
    Undefined undefined;
    undefined.fill(0xff);
    bool allowed = false;
    for (const ByteRange array : readable_) {
      const ByteRange padded{array.begin - floor_mod(array.begin, stage_bytes),
                             may_pass_end ? round_up(array.end, stage_bytes) : array.end};
      allowed = allowed || padded.contains(range);
      for (auto at = std::max(range.begin, array.begin); at < std::min(range.end, array.end);
           ++at) {
        undefined[static_cast<std::size_t>(at - range.begin)] = 0;
      }
    }
    if (!allowed) fail_stray(thread, "read", range, readable_);
    return undefined;
  }

  void write_global(int thread, ByteRange range) const {
    const auto holds = [&](ByteRange array) { return array.contains(range); };
    if (std::ranges::none_of(launch_.writable, holds)) {
      fail_stray(thread, "write", range, launch_.writable);
    }
  }

  void touch_shared(int thread, ByteRange range, Touch touch) {
    if (range.end > launch_.shared_bytes) {
      fail(thread, "stray access to shared bytes [{}, {}) of {}", range.begin, range.end,
           launch_.shared_bytes);
    }
    if (const std::optional<Race> race = races_.record(thread, range, touch)) {
      fail(thread, "race on shared byte {}, which thread {} {} with no barrier since", race->byte,
           race->thread, race->verb);
    }
  }

  Undefined read_shared(int thread, ByteRange range, Touch touch) {
    touch_shared(thread, range, touch);
    Undefined undefined{};
    std::copy(undefined_.begin() + range.begin, undefined_.begin() + range.end, undefined.begin());
    return undefined;
  }

  void write_shared(int thread, ByteRange range, const Undefined& undefined, Touch touch) {
    touch_shared(thread, range, touch);
    std::copy_n(undefined.begin(), range.end - range.begin, undefined_.begin() + range.begin);
  }

  void taint_word(Id id, int thread, const Undefined& undefined, int word) {
    const std::ptrdiff_t word_bytes = size_of(program_[id].dtype);
    std::uint64_t bits = 0;
    std::memcpy(&bits, undefined.data() + (word * word_bytes),
                static_cast<std::size_t>(word_bytes));
    taint_.add(id, thread, bits);
  }

  void load(const Instruction& instruction) {
    const Id address = instruction.operands[0];
    require_defined(address, "an address");
    const int words = words_of(instruction);
    const std::int64_t word_bytes = size_of(instruction.dtype);
    const bool may_pass_end = stages_by_loading_ && words * word_bytes == stage_bytes;
    const RegisterView addresses = group_.view(address);
    for (int word = 0; word < words; ++word) taint_.clear(id_ + word);
    for (const int thread : group_.active()) {
      const ByteRange range = aligned_range(thread, addresses[thread], words * word_bytes);
      const Undefined undefined = is_shared(address) ? read_shared(thread, range, Touch::read)
                                                     : read_global(thread, range, may_pass_end);
      if (undefined == Undefined{}) continue;
      for (int word = 0; word < words; ++word) taint_word(id_ + word, thread, undefined, word);
    }
  }

  void store(const Instruction& instruction) {
    const Id address = instruction.operands[0];
    const std::span<const Id> words = std::span(instruction.operands).subspan(1);
    const auto word_bytes = static_cast<std::size_t>(size_of(instruction.dtype));
    require_defined(address, "an address");
    if (!is_shared(address)) {
      for (const Id word : words) require_defined(word, "a stored value");
    }
    const RegisterView addresses = group_.view(address);
    for (const int thread : group_.active()) {
      const ByteRange range = aligned_range(thread, addresses[thread],
                                            static_cast<std::int64_t>(words.size() * word_bytes));
      if (!is_shared(address)) {
        write_global(thread, range);
        continue;
      }
      Undefined undefined{};
      for (std::size_t word = 0; word < words.size(); ++word) {
        const std::span<const std::uint64_t> taint = taint_.of(words[word]);
        if (taint.empty()) continue;
        std::memcpy(&undefined[word * word_bytes], &taint[static_cast<std::size_t>(thread)],
                    word_bytes);
      }
      write_shared(thread, range, undefined, Touch::write);
    }
  }

  void atomic(const Instruction& instruction) {
    const auto& [form, dtype, operands, immediate, hint] = instruction;
    for (const Id operand : operands) require_defined(operand, "an atomic's operand");
    const auto op = static_cast<AtomicOp>(immediate);
    const int cells = words_of(instruction);
    const RegisterView addresses = group_.view(operands[0]);
    for (int cell = 0; form == Op::atomic && cell < cells; ++cell) taint_.clear(id_ + cell);
    for (const int thread : group_.active()) {
      const ByteRange range = aligned_range(thread, addresses[thread], cells * size_of(dtype));
      if (!is_shared(operands[0])) {
        atomic_global(thread, range, op);
        continue;
      }
      const Touch touch = op == AtomicOp::load ? Touch::atomic_read : Touch::atomic_write;
      const Undefined old = read_shared(thread, range, touch);
      if (form == Op::atomic) taint_word(id_, thread, old, 0);
      if (op == AtomicOp::store || op == AtomicOp::exchange) write_shared(thread, range, {}, touch);
    }
  }

  /// The word around a narrow cell may pass an array's ends.
  void atomic_global(int thread, ByteRange range, AtomicOp op) const {
    const std::span<const ByteRange> arrays = op == AtomicOp::load ? readable_ : launch_.writable;
    const bool may_hold_cell =
        (op == AtomicOp::load || op == AtomicOp::compare_exchange) && range.end - range.begin <= 4;
    const auto allows = [&](ByteRange array) {
      return may_hold_cell ? array.meets(range) : array.contains(range);
    };
    if (std::ranges::none_of(arrays, allows)) fail_stray(thread, "atomic", range, arrays);
  }

  void across_subgroup(const Instruction& instruction) {
    const std::span<const int> active = group_.active();
    for (std::size_t i = 0; i < active.size();) {
      const int first = active[i];
      const int threads = std::min(program_.subgroup_threads, program_.group_threads - first);
      i += static_cast<std::size_t>(threads);
      if (first % program_.subgroup_threads != 0 || i > active.size() ||
          active[i - 1] != first + threads - 1) {
        fail(first, "divergent subgroup operation: only part of the subgroup reaches it");
      }
    }
    require_defined(instruction.operands.back(), "a lane or a vote");
    taint_.clear(id_);
    if (instruction.op == Op::ballot) return;
    const RegisterView lanes = group_.view(instruction.operands[1]);
    const std::span<const std::uint64_t> taint = taint_.of(instruction.operands[0]);
    for (const int thread : active) {
      const int source = shuffle_source(program_.subgroup_threads, thread, lanes[thread]);
      if (source >= program_.group_threads) {
        taint_.add(id_, thread, ~std::uint32_t{0});
      } else if (!taint.empty()) {
        taint_.add(id_, thread, taint[static_cast<std::size_t>(source)]);
      }
    }
  }

  void stage(const Instruction& instruction) {
    for (const Id operand : instruction.operands) require_defined(operand, "an address");
    const RegisterView to = group_.view(instruction.operands[0]);
    const RegisterView from = group_.view(instruction.operands[1]);
    for (const int thread : group_.active()) {
      const Undefined undefined =
          read_global(thread, aligned_range(thread, from[thread], stage_bytes), false);
      write_shared(thread, aligned_range(thread, to[thread], stage_bytes), undefined, Touch::stage);
    }
  }

  void prefetch(Id address) const {
    require_defined(address, "an address");
    const RegisterView addresses = group_.view(address);
    for (const int thread : group_.active()) {
      std::ignore = read_global(thread, aligned_range(thread, addresses[thread], 1), false);
    }
  }

  void barrier() {
    const std::span<const int> active = group_.active();
    if (std::cmp_less(active.size(), program_.group_threads)) {
      fail(active[0], "divergent barrier: only {} of {} threads reach it", active.size(),
           program_.group_threads);
    }
    races_.forget();
  }

  Group& group_;
  const lang::Program& program_;
  const Launch& launch_;
  bool stages_by_loading_;
  Taint taint_;
  std::vector<ByteRange> readable_;
  RaceFinder races_;
  /// A mask for each byte of shared memory.
  std::vector<std::uint8_t> undefined_;
  Id id_ = 0;
};

}  // namespace

void run_checked(const KernelCode& code, const Launch& launch) {
  Group group(code, launch);
  Checker checker(group, launch);
  const Group::Observer observer = [&](Id id) { checker.observe(id); };
  for (std::int64_t number = 0; number < group_count(launch); ++number) {
    checker.begin_group();
    group.run(number, observer);
  }
}

}  // namespace restride::cpu
