#include <string>

#include "bindings.hpp"
#include "core/text.hpp"
#include "restride/compare.hpp"

namespace restride::python {
namespace {

using nb::handle;
using namespace nb::literals;

template <class... Handles>
bool any_expr(Handles... objects) {
  return ((as_expr(objects) != nullptr) || ...);
}

struct Binary {
  const char* name;
  void (*eager)(Output, const Operand&, const Operand&, Stream);
  Expr (*deferred)(const Term&, const Term&);
  const char* formula;
  /// Of [0, 1, 2] and 1.
  const char* example;
};

void bind_binary(nb::module_& module, const Binary& binary, std::string_view rule) {
  const auto function = [op = std::string_view(binary.name), eager = binary.eager,
                         deferred = binary.deferred](handle a, handle b, handle out) {
    if (any_expr(a, b)) return lazy_result(op, deferred(to_term(op, a), to_term(op, b)), out);
    Call call(op);
    const Operand left = call.operand(a);
    const Operand right = call.operand(b);
    return call.produce(out, [&](Output to, Stream stream) { eager(to, left, right, stream); });
  };
  const std::string doc = formatted(
      "Return the bool array {}. Operands broadcast, and one may be a number.\n\n{}\n\n"
      ">>> rs.{}(np.arange(3), 1).tolist()\n{}",
      binary.formula, rule, binary.name, binary.example);
  module.def(binary.name, function, "a"_a, "b"_a, nb::kw_only(), out_keyword(), doc.c_str());
}

nb::object py_logical_not(handle x, handle out) {
  constexpr std::string_view op = "logical_not";
  if (const Expr* expr = as_expr(x)) return lazy_result(op, logical_not(*expr), out);
  Call call(op);
  const View& view = call.input(x);
  return call.produce(out, [&](Output to, Stream stream) { logical_not(to, view, stream); });
}

nb::object py_where(handle mask, handle a, handle b, handle out) {
  constexpr std::string_view op = "where";
  if (any_expr(mask, a, b)) {
    return lazy_result(op, where(to_term(op, mask), to_term(op, a), to_term(op, b)), out);
  }
  Call call(op);
  const Operand choice = call.operand(mask);
  const Operand first = call.operand(a);
  const Operand second = call.operand(b);
  return call.produce(out,
                      [&](Output to, Stream stream) { where(to, choice, first, second, stream); });
}

nb::object py_masked_fill(handle x, handle mask, handle value, handle out) {
  constexpr std::string_view op = "masked_fill";
  if (any_expr(x, mask, value)) {
    return lazy_result(op, masked_fill(to_expr(op, x), to_term(op, mask), to_term(op, value)), out);
  }
  Call call(op);
  const View& view = call.input(x);
  const View& choice = call.input(mask);
  const Operand fill = call.operand(value);
  return call.produce(
      out, [&](Output to, Stream stream) { masked_fill(to, view, choice, fill, stream); });
}

nb::object py_masked_fill_in_place(handle x, handle mask, handle value) {
  constexpr std::string_view op = "masked_fill_";
  if (any_expr(mask, value)) {
    return lazy_result(op, masked_fill(to_expr(op, x), to_term(op, mask), to_term(op, value)), x);
  }
  Call call(op);
  const MutableView& view = call.destination(x);
  const View& choice = call.input(mask);
  const Operand fill = call.operand(value);
  return call.update([&](Stream stream) { masked_fill_(view, choice, fill, stream); });
}

}  // namespace

void bind_comparisons(nb::module_& module) {
  for (const Binary& comparison : std::initializer_list<Binary>{
           {"equal", equal, equal, "a == b", "[False, True, False]"},
           {"not_equal", not_equal, not_equal, "a != b", "[True, False, True]"},
           {"less", less, less, "a < b", "[True, False, False]"},
           {"less_equal", less_equal, less_equal, "a <= b", "[True, True, False]"},
           {"greater", greater, greater, "a > b", "[False, False, True]"},
           {"greater_equal", greater_equal, greater_equal, "a >= b", "[False, True, True]"}}) {
    bind_binary(module, comparison, "It is exact for every pair of dtypes, and NaN is unordered.");
  }
  for (const Binary& connective : std::initializer_list<Binary>{
           {"logical_and", logical_and, logical_and, "a and b", "[False, True, True]"},
           {"logical_or", logical_or, logical_or, "a or b", "[True, True, True]"},
           {"logical_xor", logical_xor, logical_xor, "a xor b", "[True, False, False]"}}) {
    bind_binary(module, connective, "Any value but zero is true.");
  }

  module.def("logical_not", py_logical_not, "x"_a, nb::kw_only(), out_keyword(),
             R"(Return the bool array that is true where `x` is zero.

>>> rs.logical_not(np.arange(3)).tolist()
[True, False, False])");

  module.def("where", py_where, "mask"_a, "a"_a, "b"_a, nb::kw_only(), out_keyword(),
             R"(Return `a` where the bool `mask` is true and `b` elsewhere, in their promoted dtype.

>>> rs.where(np.array([True, False]), np.array([1, 2]), -1).tolist()
[1, -1])");

  module.def("masked_fill", py_masked_fill, "x"_a, "mask"_a, "value"_a, nb::kw_only(),
             out_keyword(), R"(Return `value` where the bool `mask` is true, and `x` elsewhere.

>>> rs.masked_fill(np.array([1, 2]), np.array([True, False]), 0).tolist()
[0, 2])");

  module.def("masked_fill_", py_masked_fill_in_place, "x"_a, "mask"_a, "value"_a,
             R"(Write `value` where the bool `mask`, which broadcasts to `x`, is true. Returns `x`.

>>> rs.masked_fill_(np.ones((2, 2), int), np.array([True, False]), 0).tolist()
[[0, 1], [0, 1]])");
}

}  // namespace restride::python
