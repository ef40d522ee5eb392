// Turns the blocks of a scatter into updates.
#pragma once

#include "engines/index/cpu/loops.hpp"
#include "engines/index/cpu/plan.hpp"
#include "engines/map/cpu_lookup/reader.hpp"

namespace restride::index::host {

using map::lookup::Arena;
using map::lookup::Block;
using map::lookup::Extent;
using map::lookup::Indices;

/// How a table numbers its slots: a position's slot is its dot product with `strides`, plus its
/// index times `step`.
struct Layout {
  Dims strides;
  std::int64_t step = 0;

  /// Slots that are the table's elements.
  [[nodiscard]] static Layout of(const Table& table) { return {table.walk.strides, table.step}; }
};

/// A block's updates. Their slots are relative: slot s stands for `origin + s * step`.
struct Batch {
  Updates updates;
  std::int64_t origin = 0;
  std::int64_t step = 1;
  /// Whether an index that is out of range has been seen already.
  bool strayed = false;
  /// Added to the slot from each update to the next, and from each line to the next.
  std::int64_t drift = 0;
  std::int64_t line_drift = 0;

  /// Without drift.
  [[nodiscard]] std::int64_t slot(std::int64_t i) const {
    return origin + (updates.slots[i] * step);
  }
  /// Of a table whose slots are `pitch` bytes apart.
  [[nodiscard]] Cells cells(std::byte* table, std::int64_t pitch, Access access) const {
    return {table + (origin * pitch), step * pitch, access, drift * pitch, line_drift * pitch};
  }
};

class Feed {
 public:
  /// The strategy needs `extra` for each block, beside what the feed does.
  Feed(const Job& job, const Plan& plan, map::lookup::BlockCost extra = {});

  /// A panel's blocks run along the indexed axis. No two panels share a cell.
  [[nodiscard]] const map::lookup::Tiling& tiling() const { return tiling_; }
  /// The work on a block, in the units of Plan::task_bytes.
  [[nodiscard]] std::int64_t block_work_bytes() const;

  /// The most updates that a block has.
  [[nodiscard]] std::int64_t block_updates() const;

  [[nodiscard]] Batch read(const Bindings& bindings, const Block& block, const Layout& layout,
                           Arena& arena) const;

  /// Whether a sample of neighbouring indices lie close, so that their cells are cheap to update.
  [[nodiscard]] bool seems_ordered(const Bindings& bindings) const;

  // The steps of read().
  [[nodiscard]] Indices indices(const Bindings& bindings, const Block& block, Arena& arena) const;
  /// One line of slots, with no drift.
  [[nodiscard]] Batch locate(const Indices& indices, const Block& block, const Layout& layout,
                             Arena& arena) const;
  /// Sets all but the slots.
  void read_values(Updates& updates, const Bindings& bindings, const Block& block,
                   Arena& arena) const;

 private:
  [[nodiscard]] map::lookup::BlockCost cost(map::lookup::BlockCost extra, bool binned) const;
  /// A block's updates, as a block.
  [[nodiscard]] Extent entries(const Block& block) const;
  [[nodiscard]] const std::int64_t* positions(const Block& block, Arena& arena) const;
  [[nodiscard]] Batch as_lines(const Indices& indices, const Block& block,
                               const Layout& layout) const;

  Job job_;
  bool by_rows_;
  bool far_;
  int row_axis_;
  int value_bytes_;
  map::lookup::IndexReader index_;
  map::lookup::Reader source_;
  map::lookup::Converter widen_;
  /// Set if each line along axis 0 goes to one cell, and only its total matters.
  FoldLoop fold_ = nullptr;
  map::lookup::Tiling tiling_;
};

}  // namespace restride::index::host
