// From a call, as the operations describe it, to a job.
#pragma once

#include <optional>
#include <vector>

#include "engines/map/job.hpp"

namespace restride::map {

struct NormalForm {
  Job job;
  /// For each of the job's inputs, its position in the call.
  std::vector<int> sources;
  /// Walks that were carried along, so that they follow the job's axes.
  std::vector<Walk> companions;
};

/// Whether the input has the output's own bytes at every index.
bool is_output_itself(const Call& call, int input);

/// Nothing if the call changes no element. The output must not overlap itself. Of the addresses,
/// the result depends only on which inputs start where the output does, and on phase_of each view.
std::optional<NormalForm> normalize(const Call& call, std::vector<Walk> companions = {});

/// Sorts the axes by the output's strides, which are positive, and merges what can be merged.
void order_axes(Job& job, std::span<Walk> companions = {});

/// A view, broadcast to `shape`, before its axes are ordered.
Walk walk_of(const View& view, const View* backing, const Dims& shape);

/// The low bits of a view's address that its plan may depend on.
inline std::int64_t phase_of(const View& view) {
  const std::int64_t address = address_of(view.data());
  if (view.device().kind != DeviceKind::cpu) return address & (alignment_period_bytes - 1);
  return view.dtype() == DType::complex64 ? address & 4 : 0;
}

}  // namespace restride::map
