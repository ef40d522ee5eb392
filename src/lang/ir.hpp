// The kernel language's IR: one thread's program, as a flat list with structured control flow.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "restride/capabilities.hpp"
#include "restride/kernel/value.hpp"

namespace restride::lang {

/// A register holds one bool, integer or real float. Floats narrower than 32 bits can only be
/// moved, selected, bitcast, and converted to and from float32 where Capabilities allows. Operands
/// have the result's dtype unless noted.
enum class Op : std::uint8_t {
  constant,  ///< `immediate` holds the bits, zero-extended.
  argument,  ///< `immediate` is the byte offset in the launch's arguments; 32 or 64 bits wide.
  position,  ///< uint32; `immediate` is a Position.

  // Integers wrap. Floats round to nearest even, keep subnormals and are never fused.
  add,
  subtract,
  multiply,
  multiply_high,  ///< The upper half of the product; uint32 and uint64.
  divide,         ///< Integers truncate; dividing one by zero gives some value and no fault.
  remainder,      ///< Integers.
  minimum,        ///< Integers; on a device that is not a GPU, floats too, as lang::minimum.
  maximum,        ///< Likewise.
  negate,         ///< Floats; flips the sign.
  absolute,       ///< Floats; clears the sign.
  round_even,     ///< Floats.
  square_root,    ///< Floats, correctly rounded.
  // float32, for fast math on a GPU: its own approximations, with subnormals flushed.
  exp2_estimate,
  log2_estimate,

  // Integers; the first four take bools too.
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,     ///< The count is a uint32 below the width.
  shift_right,    ///< Arithmetic for signed integers.
  popcount,       ///< uint32 and uint64.
  leading_zeros,  ///< uint32 and uint64.

  // Two integers or floats of one dtype give a bool. With NaN, only not_equal holds.
  equal,
  not_equal,
  less,
  less_equal,
  select,              ///< (bool, then, otherwise)
  fused_multiply_add,  ///< Three floats: a * b + c, rounded once.

  /// Integer to integer wraps; bool to a number gives 0 or 1; to a float rounds to nearest even;
  /// float to a 32- or 64-bit integer truncates and saturates, with NaN giving 0. Never to bool.
  /// On a device that is not a GPU, also from a 32- or 64-bit integer to bfloat16.
  convert,
  bitcast,  ///< Between dtypes of one width, bool aside.
  slice,    ///< Piece number `immediate` of a wider unsigned integer, the lowest first; unsigned.
  join,     ///< (low, high): two unsigned integers as one of twice the width.

  // An access moves 1, 2 or 4 unsigned integers, at most 16 bytes, and is aligned to its whole
  // size. More than one needs 32- or 64-bit words. A global address is a uint64; a shared one is a
  // uint32 byte offset. The address's dtype tells the two apart.
  load,  ///< (address); `immediate` counts the words. It defines the first word.
  word,  ///< (load); word number `immediate` of it. These follow their load directly.
  // Every thread of a subgroup must reach these two, or none.
  shuffle,  ///< (uint32, uint32 lane): its value in that lane, modulo the subgroup's size.
  ballot,   ///< (bool): a bit for each lane, as a uint32 or a uint64.
  // `immediate` is an AtomicOp, and the dtype is one that Capabilities has for it. A global float32
  // add may take 2 or 4 adjacent cells, aligned to their whole size.
  atomic,  ///< (address, its operands...): the old value, or as a load, the first. Not for a store.
  atomic_reduce,  ///< (address, values...): from add on, or a store.
  store,          ///< (address, words...)
  /// (shared address, global address): copies 16 bytes between addresses aligned to 16. They have
  /// arrived after the next barrier.
  stage,
  prefetch,  ///< (global address): asks for that byte's sector in the cache. It may do nothing.
  barrier,   ///< Every thread of the group must reach it.

  variable,  ///< (initial value): a register that `assign` may change.
  read,      ///< (variable): its value now.
  assign,    ///< (variable, value)

  // A register is visible until the end of the block that defines it.
  begin_if,  ///< (bool)
  begin_else,
  end_if,
  begin_loop,
  break_if,  ///< (bool): leaves the innermost loop.
  end_loop,
};

/// Whether the result depends on nothing but the operands and the thread, with no other effect.
constexpr bool is_pure(Op op) { return op <= Op::join; }
constexpr bool is_comparison(Op op) { return op >= Op::equal && op <= Op::less_equal; }
constexpr bool is_shift(Op op) { return op == Op::shift_left || op == Op::shift_right; }
constexpr bool opens_block(Op op) {
  return op == Op::begin_if || op == Op::begin_else || op == Op::begin_loop;
}
constexpr bool closes_block(Op op) {
  return op == Op::begin_else || op == Op::end_if || op == Op::end_loop;
}
constexpr bool defines_register(Op op) {
  return op <= Op::atomic || op == Op::variable || op == Op::read;
}

/// Groups are one-dimensional; grids have up to three axes.
enum class Position : std::uint8_t { thread, group_x, group_y, group_z };

/// What a global access expects of the cache. A back end may ignore it.
enum class CacheHint : std::uint8_t {
  none,
  read_once,  ///< For a load: its bytes are not worth keeping.
  reads_on,   ///< For a stage: the rest of their cache line is wanted soon.
};

struct Instruction {
  Op op = Op::constant;
  DType dtype = DType::boolean;  ///< The result's; for a store, the words'.
  std::vector<Id> operands;
  std::uint64_t immediate = 0;
  CacheHint hint = CacheHint::none;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// How many adjacent words a load, a store or an atomic touches.
inline int words_of(const Instruction& access) {
  if (access.op == Op::load) return static_cast<int>(access.immediate);
  const bool is_vector =
      access.op == Op::store || static_cast<AtomicOp>(access.immediate) == AtomicOp::add;
  return is_vector ? static_cast<int>(access.operands.size()) - 1 : 1;
}

struct Program {
  std::string name;  ///< Any text.
  int group_threads = 1;
  /// A power of two. Subgroup s is the threads from s * subgroup_threads on.
  int subgroup_threads = 1;
  int argument_bytes = 0;
  /// Whether float operations may be fused, and float32 division and square roots approximated.
  bool fast_math = false;
  std::vector<Instruction> instructions;
  /// Where each instruction was traced. Any may be missing.
  std::vector<SourceLine> lines;

  const Instruction& operator[](Id id) const { return instructions[static_cast<std::size_t>(id)]; }
  [[nodiscard]] SourceLine line_of(Id id) const {
    return id < std::ssize(lines) ? lines[static_cast<std::size_t>(id)] : SourceLine{};
  }
  [[nodiscard]] Id size() const { return static_cast<Id>(instructions.size()); }
};

/// Throws std::logic_error, quoting the instruction, unless the program keeps the rules above.
void verify(const Program& program);

std::string_view name_of(Op op);
std::string to_string(const Program& program);
/// One line, such as "%7 = add uint32 %2, %5".
std::string to_string(const Instruction& instruction, Id id);

}  // namespace restride::lang
