// Where a thread's chunks are: see ChunkPlan.
#pragma once

#include <optional>

#include "engines/gpu/radix.hpp"
#include "engines/map/gpu/chunk_plan.hpp"

namespace restride::map {

inline constexpr gpu::Slot no_slot = -1;

/// An offset, or a band's sum, as a function of the position.
struct Linear {
  gpu::Form form;
  /// From one item to the next along the repeat axis, or no_slot if that is zero.
  gpu::Slot repeat_step = no_slot;
};

/// The job's positions, cut into chunks.
struct ChunkGrid {
  std::int16_t lanes = 1;
  std::int16_t items = 1;
  Rows rows = Rows::one;
  gpu::Radix radix;
  gpu::Slot chunks = 0;
  gpu::Slot row_length = no_slot;
  /// Positions after the last whole chunk.
  gpu::Slot tail = no_slot;
  /// The positions along the repeat axis from a thread's first item on are extent - coordinate.
  gpu::Slot repeat_extent = no_slot;
  gpu::Form repeat_coordinate;
  /// With a period: its chunks, and a thread's first chunk as a function of its number.
  gpu::Slot period = no_slot;
  gpu::Radix period_radix;
  gpu::Form first_chunk;
};

/// Fills a kernel's table for a plan.
class ChunkGridWriter {
 public:
  ChunkGridWriter(gpu::ArgumentTable& table, const Dims& shape, const ChunkPlan& plan);

  [[nodiscard]] const ChunkGrid& grid() const { return grid_; }
  [[nodiscard]] gpu::ArgumentTable& table() const { return *table_; }
  /// Of offsets and counts.
  [[nodiscard]] DType dtype() const { return dtype_; }
  /// How many times a group of `threads` must read its items to cover the job.
  [[nodiscard]] std::int64_t batches(int threads) const;

  Linear add_linear(Dims strides) const;

 private:
  gpu::ArgumentTable* table_;
  DType dtype_;
  std::optional<int> repeat_axis_;
  std::int64_t period_;
  /// Along the repeat axis, a position stands for all of a thread's items.
  Dims shape_;
  ChunkGrid grid_;
};

/// Where the lanes of one chunk are.
class Place {
 public:
  /// `repeat` is the item's number along the repeat axis, if there is one.
  Place(const gpu::TracedTable& table, const ChunkGrid& grid, lang::Value first, int lanes,
        std::optional<lang::Value> repeat = std::nullopt);

  /// The thread's items in one batch. Those past the end stand in for the last that exists.
  static std::vector<Place> in_batch(const gpu::TracedTable& table, const ChunkGrid& grid,
                                     const lang::Value& batch);
  /// If there is a tail, visits its positions in the threads where `chosen` holds, one each.
  static void in_tail(const gpu::TracedTable& table, const ChunkGrid& grid,
                      const lang::Value& chosen, const std::function<void(const Place&)>& visit);

  [[nodiscard]] const lang::Value& exists() const { return exists_; }
  /// The first lane's flat position, without a repeat axis.
  [[nodiscard]] const lang::Value& first() const { return first_; }
  [[nodiscard]] int lanes() const { return lanes_; }
  [[nodiscard]] Rows rows() const { return lanes_ == 1 ? Rows::one : grid_->rows; }

  [[nodiscard]] lang::Value at_first(const Linear& linear) const { return at(linear, first_); }
  [[nodiscard]] lang::Value at_last(const Linear& linear) const {
    return at(linear, first_ + (lanes_ - 1));
  }
  [[nodiscard]] lang::Value at_each(const Linear& linear, lang::Operand base = 0) const;

  /// Where an access reads, plus `base`: at the first lane; for per_row, at the last one too; and
  /// if it is gathered, at each.
  [[nodiscard]] lang::Value reads(Access access, const Linear& linear, lang::Operand base) const;
  /// What those reads gave, in the order of the lanes. It stays one lane if all are the same.
  [[nodiscard]] lang::Value arranged(Access access, const lang::Value& loaded) const;

  /// With Rows::two, how many lanes lie in the first lane's row, as a uint32.
  [[nodiscard]] lang::Value lanes_in_first_row() const;

 private:
  [[nodiscard]] gpu::Digits digits(const lang::Value& index) const {
    return {*table_, grid_->radix, index};
  }
  /// For each lane, `early` if it lies in the first lane's row, else `late`.
  [[nodiscard]] lang::Value by_row(const lang::Value& early, const lang::Value& late) const;
  [[nodiscard]] lang::Value at(const Linear& linear, const lang::Value& index) const;

  const gpu::TracedTable* table_;
  const ChunkGrid* grid_;
  lang::Value first_;
  int lanes_;
  std::optional<lang::Value> repeat_;
  lang::Value exists_;
};

}  // namespace restride::map
