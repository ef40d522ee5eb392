// The GPU map strategies' tuned numbers, and what was seen beside them on an H100 with
//   python -m restride bench --device cuda --peers none --random 200 --sizes 128M 512M
#pragma once

#include <cstdint>

namespace restride::map {

/// The widest access, and the unit in which tiles are staged.
inline constexpr int vector_bytes = 16;
/// Memory moves in sectors; writing part of one costs a read.
inline constexpr int sector_bytes = 32;
/// It is read two sectors at a time.
inline constexpr int fetch_bytes = 2 * sector_bytes;
/// The first cache serves one line a cycle, and shared memory one word from each bank.
inline constexpr int line_bytes = 128;
inline constexpr int banks = 32;

/// The numbers of CostModel. They are a robust least-squares fit, of the logarithm of the time, to
/// 26,000 plans for 2,000 random jobs of 1 to 512 MiB on an H100 and an H200. Among a large job's
/// plans, the one that they favour is on average 2.3% slower than the fastest. A slot is one
/// instruction of one thread, in a unit that the fit chose.
struct GpuCosts {
  // For one multiprocessor. The memory's rate lies between the two cards', 11.6 and 16.4.
  double memory_bytes_per_cycle = 14;
  double cache_bytes_per_cycle = 35.3;
  double slots_per_cycle = 60.1;
  double cycles_per_access = 0.85;
  // The limits combine as a norm with this exponent.
  double overlap = 4.3;
  // A group's life: its wait for the cache, what the memory adds to that, and each instruction.
  double cache_wait_cycles = 600;
  double memory_wait_cycles = 1000;
  double cycles_per_instruction = 3.4;
  // The least time between two groups' starts, and the lives that a launch takes to fill and drain.
  double group_start_cycles = 130;
  double tail_lives = 3;
  // What tiles lose, divided by the groups that a multiprocessor holds.
  double few_groups = 0.064;
  // The part of the cache that keeps a whole job between calls, and bytes that other groups want.
  double held_part_of_cache = 0.46;
  double kept_part_of_cache = 0.47;
  // Among this much of a job's traffic, each stretch of memory costs so many bytes more.
  double read_window_bytes = 120000;
  double read_stretch_bytes = 18;
  double write_window_bytes = 1000000;
  double write_stretch_bytes = 32;
  // A sector that is written in part: by two groups, by two subgroups, or beside a gap.
  double seam_bytes = 82;
  double split_memory_bytes = 20;
  double gap_bytes = 270;
  // What each of these adds to the bytes between a multiprocessor and the cache: a staged row, a
  // stretch that is read directly, one that is written, a subgroup's piece of a run, a sector that
  // two subgroups share, and a store at a ragged end.
  double cache_read_stretch_bytes = 68;
  double direct_stretch_bytes = 24;
  double cache_write_stretch_bytes = 16;
  double cache_segment_bytes = 44;
  double split_bytes = 130;
  double edge_bytes = 110;
  // The part of a subgroup's own sectors that it fetches again.
  double subgroup_part = 0.22;
  // Accesses of the first cache: for each line of a direct plan, each staged piece and row, and
  // each line and piece of a run that a tile stores.
  double global_access_factor = 0.59;
  double piece_cycles = 0.25;
  double row_cycles = 0.19;
  double store_factor = 0.6;
  double segment_cycles = 0.34;
  // Instructions of both strategies.
  double load_slots = 0.83;
  double repack_slots = 0.72;
  double shift_slots = 1.8;
  double function_factor = 0.45;
  double band_lane_slots = 2.8;
  double band_row_slots = 9.7;
  double choose_slots = 0.7;
  double quotient_slots = 1.6;
  double term_slots = 0.36;
  double prefetch_slots = 6.9;
  // Of a direct plan.
  double direct_thread_slots = 8.1;
  double item_slots = 6.8;
  double address_slots = 4.1;
  // Of a tile plan.
  double tile_thread_slots = 33;
  double input_thread_slots = 10;
  double piece_slots = 6.8;
  double piece_digit_slots = 6.3;
  double column_slots = 3.1;
  double run_slots = 6;
  double swizzle_slots = 0.8;
  double realign_slots = 13;
  double edge_slots = 8.1;
  double edge_part = 0.33;
};

struct GpuTuning {
  /// Up to here a launch takes longer than its work, so one plain kernel serves every layout.
  std::int64_t small_elements = 16384;

  /// 128 and 512 are within half a percent.
  int direct_threads = 256;
  /// What a thread loads from memory before it stores. 32 is as good, and 64 is 1% worse.
  int direct_load_bytes = 16;
  /// Threads that only write need several items: with one, a triangle's fill is 11% slower.
  int direct_max_items = 4;
  int direct_max_repeats = 8;
  /// The first tile that the search tries moves this many bytes each way, and stages at most that.
  int tile_bytes = 16384;
  int tile_first_shared_bytes = 42 << 10;
  /// Leaves room for three groups on a multiprocessor.
  int tile_max_shared_bytes = 74 << 10;
  /// Twice as many, for a tile so large that fewer than five would fit.
  int tile_threads = 256;
  int tile_bytes_for_more_threads = 44 << 10;

  /// What a box must gain to replace the first ones, and tiles to replace a direct plan.
  double search_doubt = 1.03;
  double tile_doubt = 1.02;
  /// The search ends at a plan this close to the memory's time, or shorter than a launch.
  double good_enough_factor = 1.06;
  double launch_cycles = 4000;
  /// It takes the host about this long to try a box. A search lasts no longer than its job.
  double cycles_per_box = 5000;
  /// Three times as many gain under 1%.
  int most_boxes = 100;
  /// The plans whose conflicts between banks are worked out.
  int finalists = 8;
  /// An input this small stays in each multiprocessor's own cache.
  double first_cache_bytes = 64 << 10;

  GpuCosts costs;
};

}  // namespace restride::map
