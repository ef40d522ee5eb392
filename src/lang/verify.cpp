#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "lang/atomics.hpp"
#include "lang/ir.hpp"
#include "lang/scopes.hpp"
#include "lang/semantics.hpp"

namespace restride::lang {
namespace {

/// A ballot has a bit for each.
constexpr int max_subgroup_threads = 64;

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program) {}

  void run() {
    check_sizes();
    for (id_ = 0; id_ < program_.size(); ++id_) {
      const Instruction& instruction = program_[id_];
      check_operands(instruction);
      require(!is_complex(instruction.dtype), "a register cannot be complex");
      if (instruction.op <= Op::position) {
        check_leaf(instruction);
      } else if (is_pure(instruction.op)) {
        check_pure(instruction);
      } else if (instruction.op == Op::shuffle || instruction.op == Op::ballot) {
        check_subgroup(instruction);
      } else if (instruction.op == Op::atomic || instruction.op == Op::atomic_reduce) {
        check_atomic(instruction);
      } else if (instruction.op <= Op::barrier) {
        check_memory(instruction);
      } else {
        check_control(instruction);
      }
      scopes_.append(instruction.op);
    }
    id_ = scopes_.open().back();
    require(id_ == Scopes::root, "the block is never closed");
  }

 private:
  void check_sizes() const {
    const int subgroup = program_.subgroup_threads;
    if (program_.group_threads > 0 && program_.argument_bytes >= 0 &&
        subgroup <= max_subgroup_threads && subgroup > 0 &&
        std::has_single_bit(static_cast<unsigned>(subgroup))) {
      return;
    }
    internal_error(formatted(
        "kernel \"{}\": no device has {} threads in subgroups of {}, with {} argument bytes",
        program_.name, program_.group_threads, subgroup, program_.argument_bytes));
  }

  void require(bool holds, std::string_view rule) const {
    if (holds) return;
    internal_error(
        formatted("kernel \"{}\": {}, in {}", program_.name, rule, to_string(program_[id_], id_)));
  }

  [[nodiscard]] const Instruction& operand(std::size_t index) const {
    require(index < program_[id_].operands.size(), "an operand is missing");
    return program_[program_[id_].operands[index]];
  }

  void takes(std::initializer_list<DType> expected) const {
    require(program_[id_].operands.size() == expected.size(), "wrong number of operands");
    std::size_t index = 0;
    for (const DType dtype : expected) {
      require(operand(index++).dtype == dtype, "an operand has the wrong dtype");
    }
  }

  void check_operands(const Instruction& instruction) const {
    bool wants_variable = instruction.op == Op::read || instruction.op == Op::assign;
    for (const Id id : instruction.operands) {
      require(scopes_.is_visible(id), "an operand is not in scope");
      require(defines_register(program_[id].op), "an operand is not a register");
      require((program_[id].op == Op::variable) == wants_variable,
              "read and assign, and only they, name a variable");
      wants_variable = false;
    }
  }

  void check_leaf(const Instruction& leaf) const {
    takes({});
    const auto bytes = static_cast<std::uint64_t>(size_of(leaf.dtype));
    if (leaf.op == Op::constant) {
      require(leaf.immediate <= all_ones(leaf.dtype), "the bits do not fit the dtype");
    } else if (leaf.op == Op::argument) {
      require(bytes >= 4 && leaf.immediate % bytes == 0, "an argument is an aligned word");
      require(leaf.immediate / bytes < program_.argument_bytes / bytes,
              "the argument lies past the last one");
    } else {
      require(leaf.dtype == DType::uint32 &&
                  leaf.immediate <= static_cast<std::uint64_t>(Position::group_z),
              "no such position");
    }
  }

  void check_pure(const Instruction& instruction) const {
    const Op op = instruction.op;
    const DType dtype = instruction.dtype;
    const DType source = operand(0).dtype;
    if (op == Op::select) return takes({DType::boolean, dtype, dtype});
    if (op == Op::fused_multiply_add) {
      require(is_wide_float(dtype), "the operation does not exist for these dtypes");
      return takes({dtype, dtype, dtype});
    }
    if (is_unary(op) || (op > Op::select && op != Op::join)) {
      takes({source});
    } else {
      takes({source, is_shift(op) ? DType::uint32 : source});
    }
    require(gives(instruction, source), "the operation does not exist for these dtypes");
  }

