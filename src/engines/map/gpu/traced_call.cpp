#include "engines/map/gpu/traced_call.hpp"

#include "core/fail.hpp"
#include "engines/map/gpu/chunk_band.hpp"
#include "engines/map/gpu/geometry.hpp"
#include "engines/map/trace.hpp"

namespace restride::map {

using lang::Value;

Signature::Signature(const Job& job)
    : function(job.function),
      sides(job.sides),
      read_inside(job.inputs.size(), true),
      read_outside(job.inputs.size(), true),
      bands(static_cast<int>(job.bands.size())) {
  for (const Walk& walk : job.inputs) inputs.push_back(storage_of(walk.dtype));
  for (const Node& node : function) {
    if (node.op == NodeOp::scalar)
      scalars.push_back({node.op, storage_of(node.dtype), node.operands});
  }
  for (const Lookup& lookup : job.lookups) {
    if (lookup.fill < 0) continue;
    scalars.push_back(
        {NodeOp::scalar, inputs[lookup.input], {static_cast<std::uint16_t>(lookup.fill)}});
  }
  if (!sides) return;
  read_inside = job.inputs_of(sides->inside);
  read_outside = job.inputs_of(sides->outside);
}

bool Signature::keeps_inside() const { return sides && function[sides->inside].op == NodeOp::keep; }

bool Signature::keeps_outside() const {
  return sides && function[sides->outside].op == NodeOp::keep;
}

TracedCall::TracedCall(lang::Builder& k, const Signature& signature) : signature_(&signature) {
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    inputs_.push_back(k.argument(DType::uint64));
  }
  for (const Node& node : signature.scalars) scalars_.push_back(k.argument(node.dtype));
}

const Value& TracedCall::scalar(int position, DType dtype) const {
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    const Node& node = signature_->scalars[i];
    if (node.operands[0] == position && node.dtype == dtype) return scalars_[i];
  }
  internal_error("a scalar is not among the kernel's");
}

Value TracedCall::evaluate(int node, const Chunk& chunk) const {
  const auto read = [&](const Node& leaf) {
    if (leaf.op == NodeOp::scalar) return scalar(leaf.operands[0], storage_of(leaf.dtype));
    if (leaf.op == NodeOp::input) return chunk.inputs[leaf.operands[0]];
    return lanes_with(chunk.band_bits[leaf.operands[0]], chunk.lanes);
  };
  return trace(signature_->function, node, read).spread(chunk.lanes);
}

CallBinder::CallBinder(const Job& job, bool aligned) : scalars_(Signature(job).scalars) {
  for (const Walk& walk : job.inputs)
    inputs_.push_back({walk.valid, aligned ? aligned_start(walk) : 0});
}

}  // namespace restride::map
