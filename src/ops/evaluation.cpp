#include "ops/evaluation.hpp"

#include "ops/indices.hpp"

namespace restride {
namespace ops {
namespace {

using map::NodeOp;

constexpr std::string_view op = "evaluate";

/// A band at the root stays there, where the engine can skip the side that is dropped.
void cast_result(Recipe& recipe, DType dtype) {
  const map::Node root = recipe.function().back();
  if (root.dtype == dtype) return;
  const auto [mask, inside, outside] = root.operands;
  if (root.op != NodeOp::where || recipe.function()[mask].op != NodeOp::band) {
    recipe.cast(recipe.result(), dtype);
    return;
  }
  const Ref cast_inside = recipe.cast(recipe.ref(inside), dtype);
  const Ref cast_outside = recipe.cast(recipe.ref(outside), dtype);
  recipe.apply(NodeOp::where, dtype, recipe.ref(mask), cast_inside, cast_outside);
}

void evaluate_with(Recipe& recipe, const Output& out, const Expr& expr, Stream stream) {
  Evaluation evaluation;
  evaluation.load(recipe, expr, out.dtype().value_or(expr.dtype()), stream);
  recipe.run(out, expr.shape(), stream);
}

}  // namespace

void Evaluation::load(Recipe& recipe, const Expr& expr, DType dtype, Stream stream) {
  const detail::ExprNode& from = *expr.node();
  for (const map::Node& node : from.function) {
    const auto [a, b, c] = node.operands;
    if (node.op == NodeOp::input) {
      const Leaf& leaf = *from.leaves[a];
      recipe.read({.view = located(leaf, &leaf.view, stream),
                   .backing = located(leaf, leaf.backing.get(), stream),
                   .disjoint = false});
    } else if (node.op == NodeOp::scalar) {
      recipe.constant(from.constants[a].bits, node.dtype);
    } else if (node.op == NodeOp::band) {
      recipe.band(padded(from.bands[a], from.shape.size()));
    } else {
      recipe.apply(node.op, node.dtype, {a}, {b}, {c});
    }
  }
  recipe.use(from.lookups);
  cast_result(recipe, dtype);
  for (const auto& check : from.checks) {
    require_within("index_select", *located(check->index, &check->index.view, stream),
                   check->extent, stream);
  }
}

const View* Evaluation::located(const Leaf& leaf, const View* view, Stream stream) {
  if (view == nullptr || !leaf.pending) return view;
  const std::byte* const start = computed(leaf.pending, stream).data();
  return &views_.emplace_front(start + (address_of(view->data()) - pending_address), view->dtype(),
                               view->shape(), view->strides(), view->device());
}

const Array& Evaluation::computed(const std::shared_ptr<const detail::ExprNode>& pending,
                                  Stream stream) {
  for (const auto& [expr, array] : temporaries_) {
    if (expr == pending.get()) return array;
  }
  Array& array = temporaries_.emplace_front(pending.get(), Array{}).second;
  // On the heap, since this recurs for each temporary inside another.
  evaluate_with(*std::make_unique<Recipe>(op), array, Expr(pending), stream);
  return array;
}

}  // namespace ops

void evaluate(Output out, const Expr& expr, Stream stream) {
  ops::Recipe recipe(ops::op);
  ops::evaluate_with(recipe, out, expr, stream);
}

}  // namespace restride
