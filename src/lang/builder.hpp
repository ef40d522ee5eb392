// Builds a kernel's IR while ordinary C++ runs.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/numbers.hpp"
#include "lang/ir.hpp"
#include "restride/capabilities.hpp"

namespace restride::lang {

/// The value of a condition (one bool lane) that has folded to a constant.
std::optional<bool> known_truth(const Value& condition);

/// Folds constants and identities (x + 0, x * 1, packing what was just unpacked), and reuses equal
/// pure instructions that are still in scope, so a kernel can be written for its general case.
class Builder {
 public:
  using Body = std::function<void()>;

  Builder(std::string name, const Capabilities& capabilities, int group_threads);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  [[nodiscard]] const Capabilities& capabilities() const;
  [[nodiscard]] int group_threads() const;
  /// Tells this builder's values from those of any other.
  [[nodiscard]] std::uint64_t serial() const;
  /// See Program::fast_math.
  void allow_fast_math();

  /// The number as any dtype; integers wrap.
  Value constant(DType dtype, std::int64_t number);
  Value constant_bits(DType dtype, ElementBits bits);
  /// The next argument, in the order and with the packing of Arguments::push. A dtype narrower than
  /// 32 bits is the low bytes of a 32-bit word, and a complex one is two arguments. Not for bool.
  Value argument(DType dtype);
  Value position(Position which);

  /// Adjacent elements at a global (uint64) or shared (uint32) address that is aligned to
  /// `alignment` bytes, moved in the widest accesses that this allows. Zero stands for the whole
  /// size's largest power-of-two factor, up to 16. A bool is a byte in memory, and any byte but
  /// zero is true.
  Value load(const Value& address, DType dtype, int lanes = 1, int alignment = 0,
             CacheHint hint = CacheHint::none);
  void store(const Value& address, const Value& value, int alignment = 0);
  /// As load, where `condition` holds; elsewhere nothing is read and the lanes are zero.
  Value load_if(const Value& condition, const Value& address, DType dtype, int lanes = 1,
                int alignment = 0, CacheHint hint = CacheHint::none);
  /// See Op::stage. Without Capabilities::has_async_copy it is a load and a store.
  void stage(const Value& shared_address, const Value& global_address,
             CacheHint hint = CacheHint::none);
  void prefetch(const Value& global_address);
  void barrier();

  // Atomics take a global or a shared address that is aligned to the cell, and refuse what
  // atomic_support() calls unsupported. A narrow cell's neighbours keep their bits.

  /// Gives the old value. Not for load and compare_exchange.
  Value atomic(AtomicOp op, const Value& address, const Value& value);
  /// Faster, with no old value. Several lanes are adjacent cells, aligned to their whole size. A
  /// float min or max looks at the cell first, and must not meet the other kind there.
  void atomic_reduce(AtomicOp op, const Value& address, const Value& value);
  Value atomic_load(const Value& address, DType dtype);
  /// Stores `desired` if the cell has the bits of `expected`, and gives the old value.
  Value compare_exchange(const Value& address, const Value& expected, const Value& desired);
  /// Replaces the cell with `update(old)`, which may run many times, and gives the old value.
  Value atomic_update(const Value& address, DType dtype,
                      const std::function<Value(const Value& old)>& update);

  // Every thread of a subgroup must reach a shuffle or a ballot, or none.
  Value subgroup_lane();
  /// The value in another lane: a uint32, taken modulo the subgroup's size.
  Value shuffle(const Value& value, const Value& from_lane);
  /// A bit for each lane: a uint32, or a uint64 where subgroups pass 32 threads.
  Value ballot(const Value& condition);

  void when(const Value& condition, const Body& then);
  void when(const Value& condition, const Body& then, const Body& otherwise);
  /// Repeats `body` until a break_if in it holds.
  void loop(const Body& body);
  void break_if(const Value& condition);
  [[nodiscard]] bool is_in_loop() const;
  /// for (i = first; i < end; i += step)
  void for_range(const Value& first, Operand end, Operand step,
                 const std::function<void(const Value&)>& body);

  /// Appends one instruction, or finds a register that holds its result already.
  Id emit(Op op, DType dtype, std::vector<Id> operands, std::uint64_t immediate = 0,
          CacheHint hint = CacheHint::none);

  /// The instructions so far, unused ones included.
  [[nodiscard]] const Program& program() const;

  /// Drops what is unused, moves constants, arguments and positions to the front, and verifies.
  Program finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace restride::lang
