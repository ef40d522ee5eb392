#include "ops/expr_builder.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/scalars.hpp"

namespace restride::ops {
namespace {

using detail::ExprNode;
using map::NodeOp;

std::uint64_t new_origin() {
  static std::atomic<std::uint64_t> count{0};
  return count.fetch_add(1, std::memory_order_relaxed);
}

/// The position of the first match, or the size.
template <class List, class Matches>
std::size_t position_in(const List& list, const Matches& matches) {
  return std::find_if(list.begin(), list.end(), matches) - list.begin();
}

template <class T>
void add_new(std::vector<T>& list, const T& item) {
  if (!std::ranges::contains(list, item)) list.push_back(item);
}

/// Indirect leaves are the same only if they are one object: their lookups are held elsewhere.
bool same_leaf(const Leaf& a, const Leaf& b) {
  return &a == &b ||
         (!a.backing && !b.backing && a.pending == b.pending && same_elements(a.view, b.view));
}

int count_temporaries(const ExprNode& expr) {
  std::vector<const ExprNode*> distinct;
  for (const auto& leaf : expr.leaves) {
    if (leaf->pending) add_new(distinct, leaf->pending.get());
  }
  int count = 0;
  for (const ExprNode* pending : distinct) count += 1 + count_temporaries(*pending);
  return count;
}

}  // namespace

ExprBuilder::ExprBuilder(std::string_view op)
    : recipe_(op), result_(std::make_shared<ExprNode>()) {}

void ExprBuilder::inherit(const Expr& operand) {
  for (const auto& owner : operand.node()->owners) add_new(result_->owners, owner);
  for (const auto& check : operand.node()->checks) add(check);
}

Ref ExprBuilder::add(const Expr& operand) {
  const ExprNode& from = *operand.node();
  const std::size_t known_leaves = result_->leaves.size();
  const bool first = known_leaves == 0;
  recipe_.require_device(operand.device());
  broadcast_with(recipe_.op(), result_->shape, from.shape);
  count_elements(recipe_.op(), result_->shape);
  inherit(operand);

  SmallVector<std::uint16_t, map::max_nodes> moved;
  for (map::Node node : from.function) {
    const std::uint16_t position = node.operands[0];
    Ref ref;
    if (node.op == NodeOp::input) {
      ref = add_leaf(from.leaves[position]);
    } else if (node.op == NodeOp::scalar) {
      ref = add_constant(from.constants[position], node.dtype);
    } else if (node.op == NodeOp::band) {
      ref = add_band(from.bands[position]);
    } else {
      for (int i = 0; i < arity(node.op); ++i) node.operands[i] = moved[node.operands[i]];
      const std::optional<Ref> known = first ? std::nullopt : find(node);
      const auto [a, b, c] = node.operands;
      ref = known ? *known : recipe_.apply(node.op, node.dtype, {a}, {b}, {c});
    }
    moved.push_back(ref.node);
  }
  add_lookups(from, known_leaves);
  return recipe_.ref(moved.back());
}

Argument ExprBuilder::add(const Term& operand) {
  if (operand.expr() != nullptr) return argument(add(*operand.expr()));
  return {.scalar = &operand.scalar()};
}

Ref ExprBuilder::add(const Scalar& scalar, DType dtype) {
  return add_constant({stored_bits(recipe_.op(), scalar, dtype), new_origin()}, dtype);
}

std::int16_t ExprBuilder::position_of(const Leaf& leaf) const {
  return static_cast<std::int16_t>(
      position_in(result_->leaves, [&](const auto& known) { return same_leaf(*known, leaf); }));
}

void ExprBuilder::add(const map::Lookup& lookup) {
  if (result_->lookups.size() == map::max_lookups) recipe_.refuse_size(map::max_lookups, "lookups");
  result_->lookups.push_back(lookup);
}

void ExprBuilder::add(const std::shared_ptr<const IndexCheck>& check) {
  add_new(result_->checks, check);
}

Expr ExprBuilder::finish() {
  if (count_temporaries(*result_) > max_temporaries) {
    recipe_.refuse_size(max_temporaries, "operands that need a temporary");
  }
  if (recipe_.function().size() > max_expr_nodes) recipe_.refuse_size(max_expr_nodes, "steps");
  result_->function.assign(recipe_.function().begin(), recipe_.function().end());
  for (const ElementBits& bits : recipe_.scalars().subspan(result_->constants.size())) {
    result_->constants.push_back({bits, new_origin()});
  }
  result_->bands.assign(recipe_.bands().begin(), recipe_.bands().end());
  return Expr(std::move(result_));
}

Ref ExprBuilder::add_leaf(const std::shared_ptr<const Leaf>& leaf) {
  auto& leaves = result_->leaves;
  const std::size_t at = position_of(*leaf);
  if (at < leaves.size()) return leaf_node(NodeOp::input, leaf->view.dtype(), at);
  leaves.push_back(leaf);
  return recipe_.read(leaf->view);
}

void ExprBuilder::add_lookups(const ExprNode& from, std::size_t known_leaves) {
  for (map::Lookup lookup : from.lookups) {
    lookup.input = position_of(*from.leaves[lookup.input]);
    if (std::cmp_less(lookup.input, known_leaves)) continue;
    lookup.index = position_of(*from.leaves[lookup.index]);
    if (lookup.fill >= 0) lookup.fill = position_of(from.constants[lookup.fill]);
    add(lookup);
  }
}

std::int16_t ExprBuilder::position_of(const ExprNode::Constant& constant) const {
  return static_cast<std::int16_t>(position_in(
      result_->constants, [&](const auto& known) { return known.origin == constant.origin; }));
}

Ref ExprBuilder::add_constant(const ExprNode::Constant& constant, DType dtype) {
  auto& constants = result_->constants;
  const std::size_t at = position_of(constant);
  if (at < constants.size()) return leaf_node(NodeOp::scalar, dtype, at);
  constants.push_back(constant);
  return recipe_.constant(constant.bits, dtype);
}

Ref ExprBuilder::add_band(const map::Band& band) {
  const std::size_t at = position_in(recipe_.bands(), [&](const map::Band& known) {
    return known.steps == band.steps && known.low == band.low && known.high == band.high;
  });
  if (at < recipe_.bands().size()) return leaf_node(NodeOp::band, DType::boolean, at);
  return recipe_.band(band);
}

std::optional<Ref> ExprBuilder::find(const map::Node& node) const {
  const std::size_t at = position_in(recipe_.function(), [&](const map::Node& known) {
    return known.op == node.op && known.dtype == node.dtype && known.operands == node.operands;
  });
  if (at == recipe_.function().size()) return std::nullopt;
  return recipe_.ref(static_cast<int>(at));
}

Ref ExprBuilder::leaf_node(NodeOp op, DType dtype, std::size_t position) const {
  return find({op, dtype, {static_cast<std::uint16_t>(position)}}).value();
}

}  // namespace restride::ops
