// The CPU strategies' tuned numbers. The evidence is from two Zen 3 cores (32 KiB L1, 512 KiB L2,
// 32 MiB L3), in shares of a plain copy's rate: python -m restride bench --device cpu
#pragma once

#include <cstdint>

namespace restride::map::host::tuning {

// Where a job lives, by the bytes that it touches.

/// An L2.
inline constexpr std::int64_t cached_bytes = 512 << 10;
/// Beyond this, tiles are prefetched and the output streams. At 16 MB that halves a copy's rate; at
/// 50 MB it gains 30%, and 60% on a transpose. A larger last level is shared by many cores.
inline constexpr std::int64_t max_cache_bytes = 24 << 20;

// A tile's bytes, over all operands. A thread's workspace holds up to 1.6 times the largest.

/// An L1. At half of it, shuffles of 3 channels fall from 85% to 70%.
inline constexpr std::int64_t small_tile_bytes = 32 << 10;
/// For spans in the shared cache, and for whole matrices. Band masks allow no more.
inline constexpr std::int64_t medium_tile_bytes = 64 << 10;
/// A tile and the next share L2. In slabs, permutes of 200 MB gain 3 to 7 points on whole tiles
/// of 192 KiB; half or twice this size loses 3.
inline constexpr std::int64_t large_tile_bytes = 128 << 10;
/// With several inputs. Comparing 64 MB with a transposed 64 MB takes one core 17 ms, and 22 ms in
/// tiles of 128 KiB.
inline constexpr std::int64_t joint_tile_bytes = 300 << 10;
/// A span stops growing at a page. 1 KiB does as well.
inline constexpr std::int64_t run_goal_bytes = 4096;

// Streaming and prefetching.

/// The shortest run that holds a whole line at any alignment.
inline constexpr std::int64_t min_stream_bytes = 128;
/// Shorter rows are joined in a buffer before they stream. With 8 KiB, filling triangles of
/// 2048x2048 float16 falls from 54% to 41%.
inline constexpr std::int64_t direct_stream_bytes = 2048;
/// From here on, over all operands, the executor prefetches within a row. Prefetching the next tile
/// between such rows instead loses 10% to 25% on selects.
inline constexpr std::int64_t long_row_bytes = 4096;

// Root bands. A part of a row costs about 30 cycles to move, and a call to compute.

/// Shorter rows are masked. The two ways are level between 128 and 512 bytes.
inline constexpr std::int64_t split_row_bytes = 256;
inline constexpr std::int64_t split_row_elements = 512;
/// The largest matrix that is drawn as a box for each row; a tile holds several of these.
inline constexpr std::int64_t overlay_rows = 48;

// Costs.

/// Of a byte of the output that is rearranged, which then does not stream, beside one of an input.
inline constexpr std::int64_t turned_output_cost = 2;

/// A call of the executor takes 20 ns, and each node adds a little.
inline constexpr std::int64_t call_cycles = 60;
inline constexpr std::int64_t node_cycles = 15;
inline constexpr std::int64_t part_cycles = 30;
inline constexpr std::int64_t staged_bytes_per_cycle = 8;
/// The least work for a thread. With a third of it, a flip of 250x250 bytes takes 40% longer.
inline constexpr std::int64_t thread_cycles = 12000;
/// A large job is dealt out in about this many ranges, of at most so many tiles.
inline constexpr std::int64_t ranges = 256;
inline constexpr std::int64_t max_range_tiles = 32;

}  // namespace restride::map::host::tuning