  static bool gives(const Instruction& instruction, DType source) {
    const DType dtype = instruction.dtype;
    const bool both_unsigned = is_unsigned(source) && is_unsigned(dtype);
    switch (instruction.op) {
      case Op::convert:
        return converts(source, dtype);
      case Op::bitcast:
        return size_of(source) == size_of(dtype) && source != DType::boolean &&
               dtype != DType::boolean;
      case Op::slice:
        return both_unsigned && size_of(dtype) < size_of(source) &&
               std::cmp_less(instruction.immediate, size_of(source) / size_of(dtype));
      case Op::join:
        return both_unsigned && size_of(dtype) == 2 * size_of(source);
      default:
        return accepts(instruction.op, source) &&
               dtype == (is_comparison(instruction.op) ? DType::boolean : source);
    }
  }

  void check_subgroup(const Instruction& instruction) const {
    const bool shuffles = instruction.op == Op::shuffle;
    if (shuffles) {
      takes({DType::uint32, DType::uint32});
    } else {
      takes({DType::boolean});
    }
    const bool wide = !shuffles && program_.subgroup_threads > 32;
    require(instruction.dtype == (wide ? DType::uint64 : DType::uint32), "wrong dtype");
  }

  /// An address, then values of the instruction's dtype.
  void check_address_and_words() const {
    const DType address = operand(0).dtype;
    require(address == DType::uint32 || address == DType::uint64, "an address is uint32 or uint64");
    for (std::size_t i = 1; i < program_[id_].operands.size(); ++i) {
      require(operand(i).dtype == program_[id_].dtype, "an operand has the wrong dtype");
    }
  }

  void check_words_follow() const {
    for (Id word = 1; word < words_of(program_[id_]); ++word) {
      require(id_ + word < program_.size() && program_[id_ + word].op == Op::word,
              "its words follow it");
    }
  }

  void check_atomic(const Instruction& instruction) const {
    check_address_and_words();
    const auto op = static_cast<AtomicOp>(instruction.immediate);
    const bool reduces = instruction.op == Op::atomic_reduce;
    const bool has_form = op >= AtomicOp::add || reduces == (op == AtomicOp::store);
    require(instruction.immediate < atomic_op_names.size() && has_form &&
                is_atomic_word(op, instruction.dtype),
            "no such atomic");
    const std::size_t values = instruction.operands.size() - 1;
    const bool is_vector = instruction.dtype == DType::float32 &&
                           operand(0).dtype == DType::uint64 && (values == 2 || values == 4);
    require(is_vector || std::cmp_equal(values, operand_count(op)), "wrong number of operands");
    if (!reduces) check_words_follow();
  }

  void check_access(DType word, std::uint64_t count) const {
    check_address_and_words();
    require(is_unsigned(word), "an access moves unsigned integers");
    require(count == 1 || (count == 2 && size_of(word) >= 4) || (count == 4 && size_of(word) == 4),
            "no access has this size");
  }

  void check_memory(const Instruction& access) const {
    if (access.op == Op::load) {
      takes({operand(0).dtype});
      check_access(access.dtype, access.immediate);
      check_words_follow();
    } else if (access.op == Op::word) {
      takes({access.dtype});
      require((operand(0).op == Op::load || operand(0).op == Op::atomic) &&
                  std::cmp_less(access.immediate, words_of(operand(0))) &&
                  std::cmp_equal(access.immediate, id_ - access.operands[0]),
              "a word follows its load, in order");
    } else if (access.op == Op::store) {
      check_access(access.dtype, access.operands.size() - 1);
    } else if (access.op == Op::stage) {
      takes({DType::uint32, DType::uint64});
    } else if (access.op == Op::prefetch) {
      takes({DType::uint64});
    } else {
      takes({});
    }
  }

  void check_control(const Instruction& instruction) const {
    const Op op = instruction.op;
    if (op == Op::variable || op == Op::read) return takes({instruction.dtype});
    if (op == Op::assign) return takes({operand(0).dtype, operand(0).dtype});
    if (op == Op::begin_if || op == Op::break_if) {
      takes({DType::boolean});
    } else {
      takes({});
    }

    const auto is_loop = [&](Id block) {
      return block != Scopes::root && program_[block].op == Op::begin_loop;
    };
    if (op == Op::break_if)
      require(std::ranges::any_of(scopes_.open(), is_loop), "no loop to leave");
    if (!closes_block(op)) return;
    const Id block = scopes_.open().back();
    require(
        block != Scopes::root && is_loop(block) == (op == Op::end_loop) && program_[block].op != op,
        "no such block is open");
  }

  const Program& program_;
  Scopes scopes_;
  Id id_ = 0;
};

}  // namespace

void verify(const Program& program) { Verifier(program).run(); }

}  // namespace restride::lang
