// Scatters in which one thread is known, or finds out, that a cell is its own to write.
#pragma once

#include "engines/index/gpu/context.hpp"
#include "engines/index/gpu/plan.hpp"
#include "engines/index/gpu/tally.hpp"

namespace restride::index {

class OwnerKernel {
 public:
  /// For the unique, pairwise and winners routes. It skips bad indices.
  OwnerKernel(const Job& job, Route route, const Context& context);

  /// `winners` is scratch_table(job, counter, true), and holds each cell's mark: see needs_marks.
  void launch(const Bindings& bindings, std::span<std::byte> winners, Stream stream) const {
    gpu::Kernel::Call call = kernel_.bound(bindings);
    cells_.bind(call, bindings);
    call.writes(winners).launch(stream);
  }

 private:
  PositionKernel kernel_;
  CellBinder cells_;
};

}  // namespace restride::index
