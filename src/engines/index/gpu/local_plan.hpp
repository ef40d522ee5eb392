// Scatters in which each group holds its own cells in shared memory, so that one kernel does all.
#pragma once

#include "engines/index/gpu/tuning.hpp"
#include "engines/index/job.hpp"
#include "restride/capabilities.hpp"

namespace restride::index {

/// A job's axes as three: those faster than the indexed one, that one, and the slower ones. A line
/// is the positions along the second.
Dims folded_shape(const Job& job, std::int64_t along);

struct LocalPlan {
  int threads = 0;
  /// A group's cells, along the folded axes. It reads all the positions of their lines, and skips
  /// those that lead to another group's cells.
  Dims box;
  /// Of each total, so that threads seldom meet at one. A power of two.
  int copies = 1;
  /// Where its marks begin, after its totals, and where they end.
  int marks_offset_bytes = 0;
  int shared_bytes = 0;
  /// An estimate of its time, in a multiprocessor's cycles.
  double cycles = 0;
};

/// For a job that atomics serve, with 32-bit offsets.
LocalPlan plan_local(const Job& job, const Capabilities& caps, const GpuTuning& tuning = {});

}  // namespace restride::index
