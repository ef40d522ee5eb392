// The buffers of work on the CPU, which are too large for a thread's stack.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/thread_owned.hpp"

namespace restride::cpu {

/// Uninitialised bytes, aligned to a cache line, that are taken and given back like a stack frame.
/// They come from one block for each thread, so only a thread's first can fail to be allocated.
class Workspace {
 public:
  explicit Workspace(std::int64_t bytes) : block_(&thread_owned<Block>()), start_(block_->used) {
    ensure(bytes <= capacity - start_, "a plan needs more than a thread's workspace");
    block_->used += round_up(bytes, alignment);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { block_->used = start_; }

  /// Allocates this thread's block, if it has none.
  static void reserve() { thread_owned<Block>(); }

  [[nodiscard]] std::byte* data() const { return block_->bytes.data() + start_; }

 private:
  static constexpr std::int64_t alignment = 64;
  /// The largest tile and the longest function take under two thirds of it. Pages that are never
  /// touched cost nothing, and it is too small to be given a huge one.
  static constexpr std::int64_t capacity = 1536 << 10;

  struct Block {
    Block() {}  // NOLINT(*-member-init, *-use-equals-default): the bytes must not be cleared.

    std::int64_t used = 0;
    alignas(alignment) std::array<std::byte, capacity> bytes;
  };

  Block* block_;
  std::int64_t start_;
};

}  // namespace restride::cpu
