// A group's loads, stores and atomics.
#include <algorithm>

#include "backends/cpu/executor/group.hpp"

namespace restride::cpu {
namespace {

using lang::Id;
using lang::Op;

template <class T>
void move_word(bool loads, std::uint64_t address, std::byte* lane) {
  std::memcpy(loads ? lane : pointer_to(address), loads ? pointer_to(address) : lane, sizeof(T));
}

}  // namespace

std::uint64_t Group::origin_of(Id address) const {
  return static_cast<std::uint64_t>(code_.is_shared(address) ? address_of(shared_.data()) : 0);
}

RegisterView Group::word_of(Id access, int word) {
  const lang::Instruction& instruction = code_.program[access];
  if (instruction.op == Op::load) return registers_.write(access + word);
  return registers_.read_spread(instruction.operands[static_cast<std::size_t>(word) + 1]);
}

void Group::access(Id id) {
  const lang::Instruction& instruction = code_.program[id];
  const Id address = instruction.operands[0];
  if (const Pattern* const pattern = registers_.pattern(address);
      pattern != nullptr && all_are_active()) {
    return access_pattern(id, *pattern);
  }
  const RegisterView addresses = view(address);
  const bool loads = instruction.op == Op::load;
  with_word(size_of(instruction.dtype), [&]<class T>() {
    std::uint64_t offset = origin_of(address);
    for (int word = 0; word < words_of(instruction); ++word, offset += sizeof(T)) {
      const RegisterView lanes = word_of(id, word);
      for (const int thread : active_)
        move_word<T>(loads, addresses[thread] + offset, lanes.lane(thread));
    }
  });
}

void Group::access_pattern(Id id, const Pattern& addresses) {
  const lang::Instruction& instruction = code_.program[id];
  const bool loads = instruction.op == Op::load;
  const int words = words_of(instruction);
  const int word_bytes = size_of(instruction.dtype);
  const std::uint64_t first = addresses.base + origin_of(instruction.operands[0]);
  if (loads && addresses.is_uniform()) {
    for (int word = 0; word < words; ++word) {
      const RegisterView memory(pointer_to(first), word_bytes, false);
      registers_.set(id + word, {memory[word]});
    }
    return;
  }

  const DType address_dtype = code_.program[instruction.operands[0]].dtype;
  const std::int64_t step = signed_step(addresses.step, address_dtype);
  const std::int64_t row_step = signed_step(addresses.row_step, address_dtype);
  GroupShape shape = code_.shape;
  if (addresses.row_step == addresses.step * static_cast<std::uint64_t>(shape.columns))
    shape = {shape.columns * shape.rows, 1};

  if (code_.operation(id).may_borrow && shape.rows == 1 && step == word_bytes) {
    return registers_.borrow(id, first);
  }

  std::array<std::optional<RegisterView>, max_words> lanes;
  bool has_own_lanes = true;
  for (int word = 0; word < words; ++word)
    has_own_lanes &= !lanes[word].emplace(word_of(id, word)).is_uniform();
  for (int row = 0; row < shape.rows; ++row) {
    const std::uint64_t start = first + static_cast<std::uint64_t>(row * row_step);
    const int thread = row * shape.columns;
    if (step == words * word_bytes && has_own_lanes) {
      std::array<std::byte*, max_words> starts{};
      for (int word = 0; word < words; ++word) starts[word] = lanes[word]->lane(thread);
      code_.operation(id).move_words(pointer_to(start), starts, shape.columns);
      continue;
    }
    with_word(word_bytes, [&]<class T>() {
      for (int word = 0; word < words; ++word) {
        const RegisterView each = *lanes[word];
        std::uint64_t address = start + (word * sizeof(T));
        for (int column = 0; column < shape.columns;
             ++column, address += static_cast<std::uint64_t>(step)) {
          move_word<T>(loads, address, each.lane(thread + column));
        }
      }
    });
  }
}

void Group::atomic(Id id) {
  const lang::Instruction& instruction = code_.program[id];
  const std::vector<Id>& operands = instruction.operands;
  for (int word = 0; word < words_of(instruction); ++word) {
    std::byte* const old =
        instruction.op == Op::atomic ? registers_.write(id + word).lane(0) : nullptr;
    // An operation ignores the values that it does not take.
    const auto value = [&](std::size_t i) { return view(i < operands.size() ? operands[i] : id); };
    code_.operation(id).update_cells(
        {.threads = active_,
         .origin =
             origin_of(operands[0]) + static_cast<std::uint64_t>(word * size_of(instruction.dtype)),
         .addresses = view(operands[0]),
         .values = value(1 + word),
         .desired = value(std::max<std::size_t>(operands.size() - 1, 1)),
         .old = old});
  }
}

void Group::stage(const lang::Instruction& instruction) {
  const RegisterView to = view(instruction.operands[0]);
  const RegisterView from = view(instruction.operands[1]);
  constexpr std::size_t bytes = 16;
  for (const int thread : active_) {
    std::memcpy(&shared_[to[thread]], pointer_to(from[thread]), bytes);
  }
}

}  // namespace restride::cpu
