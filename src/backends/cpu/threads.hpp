// Parallel loops on OpenMP's pool.
#pragma once

#include <cstdint>

namespace restride::cpu {

using RangeBody = void (*)(const void* context, std::int64_t begin, std::int64_t end);

/// parallel_for, with the body's type erased.
void run_in_parallel(std::int64_t count, std::int64_t grain, RangeBody body, const void* context);

/// Calls `body(begin, end)` on ranges that cover [0, count) once, and waits for them. `body` must
/// not throw. Each thread starts on its own even share, `grain` items at a time, and then helps the
/// others. Up to `grain` items, in a forked child, or inside another parallel loop, there is one
/// call on the caller's thread. It allocates only a thread's Workspace, and throws only before
/// any work is done.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t grain, const Body& body) {
  if (count <= grain) {
    body(std::int64_t{0}, count);
    return;
  }
  const RangeBody call = [](const void* context, std::int64_t begin, std::int64_t end) {
    (*static_cast<const Body*>(context))(begin, end);
  };
  run_in_parallel(count, grain, call, &body);
}

}  // namespace restride::cpu
