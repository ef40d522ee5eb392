// Scatters that end by visiting each cell, with what a table in scratch or shared memory gathered.
#pragma once

#include "engines/index/gpu/context.hpp"
#include "engines/index/gpu/tally.hpp"

namespace restride::index {

/// Whether each cell needs a mark: the number of its positions, or for an assignment one more than
/// the coordinate of the last.
inline bool needs_marks(const Rules& rules) {
  return !rules.reduce || rules.reduce == Reduce::mean || !rules.include_self;
}

struct CommitRecipe {
  /// `writer` is for cell_shape(job).
  CommitRecipe(const map::ChunkGridWriter& writer, const Job& job);

  Reduction reduction;
  std::int16_t marked;
  map::ChunkGrid cells;
  map::Linear dst;
  /// The flat position at which a cell's line begins, and the step along it.
  map::Linear line;
  gpu::Slot position_stride;
};

/// Combines a cell's total and its mark, if it has them, with the destination at `dst`. A cell is
/// left alone if its mark is zero, or with no mark if its total is still the identity.
void commit(const gpu::TracedTable& table, const CommitRecipe& recipe, const PositionReader& reader,
            const lang::Value& dst, const map::Place& cell, const lang::Value& total,
            const lang::Value& mark);

class CommitKernel {
 public:
  /// An assignment has no totals.
  CommitKernel(const Job& job, const std::optional<Table>& totals,
               const std::optional<Table>& marks, const Context& context);

  void launch(const Bindings& bindings, std::span<std::byte> totals, std::span<std::byte> marks,
              Stream stream) const {
    kernel_.bound(bindings)
        .writes(bindings.source.out, written_)
        .writes(totals)
        .writes(marks)
        .launch(stream);
  }

 private:
  PositionKernel kernel_;
  ByteRange written_;
};

}  // namespace restride::index
