#include <algorithm>
#include <bit>

#include "lang/passes.hpp"
#include "lang/semantics.hpp"

namespace restride::lang {
namespace {

using Result = std::optional<Id>;

/// An instruction by value: emitting moves the builder's list.
struct Term {
  Term(const Instruction& instruction)  // NOLINT(*-explicit-*): the same thing, copied cheaply.
      : op(instruction.op), dtype(instruction.dtype), immediate(instruction.immediate) {
    const auto operand = [&](std::size_t i) {
      return i < instruction.operands.size() ? instruction.operands[i] : -1;
    };
    a = operand(0);
    b = operand(1);
    c = operand(2);
  }

  [[nodiscard]] bool is_constant() const { return op == Op::constant; }

  Op op;
  DType dtype;
  std::uint64_t immediate;
  Id a = -1;
  Id b = -1;
  Id c = -1;
};

constexpr bool is_associative(Op op) {
  return op == Op::add || op == Op::multiply || op == Op::minimum || op == Op::maximum ||
         (op >= Op::bit_and && op <= Op::bit_xor);
}

class Simplifier {
 public:
  explicit Simplifier(Builder& builder) : builder_(builder) {}

  Result run(Instruction& instruction) {
    std::vector<Id>& operands = instruction.operands;
    if (instruction.op == Op::select) return select(instruction);
    if (instruction.op == Op::fused_multiply_add) return {};
    const Term first = at(operands.front());
    const Term last = at(operands.back());
    if (first.is_constant() && last.is_constant()) {
      return constant(instruction.dtype,
                      evaluate(instruction, first.dtype, first.immediate, last.immediate));
    }
    switch (instruction.op) {
      case Op::convert:
        return convert(instruction);
      case Op::bitcast:
        return bitcast(instruction);
      case Op::slice:
        return slice(instruction);
      case Op::join:
        return join(instruction);
      case Op::bit_not:
        return bit_not(instruction);
      default:
        break;
    }
    // Even x + 0 and x * 1 change some float's bits.
    if (is_float(first.dtype) || operands.size() != 2) return {};
    const Op op = instruction.op;
    const bool commutes =
        is_associative(op) || op == Op::multiply_high || op == Op::equal || op == Op::not_equal;
    if (commutes && (first.is_constant() || (!last.is_constant() && operands[0] > operands[1]))) {
      std::swap(operands[0], operands[1]);
    }
    if (is_comparison(op)) return comparison(instruction);
    if (operands[0] == operands[1]) return with_itself(instruction);
    if (at(operands[1]).is_constant()) return with_constant_operand(instruction);
    const bool keeps_zero = is_shift(op) || op == Op::divide || op == Op::remainder;
    return keeps_zero && is(operands[0], 0) ? Result{operands[0]} : Result{};
  }

 private:
  [[nodiscard]] Term at(Id id) const { return builder_.program()[id]; }
  [[nodiscard]] bool is(Id id, std::uint64_t bits) const {
    return at(id).is_constant() && at(id).immediate == bits;
  }
  Id emit(Op op, DType dtype, std::vector<Id> operands, std::uint64_t immediate = 0) {
    return builder_.emit(op, dtype, std::move(operands), immediate);
  }
  Id constant(DType dtype, std::uint64_t bits) {
    return emit(Op::constant, dtype, {}, bits & all_ones(dtype));
  }
  Id negation(Id condition) { return emit(Op::bit_not, DType::boolean, {condition}); }

  Result with_itself(const Term& t) {
    if (t.op == Op::subtract || t.op == Op::bit_xor) return constant(t.dtype, 0);
    const bool idempotent =
        t.op == Op::bit_and || t.op == Op::bit_or || t.op == Op::minimum || t.op == Op::maximum;
    return idempotent ? Result{t.a} : Result{};
  }

