// The way between one array and the rows of a tile, for tiles of one shape.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/movers/copier.hpp"
#include "engines/map/cpu/band_mask.hpp"
#include "engines/map/cpu/plan.hpp"
#include "engines/map/cpu/tile.hpp"

namespace restride::map::host {

/// What the parts of a pass are built from.
struct PassContext {
  const Job& job;
  const Plan& plan;
  const PassPlan& pass;
  /// What the pass works on: a whole tile, or one of its slabs.
  const Dims& tile;
  const Dims& whole_tile;
};

/// The offset of each row of a tile, given a step for each axis.
std::vector<std::int64_t> row_offsets(const PassContext& context, const Dims& steps);

/// In bytes; zeros unless the leaf is an input.
Dims steps_of(const PassContext& context, const Node& leaf);

cpu::Box box_of(const Dims& tile, int width, const Dims& dst_steps, const Dims& src_steps);

/// An input or a scalar.
class Source {
 public:
  explicit Source(const Node& leaf)
      : is_input_(leaf.op == NodeOp::input), position_(leaf.operands[0]) {}

  /// Its element at the tile's first position.
  [[nodiscard]] const std::byte* in(const Tile& tile, const Worker& worker) const {
    if (is_input_) return tile.origins[position_];
    return reinterpret_cast<const std::byte*>(&worker.bindings->scalars[position_]);
  }

 private:
  bool is_input_;
  int position_;
};

/// Where the elements of a tile are, relative to what open() gives.
class Channel {
 public:
  [[nodiscard]] Route route() const { return route_; }
  [[nodiscard]] int width() const { return width_; }
  /// For an input or the output, a position in Plan::operands; otherwise in the call's list.
  [[nodiscard]] int operand() const { return operand_; }
  /// In bytes.
  [[nodiscard]] const Dims& steps() const { return steps_; }
  /// What moves a staged array's tile to or from its buffer.
  [[nodiscard]] const std::optional<cpu::Copier>& copier() const { return copier_; }

  [[nodiscard]] std::int64_t offset_of(std::size_t row, std::int64_t column) const {
    return rows_[row] + (column * column_step_);
  }

 protected:
  /// The output is the input after the last.
  Channel(const PassContext& context, const Feed& feed, ScratchLayout& scratch);

  /// Holds the tile if it is staged, or one row if it is picked.
  [[nodiscard]] std::byte* buffer(const Worker& worker) const { return worker.scratch + buffer_; }
  /// Copies `count` elements of a picked row to or from the buffer.
  void pick(const std::byte* first, std::int64_t count, const Worker& worker) const;
  void place(std::byte* first, std::int64_t count, const Worker& worker) const;

 private:
  Route route_;
  int width_;
  int operand_;
  std::int64_t column_step_ = 0;
  std::int64_t buffer_ = 0;
  std::vector<std::int64_t> rows_;
  std::optional<cpu::Copier> copier_;
  Dims steps_;
};

class Inlet : public Channel {
 public:
  Inlet(const PassContext& context, const Feed& feed, ScratchLayout& scratch);

  /// Stages the tile if need be. `staged_from` remembers what the buffer holds.
  [[nodiscard]] const std::byte* open(const Tile& tile, Worker& worker,
                                      const std::byte*& staged_from) const {
    if (mask_) return mask_->at(tile.sums[operand()], buffer(worker));
    const std::byte* const first = source_.in(tile, worker);
    const std::optional<cpu::Copier>& gather = copier();
    if (!gather) return first;
    if (first != staged_from) (*gather)(buffer(worker), first, worker.ahead);
    staged_from = first;
    return buffer(worker);
  }

  /// Gives `count` elements of a row side by side, or the one that stands for them.
  [[nodiscard]] const std::byte* read(const std::byte* first, std::int64_t count,
                                      const Worker& worker) const {
    if (route() != Route::picked) return first;
    pick(first, count, worker);
    return buffer(worker);
  }

 private:
  Source source_;
  std::optional<BandMask> mask_;
};

class Outlet : public Channel {
 public:
  Outlet(const PassContext& context, ScratchLayout& scratch);

  /// Whether what is written at open() should bypass the cache.
  [[nodiscard]] bool streams_directly() const { return streams_ && route() == Route::direct; }

  [[nodiscard]] std::byte* open(const Tile& tile, const Worker& worker) const {
    return route() == Route::staged ? buffer(worker) : target(tile, worker);
  }

  /// Calls `produce(address)`, which writes `count` elements side by side, for a part of a row.
  template <class Produce>
  void write(std::byte* first, std::int64_t count, const Worker& worker,
             const Produce& produce) const {
    produce(route() == Route::picked ? buffer(worker) : first);
    if (route() == Route::picked) place(first, count, worker);
  }

  void close(const Tile& tile, Worker& worker, bool may_stream) const {
    const std::optional<cpu::Copier>& flush = copier();
    if (flush) (*flush)(target(tile, worker), buffer(worker), worker.ahead, streams_&& may_stream);
  }

 private:
  /// The tile's origin, as a pointer to write through.
  [[nodiscard]] std::byte* target(const Tile& tile, const Worker& worker) const {
    return worker.bindings->out + (tile.origins[operand()] - worker.bindings->out);
  }

  bool streams_;
};

}  // namespace restride::map::host
