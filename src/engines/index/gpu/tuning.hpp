// The GPU scatter strategies' tuned numbers, and what was seen beside them on an H100 or H200 with
//   python -m restride bench --device cuda --peers none --family index,index-more
#pragma once

#include <cstdint>

namespace restride::index {

struct GpuTuning {
  int threads = 256;

  /// Comparing every pair of indices on a line takes one launch and no scratch, where a sort takes
  /// ten launches. It is used for lines this short, or up to the longest if the whole job makes
  /// this few comparisons.
  int pairwise_short_length = 16;
  int pairwise_max_length = 1024;
  std::int64_t pairwise_max_comparisons = 1 << 26;

  /// Below this many positions, atomics go straight to the destination, unless each cell gets this
  /// many. So they do if no line is this long.
  std::int64_t shared_min_positions = 1 << 17;
  int crowded_positions = 32;
  int hot_min_length = 1024;
  /// With half as many, sorted indices are 17% slower.
  int shared_threads = 1024;
  /// Chunks that a thread reads at once. Two scalar items are 7% slower; two rows merge too little.
  int scalar_items = 1;
  int row_items = 4;
  /// A table of 20,000 cells is 2.2 times as fast as a cache.
  int table_max_bytes = 216 << 10;
  /// A small table is repeated up to this size, so that a subgroup's threads do not collide: 256
  /// counters in 4 KiB are half as fast. Two groups of this size fit on a multiprocessor.
  int table_copies_bytes = 100 << 10;
  /// The rest of a multiprocessor's memory holds the loads in flight: at 200 KiB a max is 19%
  /// slower.
  int cache_bytes = 96 << 10;
  /// Floats are added in shared memory by compare-exchange, which queues at a hot key. Zipf indices
  /// take 37% less time with four caches than with one, and more again with eight.
  int cache_copies = 4;

  /// The positions and cells that make a group of the local route worth starting, and the positions
  /// that a thread reads at once.
  int local_elements = 8192;
  int local_items = 4;

  // The routes' costs, in a multiprocessor's cycles, from --random 3000 --sizes 256K 256M.
  /// A further launch, with its share of allocating scratch.
  double launch_cycles = 12000;
  /// A position of the local route: with one atomic, with a sum by compare-exchange, and with a
  /// product.
  double local_position_cycles = 0.55;
  double local_exchange_cycles = 0.9;
  double local_product_cycles = 2.4;
  double local_cell_cycles = 0.5;
  /// At a cell of its own in global memory.
  double atomic_cycles = 3;
  double comparison_cycles = 0.06;
  /// What one thread of the pairwise route waits for a comparison and for a value, and what a group
  /// of the local route waits in all. These three are estimates from the caches' latencies.
  double serial_comparison_cycles = 30;
  double serial_fetch_cycles = 500;
  double local_wait_cycles = 1000;
  double sort_cycles = 12;

  /// From this many positions on, a destination that lies across the source is turned to match it.
  /// It is an estimate of what repays two more launches.
  std::int64_t turned_min_positions = 4 << 20;

  /// Rows at least this wide are sorted, rather than accumulated in a scratch table.
  int sort_min_width = 16;
  /// Sorting takes about 45 us and 45 ps an index, which rows this long in a job this large repay.
  int sort_min_row_bytes = 192;
  int sort_min_bytes = 128 << 20;
  /// For products, this many positions do.
  int sort_min_products = 4 << 20;
  /// 512 threads of 8 keys are 6% slower.
  int sort_threads = 256;
  int sort_items = 16;
  /// The entries that a thread reduces, and of these, how many it loads at once. A span of 32, or a
  /// batch of 8, is 5 to 10% slower. Carries are few, so they wait on latency alone.
  int max_span = 64;
  int batch = 4;
  int carry_span = 32;
  int carry_batch = 8;
};

}  // namespace restride::index