  /// The constant that leaves the other operand as it is, and the one that decides the result.
  static std::pair<std::optional<std::uint64_t>, std::optional<std::uint64_t>>
  neutral_and_absorbing(Op op, DType dtype) {
    const std::uint64_t lowest = is_signed(dtype) ? sign_bit(dtype) : 0;
    const std::uint64_t highest = lowest ^ all_ones(dtype);
    switch (op) {
      case Op::multiply:
        return {1, 0};
      case Op::multiply_high:
        return {std::nullopt, 0};
      case Op::divide:
        return {1, std::nullopt};
      case Op::remainder:
        return {};
      case Op::minimum:
        return {highest, lowest};
      case Op::maximum:
        return {lowest, highest};
      case Op::bit_and:
        return {all_ones(dtype), 0};
      case Op::bit_or:
        return {0, all_ones(dtype)};
      default:
        return {0, std::nullopt};
    }
  }

  Result with_constant_operand(const Term& t) {
    const std::uint64_t number = at(t.b).immediate;
    const auto [neutral, absorbing] = neutral_and_absorbing(t.op, t.dtype);
    if (number == neutral) return t.a;
    if (number == absorbing) return t.b;
    if (t.op == Op::remainder && number == 1) return constant(t.dtype, 0);
    if (t.op == Op::subtract) return emit(Op::add, t.dtype, {t.a, constant(t.dtype, 0 - number)});

    const Term inner = at(t.a);
    if (is_associative(t.op) && inner.op == t.op && at(inner.b).is_constant()) {
      return emit(t.op, t.dtype, {inner.a, emit(t.op, t.dtype, {inner.b, t.b})});
    }
    if (!std::has_single_bit(number)) return {};
    const auto shift = [&](Op op) {
      const auto count = static_cast<std::uint64_t>(std::countr_zero(number));
      return emit(op, t.dtype, {t.a, constant(DType::uint32, count)});
    };
    if (t.op == Op::multiply) return shift(Op::shift_left);
    if (!is_unsigned(t.dtype)) return {};
    if (t.op == Op::divide) return shift(Op::shift_right);
    if (t.op != Op::remainder) return {};
    return emit(Op::bit_and, t.dtype, {t.a, constant(t.dtype, number - 1)});
  }

  /// Of integers.
  Result comparison(const Term& t) {
    const bool holds_if_equal = t.op == Op::equal || t.op == Op::less_equal;
    const Term left = at(t.a);
    const bool against_zero =
        (t.op == Op::less && is(t.b, 0)) || (t.op == Op::less_equal && is(t.a, 0));
    if (t.a == t.b || (is_unsigned(left.dtype) && against_zero)) {
      return constant(DType::boolean, holds_if_equal ? 1 : 0);
    }
    if (t.op <= Op::not_equal && is(t.b, 0) && left.op == Op::convert &&
        at(left.a).dtype == DType::boolean) {
      return t.op == Op::equal ? negation(left.a) : left.a;
    }
    return {};
  }

  Result bit_not(const Term& t) {
    const Term inner = at(t.a);
    if (inner.op == Op::bit_not) return inner.a;
    if (inner.op == Op::equal) return emit(Op::not_equal, t.dtype, {inner.a, inner.b});
    if (inner.op == Op::not_equal) return emit(Op::equal, t.dtype, {inner.a, inner.b});
    if (!is_comparison(inner.op) || is_float(at(inner.a).dtype)) return {};
    return emit(inner.op == Op::less ? Op::less_equal : Op::less, t.dtype, {inner.b, inner.a});
  }

  Result select(const Term& t) {
    const Term condition = at(t.a);
    if (condition.is_constant()) return condition.immediate != 0 ? t.b : t.c;
    if (t.b == t.c) return t.b;
    if (condition.op == Op::bit_not) return emit(Op::select, t.dtype, {condition.a, t.c, t.b});
    if (t.dtype != DType::boolean) return {};
    if (is(t.b, 1)) return emit(Op::bit_or, t.dtype, {t.a, t.c});
    if (is(t.c, 0)) return emit(Op::bit_and, t.dtype, {t.a, t.b});
    if (is(t.b, 0)) return emit(Op::bit_and, t.dtype, {negation(t.a), t.c});
    if (is(t.c, 1)) return emit(Op::bit_or, t.dtype, {negation(t.a), t.b});
    return {};
  }

