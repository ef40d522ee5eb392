// Any list of instructions. What the verifier accepts must print, and must run in the checked
// executor, which may find a fault in it but never crashes.
#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

#include "backends/cuda/ptx.hpp"
#include "core/profiles.hpp"
#include "draws.hpp"
#include "restride/error.hpp"
#include "runtime/backend.hpp"

namespace restride::fuzz {
namespace {

using lang::Id;
using lang::Instruction;
using lang::Op;

constexpr int most_instructions = 80;
constexpr int most_loops = 3;
constexpr int memory_bytes = 1000;

bool is_accepted(const lang::Program& program) {
  try {
    verify(program);
    return true;
  } catch (const std::logic_error& error) {
    require(std::string_view(error.what()).contains("kernel \"fuzz\""), error.what());
    return false;
  }
}

/// Grows a program by whatever the verifier lets in.
class Grower {
 public:
  Grower(Draws& draws, const lang::Program& empty) : draws_(draws), program_(empty) {}

  lang::Program grow() {
    // Addresses that lie apart for each thread, in shared and in global memory.
    offer({{Op::position, DType::uint32},
           {Op::constant, DType::uint32, {}, 16},
           {Op::multiply, DType::uint32, {0, 1}},
           {Op::convert, DType::uint64, {2}},
           {Op::argument, DType::uint64},
           {Op::add, DType::uint64, {3, 4}}});
    while (draws_.are_left() && program_.size() < most_instructions) step();
    close_blocks();
    return program_;
  }

 private:
  void close_blocks() {
    std::vector<Op> ends;
    for (const Instruction& instruction : program_.instructions) {
      if (closes_block(instruction.op) && !ends.empty()) ends.pop_back();
      if (opens_block(instruction.op))
        ends.push_back(instruction.op == Op::begin_loop ? Op::end_loop : Op::end_if);
    }
    for (; !ends.empty(); ends.pop_back()) program_.instructions.push_back({ends.back()});
  }

  bool offer(const std::vector<Instruction>& more) {
    std::vector<Instruction>& all = program_.instructions;
    const std::size_t before = all.size();
    all.insert(all.end(), more.begin(), more.end());
    close_blocks();
    const bool accepted = is_accepted(program_);
    all.resize(before + (accepted ? more.size() : 0));
    return accepted;
  }

  Id operand() {
    if (program_.size() == 0 || draws_.one_in(64))
      return draws_.one_of({-1, program_.size(), INT32_MAX});
    const Id id = program_.size() - 1 - draws_.below(program_.size());
    return std::ranges::count(counters_, id) == 0 ? id : 0;
  }

  void step() {
    Instruction next{static_cast<Op>(draws_.below(static_cast<int>(Op::end_loop) + 1))};
    if (next.op == Op::begin_loop) return begin_loop();
    next.operands.resize(draws_.one_of({2, 1, 0, 3, 1, 2, 4, 5}));
    for (Id& id : next.operands) id = operand();
    const Id last = next.operands.empty() ? -1 : next.operands.back();
    const bool follows = last >= 0 && last < program_.size() && !draws_.one_in(3);
    next.dtype = follows ? program_[last].dtype : dtypes[draws_.below(dtypes.size())].dtype;
    next.immediate = draws_.one_in(4) ? draws_.edge() : draws_.below(16);
    next.hint = static_cast<lang::CacheHint>(draws_.below(3));

    std::vector<Instruction> more{next};
    for (int word = 1, words = draws_.one_of({1, 1, 2, 4}); word < words; ++word) {
      more.push_back({Op::word, next.dtype, {program_.size()}, static_cast<std::uint64_t>(word)});
    }
    if (!offer(more) && more.size() > 1) offer({next});
  }

  /// A loop may be endless, so each gets a counter that nothing else can name.
  void begin_loop() {
    constexpr DType word = DType::uint32;
    const Id one = program_.size();
    const Id counter = one + 2;
    if (counters_.size() == most_loops) return;
    counters_.push_back(counter);
    offer({{Op::constant, word, {}, 1},
           {Op::constant, word, {}, 3},
           {Op::variable, word, {one}},
           {Op::begin_loop},
           {Op::read, word, {counter}},
           {Op::less, DType::boolean, {one + 1, one + 4}},
           {Op::break_if, {}, {one + 5}},
           {Op::add, word, {one + 4, one}},
           {Op::assign, word, {counter, one + 7}}});
  }

  Draws& draws_;
  lang::Program program_;
  std::vector<Id> counters_;
};

void run(const lang::Program& program, Device device) {
  struct alignas(16) Memory {
    std::array<std::byte, memory_bytes> bytes;
  };
  const auto memory = std::make_unique<Memory>();
  const ByteRange range = ByteRange{0, memory_bytes}.shifted(address_of(memory.get()));
  const auto arguments =
      std::bit_cast<std::array<std::uint32_t, 4>>(std::array{range.begin, std::int64_t{-3}});
  try {
    const auto kernel = backend_of(device).compile(program);
    if (device == profiles::simulated_h100)
      require(!cuda::print_ptx(program, 90).empty(), "no PTX");
    kernel->launch({.groups = {2, 1, 1},
                    .shared_bytes = memory_bytes,
                    .arguments = arguments,
                    .writable = {&range, 1}},
                   {});
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::device, error.what());
  }
}

}  // namespace
}  // namespace restride::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  using namespace restride;
  fuzz::Draws draws({bytes, count});
  const Device device = draws.one_of({profiles::simulated_h100, profiles::simulated_weakest});
  const int subgroup_threads = backend_of(device).capabilities().subgroup_threads;
  const lang::Program empty{
      .name = "fuzz",
      .group_threads = draws.one_of({32, 1, 5, 60, 64, 128, 0, -1, INT32_MAX}),
      .subgroup_threads = draws.one_in(8) ? draws.one_of({1, 64, 128, 0, -4, 3}) : subgroup_threads,
      .argument_bytes = draws.one_in(8) ? draws.one_of({8, 10, 0, -8, INT32_MAX}) : 16,
      .fast_math = draws.one_in(2)};
  const lang::Program program = fuzz::Grower(draws, empty).grow();
  fuzz::require(!to_string(program).empty(), "no text");
  if (fuzz::is_accepted(program)) fuzz::run(program, device);
  return 0;
}
