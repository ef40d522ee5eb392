// Questions about a job's walks that both GPU planners ask.
#pragma once

#include <bit>

#include "engines/map/job.hpp"

namespace restride::map {

using Axes = SmallVector<int, max_rank>;

constexpr double real(std::int64_t number) { return static_cast<double>(number); }

/// The product of the first `axes` extents.
std::int64_t volume_of(const Dims& extents, int axes);
inline std::int64_t volume_of(const Dims& extents) { return volume_of(extents, extents.size()); }

/// The coordinates of a flat index; the last takes what is left.
Dims coordinates_of(std::int64_t index, const Dims& extents);

std::int64_t dot(const Dims& a, const Dims& b);

inline std::int64_t stride_bytes(const Walk& walk, int axis) {
  return walk.strides[axis] * size_of(walk.dtype);
}

/// The axes along which a walk moves, the shortest stride first.
Axes axes_by_stride(const Walk& walk);

/// How many times the job reads each of the walk's elements by broadcasting.
std::int64_t reuse_of(const Walk& walk, const Dims& shape);

/// How many leading axes a walk covers at `step` elements for each position.
int leading_axes(const Walk& walk, const Dims& shape, std::int64_t step);

/// The elements of the output between one gap and the next.
inline std::int64_t dense_length(const Job& job) {
  return volume_of(job.shape, leading_axes(job.out, job.shape, 1));
}

/// Whether the output has gaps that begin or end within a sector.
bool has_ragged_gaps(const Job& job);

/// The largest power of two that divides `number` and `limit`, which is one itself.
constexpr int power_of_two_in(std::int64_t number, int limit) {
  return 1 << std::countr_zero(static_cast<std::uint64_t>(number | limit));
}

/// The alignment of each of a walk's elements: less than its size only for complex numbers.
int element_alignment(const Walk& walk);

/// The multiple of 16 bytes at or below the first byte that exists, as an offset from the origin.
std::int64_t aligned_start(const Walk& walk);

/// Whether a lookup moves the input.
bool is_indirect(const Job& job, std::size_t input);

/// Whether the input is read too few times for the cache to serve it.
bool streams(const Job& job, std::size_t input);

/// The widest element of the output and of the inputs that stream.
int widest_streamed_bytes(const Job& job);

/// Whether a count of the positions in `shape`, or an offset from the origin to one of them in
/// elements or bytes, may pass 31 bits.
bool needs_wide_offsets(const Job& job, const Dims& shape, bool in_bytes);

}  // namespace restride::map
