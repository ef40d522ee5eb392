// How a GPU runs a job: a value, made by a pure function of the job and the device's capabilities.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engines/gpu/kernel.hpp"
#include "engines/map/gpu/chunk_plan.hpp"
#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/tuning.hpp"
#include "engines/map/hints.hpp"
#include "engines/map/job.hpp"
#include "restride/capabilities.hpp"

namespace restride::map {

/// Each thread takes some chunks of the output, and reads their inputs from global memory.
struct DirectPlan {
  int threads = 0;
  ChunkPlan chunks;
  /// See prefetch_beside_gap.
  bool prefetches = false;
};

/// How one input's part of a tile lies in shared memory. It is copied as rows of aligned 16-byte
/// pieces, and each row keeps its misalignment, so an element's address is linear in its
/// coordinates.
struct Staging {
  /// The axes that are not within a row, the fastest first.
  Axes row_axes;
  int row_pieces = 0;
  /// From a row's lowest byte to its first element.
  std::int64_t lead_bytes = 0;
  /// In bytes, for each of the job's axes.
  Dims strides;
  /// If not zero, each address has bits 4 to 6 flipped by the bits this much higher, which spreads
  /// long strides over the banks.
  int swizzle = 0;
  /// A multiple of 128, so that the swizzle stays within it.
  int bytes = 0;
  /// How a chunk lies in it.
  ChunkAccess how;
  /// The cycles that a subgroup's read of one lane takes, for conflicts between banks. It is a
  /// guess until
  /// spread_over_banks has run.
  double read_cycles = 1;
  /// Whether neighbouring tiles soon want the rest of each cache line that a row meets.
  bool reads_on = false;
};

/// Which of a tile's stores are announced: see prefetch_beside_gap.
enum class Prefetch : std::int16_t { none, line_ends, each };

/// Each group stages a box of the inputs in shared memory, then writes it out in the output's
/// order.
///
/// The box is a set of runs. A run covers the first `run_axes` axes: all of each but the last, and
/// `run_extent` of that one. A thread keeps to one chunk's position in the runs.
struct TilePlan {
  int threads = 0;
  int lanes = 1;
  /// The box, for each of the job's axes.
  Dims extents;
  int run_axes = 1;
  std::int64_t run_extent = 1;
  /// Above 1, runs start anywhere, and chunks are laid from the multiple of this many elements at
  /// or before the run's start.
  int realign = 1;
  /// If not zero, the box also stages this many positions before it on the runs' last axis, and the
  /// seams between runs move back to such multiples: no two groups then write the same sector.
  std::int64_t halo = 0;
  /// The other axes of the box, in the order in which threads take them.
  Axes across_axes;
  /// Chunks in a run.
  int columns = 1;
  /// Neighbouring threads take `segment` chunks of each of `fold` runs.
  int segment = 1;
  int fold = 1;
  std::vector<Staging> inputs;
  /// The axes along which tiles follow each other, the fastest first.
  Axes tile_order;
  Prefetch prefetch = Prefetch::none;
  bool wide = false;
};

using GpuPlan = std::variant<DirectPlan, TilePlan>;

class CostModel;

GpuPlan plan_gpu(const Job& job, const Capabilities& caps, const Hints& hints = {},
                 const GpuTuning& tuning = {});

/// Any job has a direct plan.
DirectPlan plan_direct(const Job& job, const Capabilities& caps, const Hints& hints,
                       const GpuTuning& tuning);
/// The best that a search finds, in less time than the job takes. Nothing if no tile fits in shared
/// memory.
std::optional<TilePlan> plan_tiles(const Job& job, const CostModel& model, const Capabilities& caps,
                                   const Hints& hints, const GpuTuning& tuning);

/// See prefetch_beside_gap.
bool prefetching_pays(const Job& job);

std::string to_string(const GpuPlan& plan);

/// The kernels take the output's address, then what a CallBinder passes, then the alarm's word if
/// the job raises.
gpu::KernelSetup set_up(const Job& job, const DirectPlan& plan, const Capabilities& caps);
gpu::KernelSetup set_up(const Job& job, const TilePlan& plan, const Capabilities& caps);

}  // namespace restride::map
