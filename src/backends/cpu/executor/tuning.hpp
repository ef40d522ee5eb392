// The executor's tuned numbers. The evidence is from one Zen 3 core: build/bench/executor.
#pragma once

#include <cstdint>

namespace restride::cpu::tuning {

/// A block's temporaries leave half of a 32 KiB L1 to the arrays.
inline constexpr std::int64_t block_bytes = 16 << 10;
/// Twenty steps out of cache: 1.7x a fused loop with 256 or 512 lanes, 2.0x with 1024. In cache,
/// 256 is 15% slower than the others. Functions of narrower values get as many more lanes.
inline constexpr std::int64_t max_block_lanes = 512;
/// In the widest input. It saves 5% to 25% out of cache. At 4096 most of the gain is gone.
inline constexpr std::int64_t prefetch_bytes = 1024;

/// A kernel with no loop and fewer threads than this takes less time than waking another core.
inline constexpr std::int64_t least_parallel_threads = 1 << 15;
/// Enough shares of a grid to even out uneven cores. Each sets up its own registers.
inline constexpr std::int64_t tasks_per_core = 8;

}  // namespace restride::cpu::tuning
