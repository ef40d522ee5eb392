// Passes that work through a tile's rows.
#include <algorithm>
#include <cstring>

#include "engines/map/cpu/band_parts.hpp"
#include "engines/map/cpu/pass.hpp"
#include "engines/map/cpu/tuning.hpp"

namespace restride::map::host {
namespace {

/// Where a tile's rows are, once it has been staged.
struct Opened {  // Left uninitialised: clearing it would cost more than a small call.
  std::array<const std::byte*, max_feeds> inputs;
  std::byte* out;
};

/// All the channels of a pass.
struct Rows {
  Rows(const PassContext& context, ScratchLayout& scratch)
      : columns(elements_in(context.tile, context.pass.row_axes)),
        count(static_cast<std::size_t>(elements_in(context.tile) / columns)),
        out(context, scratch) {
    int direct_width = out.width();
    for (const Feed& feed : context.pass.feeds) {
      const Inlet& in = inlets.emplace_back(context, feed, scratch);
      if (in.route() == Route::direct) direct_width += in.width();
      if (!in.copier()) continue;
      if (!context.plan.stays_between_tiles(context.plan.operands[in.operand()])) {
        forecast.add_copy(*in.copier());
      }
      forecast.add_array(context, in.operand());
    }
    if (out.copier()) forecast.add_copy(*out.copier());
    if (out.copier() && !context.pass.streams) forecast.add_array(context, out.operand());
    are_long = context.plan.residence != Residence::core &&
               columns * direct_width >= tuning::long_row_bytes;
    const std::int64_t steps = direct_width + std::ssize(context.job.function);
    forecast.cycles += static_cast<double>(elements_in(context.tile) * steps) / cpu::lane_bytes / 2;
  }

  void open(Opened& opened, const Tile& tile, Worker& worker) const {
    const bool fresh = worker.staged_by != this;
    worker.staged_by = this;
    for (std::size_t i = 0; i < inlets.size(); ++i) {
      if (fresh) worker.staged_from[i] = nullptr;
      opened.inputs[i] = inlets[i].open(tile, worker, worker.staged_from[i]);
    }
    opened.out = out.open(tile, worker);
  }

  void write(const Formula& formula, const Opened& opened, std::size_t row, Part part,
             Worker& worker) const {
    std::array<const std::byte*, max_feeds> arguments;
    const std::byte** argument = arguments.data();
    for (const int feed : formula.feeds()) {
      const Inlet& in = inlets[feed];
      *argument++ =
          in.read(opened.inputs[feed] + in.offset_of(row, part.begin), part.length(), worker);
    }
    const cpu::BlockOptions options{
        .stream = out.streams_directly() && !(worker.in_place && formula.computes()),
        .prefetch = are_long};
    out.write(opened.out + out.offset_of(row, part.begin), part.length(), worker,
              [&](std::byte* to) {
                formula(to, arguments.data(), part.length(), options, worker.ahead);
              });
  }

  std::int64_t columns;
  std::size_t count;
  /// Whether the executor prefetches for itself, which it can do within a row.
  bool are_long = false;
  Outlet out;
  std::vector<Inlet> inlets;
  /// For the staging; each pass adds the rows themselves.
  Forecast forecast;
};

class EvaluatePass final : public Pass {
 public:
  EvaluatePass(const PassContext& context, ScratchLayout& scratch, const Formula& formula)
      : rows_(context, scratch), formula_(&formula) {
    if (rows_.are_long) return;
    rows_.forecast.work_bytes += elements_in(context.tile) * rows_.out.width();
    for (const Inlet& in : rows_.inlets) {
      if (in.route() == Route::direct) rows_.forecast.add_array(context, in.operand());
    }
    if (rows_.out.route() == Route::direct && !context.pass.streams) {
      rows_.forecast.add_array(context, rows_.out.operand());
    }
  }