  Result convert(const Term& t) {
    const Term inner = at(t.a);
    if (inner.dtype == t.dtype) return t.a;
    if (!is_integer(inner.dtype)) return {};
    if (is_integer(t.dtype) && size_of(t.dtype) == size_of(inner.dtype)) {
      return emit(Op::bitcast, t.dtype, {t.a});
    }
    if (inner.op != Op::convert) return {};
    const DType source = at(inner.a).dtype;
    const bool kept_value =
        source == DType::boolean || (is_integer(source) && size_of(source) < size_of(inner.dtype) &&
                                     (is_unsigned(source) || is_signed(inner.dtype)));
    if (!kept_value || (t.dtype == DType::bfloat16 && !converts(source, t.dtype))) return {};
    return emit(Op::convert, t.dtype, {inner.a});
  }

  Result bitcast(const Term& t) {
    const Term inner = at(t.a);
    if (inner.dtype == t.dtype) return t.a;
    if (inner.op == Op::bitcast) return emit(Op::bitcast, t.dtype, {inner.a});
    // Choosing among lanes that came out of words can then be done on the words.
    const auto undoes = [&](Id id) {
      return at(id).is_constant() || (at(id).op == Op::bitcast && at(at(id).a).dtype == t.dtype);
    };
    if (inner.op != Op::select || !is_unsigned(t.dtype) || size_of(t.dtype) >= 4 ||
        !undoes(inner.b) || !undoes(inner.c)) {
      return {};
    }
    return emit(
        Op::select, t.dtype,
        {inner.a, emit(Op::bitcast, t.dtype, {inner.b}), emit(Op::bitcast, t.dtype, {inner.c})});
  }

  Result slice(const Term& t) {
    const Term inner = at(t.a);
    const auto pieces = static_cast<std::uint64_t>(size_of(inner.dtype) / size_of(t.dtype));
    if (inner.dtype == t.dtype) return t.a;
    if (inner.op == Op::slice) {
      return emit(Op::slice, t.dtype, {inner.a}, (inner.immediate * pieces) + t.immediate);
    }
    if (inner.op != Op::join || pieces < 2) return {};
    const std::uint64_t half = pieces / 2;
    return emit(Op::slice, t.dtype, {t.immediate < half ? inner.a : inner.b}, t.immediate % half);
  }

  Result join(const Term& t) {
    const Term low = at(t.a);
    const Term high = at(t.b);
    if (low.op != high.op) return {};
    if (low.op == Op::slice && low.a == high.a && low.immediate % 2 == 0 &&
        high.immediate == low.immediate + 1) {
      return emit(Op::slice, t.dtype, {low.a}, low.immediate / 2);
    }
    // One operation on a word does the work of one on each of its narrow lanes.
    if (size_of(t.dtype) > 4 || t.a == t.b) return {};
    const auto joined = [&](Id a, Id b) { return emit(Op::join, t.dtype, {a, b}); };
    if (low.op == Op::select && low.a == high.a) {
      return emit(low.op, t.dtype, {low.a, joined(low.b, high.b), joined(low.c, high.c)});
    }
    if (low.op >= Op::bit_and && low.op <= Op::bit_xor) {
      return emit(low.op, t.dtype, {joined(low.a, high.a), joined(low.b, high.b)});
    }
    if (low.op == Op::bit_not) return emit(low.op, t.dtype, {joined(low.a, high.a)});
    return {};
  }

  Builder& builder_;
};

}  // namespace

std::optional<Id> simplify(Builder& builder, Instruction& instruction) {
  if (instruction.operands.empty()) return {};
  return Simplifier(builder).run(instruction);
}

}  // namespace restride::lang
