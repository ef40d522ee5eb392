// Expressions as text.

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/scalars.hpp"
#include "core/text.hpp"
#include "ops/expr_node.hpp"

namespace restride {
namespace {

using detail::ExprNode;
using map::NodeOp;

struct Text {
  std::string text;
  /// Whether it needs parentheses next to an operator.
  bool infix = false;

  [[nodiscard]] std::string wrapped() const { return infix ? "(" + text + ")" : text; }
};

std::string_view spelling(NodeOp op) {
  static constexpr auto spellings = std::to_array<std::pair<NodeOp, std::string_view>>({
      {NodeOp::negate, "-"},        {NodeOp::abs, "abs"},         {NodeOp::conj, "conj"},
      {NodeOp::round, "round"},     {NodeOp::bit_not, "~"},       {NodeOp::bit_and, "&"},
      {NodeOp::bit_or, "|"},        {NodeOp::bit_xor, "^"},       {NodeOp::add, "+"},
      {NodeOp::subtract, "-"},      {NodeOp::multiply, "*"},      {NodeOp::divide, "/"},
      {NodeOp::minimum, "minimum"}, {NodeOp::maximum, "maximum"}, {NodeOp::equal, "=="},
      {NodeOp::not_equal, "!="},    {NodeOp::less, "<"},          {NodeOp::less_equal, "<="},
      {NodeOp::where, "where"},
  });
  for (const auto& [spelled, text] : spellings) {
    if (spelled == op) return text;
  }
  internal_error("an expression with a node that has no spelling");
}

std::string constant_text(const ElementBits& bits, DType dtype) {
  const Scalar value = scalar_of(bits, dtype);
  if (!is_float(dtype) || dtype == DType::float64) return to_string(value);
  // The shortest digits that float32 needs, so that 0.1 prints as 0.1.
  return formatted("{}", static_cast<float>(std::get<double>(value.number())));
}

/// In terms of the result's indices: "0 <= i1 - i0 <= 4".
std::string band_text(const map::Band& band, int rank) {
  std::string added;
  std::string subtracted;
  for (int i = 0; i < band.steps.size(); ++i) {
    const int axis = rank - band.steps.size() + i;
    if (band.steps[i] > 0) added += formatted("{}i{}", added.empty() ? "" : " + ", axis);
    if (band.steps[i] < 0) subtracted += formatted(" - i{}", axis);
  }
  return formatted("{} <= {}{} <= {}", band.low, added.empty() ? "0" : added, subtracted,
                   band.high);
}

std::string leaf_text(const ExprNode& expr, int position) {
  std::string text = formatted("x{}", position);
  for (const map::Lookup& lookup : expr.lookups) {
    if (lookup.input == position) text += formatted("[x{}]", lookup.index);
  }
  return text;
}

std::string leaf_definition(const ExprNode& expr, int position) {
  const ops::Leaf& leaf = *expr.leaves[position];
  const View& array = leaf.backing ? *leaf.backing : leaf.view;
  return formatted("{}: {}{}{}", leaf_text(expr, position), name_of(array.dtype()),
                   to_string(array.shape()),
                   leaf.pending ? " from {" + to_string(Expr(leaf.pending)) + "}" : "");
}

Text step_text(const ExprNode& expr, const map::Node& node, const std::vector<Text>& texts) {
  const auto [a, b, c] = node.operands;
  if (node.op == NodeOp::input) return {leaf_text(expr, a)};
  if (node.op == NodeOp::scalar) return {constant_text(expr.constants[a].bits, node.dtype)};
  if (node.op == NodeOp::band) return {band_text(expr.bands[a], expr.shape.size()), true};

  const std::string_view name = node.op == NodeOp::cast ? name_of(node.dtype) : spelling(node.op);
  if (name.size() > 2) {
    std::vector<std::string_view> arguments(arity(node.op));
    for (int i = 0; i < arity(node.op); ++i) arguments[i] = texts[node.operands[i]].text;
    return {formatted("{}({})", name, join(arguments))};
  }
  if (arity(node.op) == 1) return {formatted("{}{}", name, texts[a].wrapped())};
  if (name[0] == '<' && expr.function[a].op == NodeOp::scalar) {
    return {formatted("{} >{} {}", texts[b].wrapped(), name.substr(1), texts[a].text), true};
  }
  return {formatted("{} {} {}", texts[a].wrapped(), name, texts[b].wrapped()), true};
}

}  // namespace

std::string to_string(const Expr& expr) {
  const ExprNode& whole = *expr.node();
  std::vector<int> uses(whole.function.size());
  for (const map::Node& node : whole.function) {
    for (int i = 0; i < arity(node.op); ++i) ++uses[node.operands[i]];
  }

  // A step that is used twice gets a name, so the text grows no faster than the expression.
  std::vector<Text> texts;
  std::vector<std::string> names;
  for (const map::Node& node : whole.function) {
    Text text = step_text(whole, node, texts);
    if (arity(node.op) > 0 && uses[texts.size()] > 1) {
      const std::string name = formatted("t{}", names.size());
      names.push_back(formatted("{} = {}", name, text.text));
      text = {name};
    }
    texts.push_back(std::move(text));
  }
  for (int i = 0; i < std::ssize(whole.leaves); ++i) names.push_back(leaf_definition(whole, i));
  return formatted("{} with {}", texts.back().text, join(names));
}

}  // namespace restride
