// An element-wise function, evaluated on contiguous elements by the vector executor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "lang/builder.hpp"

namespace restride::cpu {

struct BlockInput {
  DType dtype = DType::uint8;  ///< Not bool, which is stored as uint8.
  /// Whether one element stands for the whole block.
  bool uniform = false;
};

struct BlockOptions {
  /// Write the output's whole cache lines past the cache. The caller fences once, after its last
  /// call on that thread.
  bool stream = false;
  /// Prefetch a little ahead in the inputs, past `count` too: for inputs that come from memory.
  bool prefetch = false;
};

/// Many threads may call one at once. A call allocates nothing but its thread's Workspace.
class BlockFunction {
 public:
  static constexpr int max_inputs = 128;

  /// Takes one lane for each input and gives one lane that is not bool, with no control flow and no
  /// memory access.
  using Body = std::function<lang::Value(lang::Builder&, std::span<const lang::Value> inputs)>;

  /// Binds the SIMD target that is current.
  BlockFunction(std::span<const BlockInput> inputs, const Body& body);
  BlockFunction(BlockFunction&&) noexcept;
  BlockFunction& operator=(BlockFunction&&) noexcept;
  ~BlockFunction();

  /// out[i] = body(inputs[0][i], ...) for i in [0, count), where a uniform input is read at 0.
  /// Any count serves: long ones are cut into blocks that stay in L1. Addresses need only their
  /// dtype's alignment, and no byte outside the elements is touched. `out` may be exactly an input
  /// of the same width that is not uniform; otherwise it overlaps none.
  void operator()(std::byte* out, const std::byte* const* inputs, std::int64_t count,
                  BlockOptions options = {}) const;

 private:
  struct Plan;
  std::unique_ptr<const Plan> plan_;
};

}  // namespace restride::cpu