  void run(const Tile& tile, Worker& worker) const override {
    Opened opened;
    rows_.open(opened, tile, worker);
    for (std::size_t row = 0; row < rows_.count; ++row) {
      rows_.write(*formula_, opened, row, {0, rows_.columns}, worker);
    }
    rows_.out.close(tile, worker, !worker.in_place);
  }

  [[nodiscard]] const Forecast& forecast() const override { return rows_.forecast; }

 private:
  Rows rows_;
  const Formula* formula_;
};

/// Of a row's axes, only the last may be one of the band's.
class SplitPass final : public Pass {
 public:
  SplitPass(const PassContext& context, ScratchLayout& scratch, std::span<const Formula> formulas)
      : rows_(context, scratch),
        inside_(&formulas.front()),
        outside_(&formulas.back()),
        position_(context.job.sides->band),
        band_(context.job.bands[position_]),
        step_(band_.steps[context.pass.row_axes - 1]),
        length_(context.tile[context.pass.row_axes - 1]),
        granule_(rows_.columns / length_),
        row_sums_(row_offsets(context, band_.steps)),
        only_moves_(!inside_->computes() && !outside_->computes() &&
                    context.pass.out != Route::picked &&
                    std::ranges::count(context.pass.feeds, Route::picked, &Feed::route) == 0) {
    draws_diagonals_ = context.pass.underlays && only_moves_ && granule_ == 1 && step_ != 0;
    if (!draws_diagonals_) {
      rows_.forecast.cycles += static_cast<double>(rows_.count * tuning::part_cycles);
    }
    if (!context.pass.underlays) return;
    const Node& leaf = context.job.function[context.job.sides->outside];
    underlay_.emplace(
        box_of(context.tile, rows_.out.width(), rows_.out.steps(), steps_of(context, leaf)));
    rows_.forecast.work_bytes += underlay_->bytes();
    if (leaf.op == NodeOp::input) rows_.forecast.add_array(context, leaf.operands[0]);
  }

  void run(const Tile& tile, Worker& worker) const override {
    Opened opened;
    rows_.open(opened, tile, worker);
    if (underlay_) (*underlay_)(opened.out, opened.inputs[outside_->feeds()[0]], worker.ahead);
    if (draws_diagonals_) {
      cpu::with_width(rows_.out.width(),
                      [&]<std::size_t Width>() { draw_diagonals<Width>(opened, tile); });
    } else if (only_moves_) {
      move_parts(opened, tile, worker);
    } else {
      for_each_part(tile, [&](bool inside, std::size_t row, Part part) {
        rows_.write(side(inside), opened, row, part, worker);
      });
    }
    rows_.out.close(tile, worker, !worker.in_place);
  }

  [[nodiscard]] const Forecast& forecast() const override { return rows_.forecast; }

  /// Only the parts of the rows that will be touched.
  [[nodiscard]] cpu::Lookahead look_ahead(const Tile& tile, cpu::Stretch* list) const override {
    cpu::Stretch* end = std::ranges::copy(rows_.forecast.stretches, list).out;
    std::int64_t fetch_bytes = rows_.forecast.fetch_bytes;
    std::int64_t work_bytes = rows_.forecast.work_bytes;
    const auto add = [&](const Channel& channel, std::size_t row, Part part) {
      if (channel.route() != Route::direct) return;
      const std::int64_t bytes = part.length() * channel.width();
      *end++ = {channel.offset_of(row, part.begin), static_cast<std::int32_t>(bytes),
                channel.operand()};
      fetch_bytes += fetched_bytes(bytes);
    };
    for_each_part(tile, [&](bool inside, std::size_t row, Part part) {
      if (side(inside).computes() && rows_.are_long) return;
      work_bytes += part.length() * rows_.out.width();
      for (const int feed : side(inside).feeds()) add(rows_.inlets[feed], row, part);
      if (!rows_.out.streams_directly()) {
        add(rows_.out, row, part);
      } else if (part.length() < rows_.columns) {  // The line that the band's edge crosses.
        const std::int64_t edge = part.begin > 0 ? part.begin : part.end;
        add(rows_.out, row, {edge, edge + 1});
      }
    });
    return {{list, end}, tile.origins.data(), fetch_bytes, work_bytes};
  }

