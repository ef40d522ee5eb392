// A job's function and its operands inside a kernel, and how a launch passes them.
#pragma once

#include "engines/gpu/kernel.hpp"
#include "engines/map/job.hpp"

namespace restride::map {

/// The part of a job that its kernel's code depends on.
struct Signature {
  explicit Signature(const Job& job);

  std::vector<Node> function;
  std::optional<Sides> sides;
  std::vector<DType> inputs;
  /// For each input, whether the inside, and the outside, of the root band reads it.
  std::vector<bool> read_inside;
  std::vector<bool> read_outside;
  int bands = 0;
  /// The scalar nodes, then the lookups' fills as if they were such.
  std::vector<Node> scalars;

  void add_to(KernelKey& key) const { key << function << inputs << scalars << sides.has_value(); }

  [[nodiscard]] DType out() const { return function.back().dtype; }
  [[nodiscard]] bool keeps_inside() const;
  [[nodiscard]] bool keeps_outside() const;
  [[nodiscard]] bool keeps() const { return keeps_inside() || keeps_outside(); }
};

/// Declares the arguments that CallBinder passes.
class TracedCall {
 public:
  TracedCall(lang::Builder& k, const Signature& signature);

  [[nodiscard]] const Signature& signature() const { return *signature_; }
  [[nodiscard]] const lang::Value& input(std::size_t i) const { return inputs_[i]; }
  [[nodiscard]] const lang::Value& scalar(int position, DType dtype) const;

  /// One chunk's elements: its inputs in their storage dtypes, and the lane bits of its bands.
  struct Chunk {
    int lanes;
    std::vector<lang::Value> inputs;
    std::vector<lang::Value> band_bits;
  };

  [[nodiscard]] lang::Value evaluate(int node, const Chunk& chunk) const;
  [[nodiscard]] lang::Value evaluate(const Chunk& chunk) const {
    return evaluate(static_cast<int>(signature_->function.size()) - 1, chunk);
  }

 private:
  const Signature* signature_;
  std::vector<lang::Value> inputs_;
  std::vector<lang::Value> scalars_;
};

/// Passes each input's address, then each scalar.
class CallBinder {
 public:
  /// With `aligned`, the kernel gets aligned_start of each input in place of its origin.
  CallBinder(const Job& job, bool aligned);

  void bind(gpu::Kernel::Call& call, const Bindings& bindings) const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      call.reads(bindings.inputs[i], inputs_[i].valid, inputs_[i].offset_bytes);
    }
    for (const Node& node : scalars_) call.passes(node.dtype, bindings.scalars[node.operands[0]]);
  }

 private:
  struct Place {
    ByteRange valid;
    std::int64_t offset_bytes;
  };

  std::vector<Place> inputs_;
  std::vector<Node> scalars_;
};

}  // namespace restride::map
