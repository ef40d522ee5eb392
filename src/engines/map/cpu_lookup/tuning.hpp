// The tuned numbers of maps with lookups on the CPU. Times are from one core of a Zen 3; those
// without a time follow from cache sizes. python -m restride bench --device cpu --family index-more
#pragma once

#include <cstdint>

namespace restride::map::lookup::tuning {

/// A block's buffers fit L1.
inline constexpr std::int64_t block_bytes = 24 << 10;
/// Finding a block takes 0.1 us.
inline constexpr std::int64_t min_block_elements = 512;
/// Reading this many indices in order repays that, if they are not in L2: sums into 6 by 18 cells
/// take a third of the time that blocks along the batch do.
inline constexpr std::int64_t min_block_indices = 48;
/// The rows of a block, for an array that lies across it and has at least a few.
inline constexpr std::int64_t crosswise_rows = 32;
inline constexpr std::int64_t min_crosswise_rows = 4;
/// The work that is worth a thread's while. A lookup counts as its bytes and this much more.
inline constexpr std::int64_t task_bytes = 320 << 10;
inline constexpr std::int64_t lookup_bytes = 32;

/// How far ahead rows are prefetched. For random rows of 256 bytes, 2 and 4 KiB were equal, and
/// 8 KiB up to 14% slower.
inline constexpr std::int64_t prefetch_bytes = 2048;
inline constexpr std::int64_t max_prefetch_rows = 32;
/// Rows of a table that fits L2 are not prefetched, nor single elements of one that fits L3: the
/// processor overlaps those loads by itself.
inline constexpr std::int64_t cached_bytes = 512 << 10;
inline constexpr std::int64_t near_bytes = 8 << 20;

/// A table whose rows are not side by side is first copied so that they are, if this many elements
/// are read, and half as many rows as it has.
inline constexpr std::int64_t min_repacked_elements = 2048;
/// The rows that repay it. Bytes then move 2 to 7 times as fast; rows of 3 take twice as long.
inline constexpr std::int64_t min_repacked_row = 8;

/// Slices of this many elements, which lie this far apart, are copied in tiles. For channels-last
/// images that is 3 to 11 times as fast in bytes, and 1.4 to 3 times in float32.
inline constexpr std::int64_t min_slice_elements = 256;
inline constexpr std::int64_t min_slice_gap_bytes = 256;

/// Unless they consist of rows this long.
inline constexpr std::int64_t plain_row_bytes = 128;

/// The rows of a block that repay working out a byte shuffle. Three channels of bytes then move
/// 5 to 7 times as fast.
inline constexpr std::int64_t min_shuffled_rows = 32;

/// An output from this size on is written past the cache, like a copy's.
inline constexpr std::int64_t stream_bytes = 12 << 20;
/// Shorter rows go to the C library, which starts sooner than our loop and has not yet turned to
/// `rep movsb`.
inline constexpr std::int64_t library_copy_bytes = 2048;
/// Such rows are streamed one by one, while the next is prefetched. 64 MiB in rows of 8 KiB took
/// 7.3 ms so, and 10.0 ms by way of a buffer.
inline constexpr std::int64_t long_row_bytes = 1024;

}  // namespace restride::map::lookup::tuning
