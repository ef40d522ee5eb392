// How the CPU runs a scatter. No strategy has an atomic in its inner loop.
#pragma once

#include <cstdint>
#include <string>

#include "engines/index/job.hpp"
#include "engines/map/cpu_lookup/blocks.hpp"
#include "engines/map/hints.hpp"

namespace restride::index::host {

/// Scratch memory never grows with the destination alone. With P positions, of which E have an
/// index of their own, and A bytes for an accumulator and its tally, it is at most about what
/// follows. Bins add (16 + A) P, but at most about 256 MiB unless the scatter is hashed.
enum class Strategy : std::uint8_t {
  /// Nothing. Updates go straight to the destination, after a check of the index.
  in_place,
  /// 4 P A. Dense private tables are filled, merged and then committed.
  tables,
  /// P A + 28 E. A hash table gives an accumulator to each cell that is hit.
  hashed,
  /// P A / 8 + 18 E. Wide rows are sorted by index, and each row of the destination is made once.
  grouped,
  /// Nothing. One-byte indices are counted.
  histogram,
};

/// What is kept beside an accumulator. Zero means that no index has landed there.
enum class Tally : std::uint8_t { none, flag, count, position };

struct Plan {
  Strategy strategy = Strategy::in_place;
  /// Whether an index moves a whole row of a block. Otherwise each element has its own.
  bool by_rows = false;
  map::lookup::Orientation orientation;
  bool threaded = false;
  /// Whether cells are prefetched.
  bool far = false;
  /// Whether the cells as a whole pass the cache, though those of one line may not.
  bool cold = false;
  /// With this many threads for each panel, updates are first sorted into bins, which threads then
  /// apply to one table. Zero for never.
  std::int64_t bin_threads = 0;
  /// The most private tables. There are fewer if there are fewer threads, unless `fixed_parts`.
  std::int64_t parts = 1;
  bool fixed_parts = false;
  /// Copies of each private table that take turns, so that an update need not wait for the last.
  std::int64_t lanes = 1;
  /// The bytes of work that are worth a thread's while.
  std::int64_t task_bytes = 0;
};

/// It does not depend on the number of threads.
Plan make_plan(const Job& job, const map::Hints& hints);

/// Such as "tables by elements, threaded, up to 8 parts, 4 lanes".
std::string to_string(const Plan& plan);

std::int64_t task_bytes_for(const map::Hints& hints);
/// Whether the destination's cells can be their own accumulators.
bool reduces_in_place(const Job& job);
Tally tally_of(const Job& job);
/// The dtype of the accumulators: for a bool, a uint8 that is 0 or 1.
DType working_dtype(const Job& job);
/// The dtype in which values reach the loops: the accumulators', unless a loop widens them itself.
DType fed_dtype(const Job& job, const Plan& plan);

}  // namespace restride::index::host