  [[nodiscard]] std::int64_t listed_stretches() const override {
    return static_cast<std::int64_t>(rows_.forecast.stretches.size() +
                                     (3 * rows_.count * (rows_.inlets.size() + 1)));
  }

 private:
  [[nodiscard]] const Formula& side(bool inside) const { return inside ? *inside_ : *outside_; }

  /// Calls `visit(inside, row, part)` for each part of a row that is written.
  template <class Visit>
  void for_each_part(const Tile& tile, const Visit& visit) const {
    const std::int64_t low = band_.low - tile.sums[position_];
    const std::int64_t high = band_.high - tile.sums[position_];
    const bool writes_inside = !inside_->keeps();
    const bool writes_outside = !outside_->keeps() && !underlay_;
    for (std::size_t row = 0; row < rows_.count; ++row) {
      const Part units = part_within(low - row_sums_[row], high - row_sums_[row], step_, length_);
      const Part part{units.begin * granule_, units.end * granule_};
      if (writes_outside && part.begin > 0) visit(false, row, Part{0, part.begin});
      if (writes_inside && part.length() > 0) visit(true, row, part);
      if (writes_outside && part.end < rows_.columns) {
        visit(false, row, Part{part.end, rows_.columns});
      }
    }
  }

  /// Rows::write, less what a move does not need: a part of a short row takes few cycles.
  void move_parts(const Opened& opened, const Tile& tile, Worker& worker) const {
    struct Mover {
      cpu::RunWriter write = nullptr;
      const Inlet* in = nullptr;
      const std::byte* origin = nullptr;
    };
    const auto mover_of = [&](const Formula& formula) {
      if (formula.keeps()) return Mover{};
      const int feed = formula.feeds()[0];
      return Mover{formula.writer(rows_.out.streams_directly()), &rows_.inlets[feed],
                   opened.inputs[feed]};
    };
    const std::array movers{mover_of(*outside_), mover_of(*inside_)};
    const int width = rows_.out.width();
    for_each_part(tile, [&](bool inside, std::size_t row, Part part) {
      const Mover& mover = inside ? movers[1] : movers[0];
      mover.write(opened.out + rows_.out.offset_of(row, part.begin),
                  mover.origin + mover.in->offset_of(row, part.begin), part.length() * width, width,
                  worker.ahead);
    });
  }

  /// move_parts for a narrow band over an underlay: one element of each row at a time.
  template <std::size_t Width>
  void draw_diagonals(const Opened& opened, const Tile& tile) const {
    const int feed = inside_->feeds()[0];
    const Inlet& in = rows_.inlets[feed];
    for (std::int64_t sum = band_.low; sum <= band_.high; ++sum) {
      for (std::size_t row = 0; row < rows_.count; ++row) {
        const std::int64_t column = (sum - tile.sums[position_] - row_sums_[row]) * step_;
        if (column < 0 || column >= length_) continue;
        std::memmove(opened.out + rows_.out.offset_of(row, column),
                     opened.inputs[feed] + in.offset_of(row, column), Width);
      }
    }
  }

  Rows rows_;
  const Formula* inside_;
  const Formula* outside_;
  int position_;
  Band band_;
  /// Along a row's last axis: the band's step, the extent, and the elements at each position.
  std::int64_t step_;
  std::int64_t length_;
  std::int64_t granule_;
  std::vector<std::int64_t> row_sums_;
  bool only_moves_;
  bool draws_diagonals_;
  std::optional<cpu::Copier> underlay_;
};

}  // namespace

std::unique_ptr<const Pass> make_row_pass(const PassContext& context, ScratchLayout& scratch,
                                          std::span<const Formula> formulas) {
  if (context.pass.kind == PassKind::split) {
    return std::make_unique<SplitPass>(context, scratch, formulas);
  }
  return std::make_unique<EvaluatePass>(context, scratch, formulas.front());
}

}  // namespace restride::map::host
