// How threads read a job's inputs straight from global memory, a chunk of consecutive positions at
// a time. Scatters read their sources in the same way.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/map/job.hpp"

namespace restride::map {

/// How a chunk of consecutive positions lies in an array.
enum class Access : std::int16_t {
  forward,   ///< Adjacent elements.
  backward,  ///< Adjacent elements, in reverse.
  uniform,   ///< One element.
  per_row,   ///< One element for each of the two rows that it may touch.
  gathered,  ///< Anywhere.
};

constexpr bool is_vector(Access access) { return access <= Access::backward; }

/// How many rows along axis 0 a chunk may touch.
enum class Rows : std::int16_t { one, two, many };

/// For chunks that start anywhere in a row.
constexpr Rows rows_met(std::int64_t row_length, int lanes) {
  return row_length + 1 >= lanes ? Rows::two : Rows::many;
}

struct ChunkAccess {
  Access access = Access::gathered;
  std::int16_t alignment_bytes = 0;
};

/// How positions are cut into chunks.
struct Chunking {
  int lanes = 1;
  Rows rows = Rows::one;
  /// A line covers this many leading axes, and no chunk passes its end.
  int line_axes = 1;
  /// If set, chunks do not begin with their line, but at this walk's multiples of `lanes` elements.
  const Walk* aligned_to = nullptr;
};

ChunkAccess access_of(const Walk& walk, const Dims& shape, const Chunking& chunking);

struct ChunkPlan {
  /// Positions in a chunk.
  int lanes = 1;
  /// Chunks that a thread reads at once.
  int items = 1;
  /// If set, these lie along this axis, and an input broadcast over it is read once.
  std::optional<int> repeat_axis;
  /// If not zero, they are instead this many chunks apart, and an input whose elements come round
  /// again after so many is read once.
  std::int64_t period = 0;
  Rows rows = Rows::one;
  std::vector<ChunkAccess> inputs;
  bool wide = false;
  /// Whether inputs that stream should make way in the cache for something else.
  bool spares_cache = false;
};

/// Whether all of a thread's items have the same elements of the input.
bool is_shared(const Job& job, const ChunkPlan& plan, std::size_t input);

/// The positions after which a walk's elements come round again, or the job's size.
std::int64_t period_of(const Walk& walk, const Dims& shape);

/// With one item.
ChunkPlan plan_chunks(const Job& job, int lanes, bool wide);

/// The most lanes, up to `most`, for which each chunk is one aligned access of the walk.
int whole_lanes(const Walk& walk, const Dims& shape, int most);

/// The registers that one item's inputs take while they are loaded, and the bytes of these that
/// come from memory rather than the cache.
struct ItemLoad {
  ItemLoad(const Job& job, const ChunkPlan& plan);

  int registers = 0;
  int streamed_bytes = 0;
};

std::string to_string(ChunkAccess how);
std::string to_string(const ChunkPlan& plan);

}  // namespace restride::map
