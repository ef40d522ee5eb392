// The tuned numbers of scatters on the CPU. Times are from one core of a Zen 3; those without a
// time follow from cache sizes. python -m restride bench --device cpu --family index,index-more
#pragma once

#include <cstdint>

namespace restride::index::host::tuning {

/// The work that is worth a thread's while. An update counts as its values and this much more.
inline constexpr std::int64_t task_bytes = 256 << 10;
inline constexpr std::int64_t update_bytes = 16;

/// Cells up to here are not prefetched: 8M sums into 50,000 cells took 8.8 ms, and 9.1 ms with it.
inline constexpr std::int64_t cached_bytes = 1 << 20;
/// How far ahead indices and values are prefetched: 8M sums into 1000 cells took 5.8 ms, not 7.0.
inline constexpr std::int64_t stream_lead_bytes = 2048;
/// From this length on, a line of updates repays the setting up of the unrolled loop.
inline constexpr std::int64_t long_line = 32;
/// Below this length, starting a loop along a line costs more than the line.
inline constexpr std::int64_t short_line = 8;

/// The largest private table, where there is another way: a share of the last level of cache.
inline constexpr std::int64_t max_private_bytes = 16 << 20;
/// Long rows are read well in any order, so they are sorted sooner. For 512K rows of 256 bytes into
/// 25 MB, both orders took 23 ms.
inline constexpr std::int64_t long_row_bytes = 192;
inline constexpr std::int64_t max_private_long_row_bytes = 4 << 20;
/// Sorting a row costs as much as clearing and merging this much of a table. With twice as much for
/// each row, tables take 1.4 times as long; with half, they are level or faster.
inline constexpr std::int64_t sorted_row_bytes = 64;
/// Bounds the scratch memory of a dense table. Sparser updates are hashed.
inline constexpr std::int64_t max_cells_per_position = 4;
/// Copies of a tiny table, which fit L1 together. 4M sums into 4 cells run at memory speed, 3.1 ms.
inline constexpr std::int64_t lanes = 4;
inline constexpr std::int64_t max_lane_bytes = 4 << 10;
/// Fewer updates than this do not repay clearing and merging the copies.
inline constexpr std::int64_t min_lane_updates = 8192;
/// As many tasks as keep a large machine busy.
inline constexpr std::int64_t many_panels = 16;

/// A bin gets a table's pages whole, so that few lines are in two bins.
inline constexpr std::int64_t bin_page_bytes = 4096;
/// Bins keep a large machine busy, and the lines that a chunk is writing fit L1.
inline constexpr int min_bin_bits = 5;
inline constexpr int max_bin_bits = 8;
/// A chunk's updates for each bin, on average.
inline constexpr std::int64_t min_segment_updates = 64;
/// Bounds the bins' scratch memory. A chunk has about a task's bytes.
inline constexpr std::int64_t max_round_chunks = 1024;
/// A whole row must fit a block.
inline constexpr std::int64_t max_binned_row_bytes = 512;
/// Into a table that is in the cache, fewer updates do not repay waking the threads twice.
inline constexpr std::int64_t min_binned_updates = 1 << 17;
/// The threads from which bins pay. They cost about 5 ns an update, where one in the last level of
/// cache costs 2 ns, and one in L2 or next to the one before costs 1 ns. Out of cache two threads
/// do: 8M sums into 8M cells take 28 ms, and 48 ms on one.
inline constexpr std::int64_t far_bin_threads = 3;
inline constexpr std::int64_t near_bin_threads = 8;
/// The indices that show whether neighbouring updates have neighbouring cells.
inline constexpr std::int64_t sample_indices = 64;

/// From this many positions on, a destination or a source that lies across the other is turned to
/// match it. Two million sums of rows of 64 then take a sixth of the time; at 5000 the gain is
/// uncertain.
inline constexpr std::int64_t min_turned_positions = 16384;

/// Rows that fill a cache line may be read out of order.
inline constexpr std::int64_t wide_row_bytes = 64;
/// The counters of one pass of the sort fit L1, and the lines that it writes L2.
inline constexpr std::int64_t max_digit_bits = 11;
/// Each chunk of sorted rows has one row of scratch memory.
inline constexpr std::int64_t min_chunk_rows = 8;
/// The accumulators of the groups that are reduced together, which stay in L1.
inline constexpr std::int64_t group_batch_bytes = 12 << 10;

/// Counting bytes first clears as many counters as this.
inline constexpr std::int64_t min_histogram_length = 2048;
/// The scratch memory that a thread keeps, so that small calls do not allocate.
inline constexpr std::int64_t kept_scratch_bytes = 1 << 20;

}  // namespace restride::index::host::tuning
