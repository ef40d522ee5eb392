#include "engines/index/cpu/feed.hpp"

#include <algorithm>
#include <limits>

#include "engines/index/combine.hpp"
#include "engines/index/cpu/tuning.hpp"

namespace restride::index::host {
namespace {

using map::lookup::along;
using map::lookup::BlockCost;
using map::lookup::Source;
using map::lookup::Variation;

map::lookup::Converter widening(const Job& job, const Plan& plan) {
  const DType fed = fed_dtype(job, plan);
  const DType dtype = job.rules.reduce ? job.dst.walk.dtype : fed;
  return {dtype, dtype == DType::boolean ? dtype : fed};
}

FoldLoop folding(const Job& job) {
  const bool only_totals = tally_of(job) == Tally::none;
  if (!only_totals || job.axis != 0 || job.index.strides[0] != 0) return nullptr;
  return fold_loop(job.rules.reduce.value_or(Reduce::sum), working_dtype(job));
}

}  // namespace

Feed::Feed(const Job& job, const Plan& plan, BlockCost extra)
    : job_(job),
      by_rows_(plan.by_rows),
      far_(plan.far),
      row_axis_(plan.orientation.row_axis),
      value_bytes_(size_of(fed_dtype(job, plan))),
      index_(job.index.dtype, Variation::of(job.index, row_axis_)),
      source_(job.source, row_axis_, plan.strategy == Strategy::grouped),
      widen_(widening(job, plan)),
      fold_(folding(job)),
      tiling_(job.source.shape, plan.orientation, job.axis, cost(extra, plan.bin_threads > 0)) {}

BlockCost Feed::cost(BlockCost extra, bool binned) const {
  BlockCost cost = source_.cost();
  cost.per_element += extra.per_element + (widen_.converts() ? value_bytes_ : 0);
  cost.per_row += extra.per_row + (fold_ != nullptr ? value_bytes_ : 0);
  index_.charge(cost, false);
  if (job_.rules.bounds == Bounds::wrap) index_.variation().charge(cost, word_bytes);

  // Slots, unless they are the indices themselves; positions; places in the bins.
  const bool one_list = job_.source.shape.size() == 1 && job_.index.strides[0] == 1;
  const std::int64_t words = (one_list ? 0 : 1) + (job_.arg ? 1 : 0) + (binned ? 1 : 0);
  (by_rows_ || fold_ != nullptr ? cost.per_row : cost.per_element) += words * word_bytes;
  return cost;
}

std::int64_t Feed::block_work_bytes() const {
  return (tiling_.extent().size() * value_bytes_) + (block_updates() * tuning::update_bytes);
}

std::int64_t Feed::block_updates() const { return entries({.extent = tiling_.extent()}).size(); }

Extent Feed::entries(const Block& block) const {
  return {by_rows_ || fold_ != nullptr ? 1 : block.extent.cols, block.extent.rows};
}

Indices Feed::indices(const Bindings& bindings, const Block& block, Arena& arena) const {
  const Indices indices = index_.read(
      map::lookup::source_of(job_.index, bindings.index, block, row_axis_), block.extent, arena);
  if (job_.rules.bounds != Bounds::wrap) return indices;
  return index_.wrapped(indices, job_.extent, block.extent, arena);
}

Batch Feed::as_lines(const Indices& indices, const Block& block, const Layout& layout) const {
  return {.updates = {.slots = indices.values,
                      .last = static_cast<std::uint64_t>(job_.extent - 1),
                      .count = block.extent.cols,
                      .lines = block.extent.rows,
                      .line_step = indices.row_step},
          .origin = map::lookup::dot(block.corner, layout.strides),
          .step = job_.extent > 1 ? layout.step : 0,
          .drift = layout.strides[0],
          .line_drift = along(layout.strides, row_axis_)};
}

Batch Feed::locate(const Indices& indices, const Block& block, const Layout& layout,
                   Arena& arena) const {
  const auto [cols, rows, ahead] = entries(block);
  const std::int64_t step = job_.extent > 1 ? layout.step : 0;
  const std::int64_t col_step = cols > 1 ? layout.strides[0] : 0;
  const std::int64_t row_step = rows > 1 ? along(layout.strides, row_axis_) : 0;
  const std::int64_t corner = map::lookup::dot(block.corner, layout.strides);
  const auto last = static_cast<std::uint64_t>(job_.extent - 1);
  if (col_step == 0 && row_step == 0 && (cols == 1 || indices.col_step == 1) &&
      (rows == 1 || indices.row_step == cols)) {
    const bool continues = by_rows_ && row_axis_ == job_.axis && indices.row_step == 1;
    return {{indices.values, last, cols * rows, continues ? block.extent.ahead : 0}, corner, step};
  }

  const auto below = [](std::int64_t count, std::int64_t by) {
    return std::min<std::int64_t>(0, (count - 1) * by);
  };
  const std::int64_t lowest =
      below(job_.extent, step) + below(cols, col_step) + below(rows, row_step);
  auto* const slots = arena.take<std::int64_t>(cols * rows);
  bool strayed = false;
  const auto locate_line = [&, step, last](std::int64_t* out, std::int64_t out_step, Indices line,
                                           std::int64_t count, std::int64_t first,
                                           std::int64_t by) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t index = line.at(0, i);
      if (static_cast<std::uint64_t>(index) > last) [[unlikely]] {
        strayed = true;
        out[i * out_step] = -1;
      } else {
        out[i * out_step] = first + (i * by) + (index * step);
      }
    }
  };
  // The inner loop should be long.
  const bool by_columns = cols < std::min(rows, tuning::short_line);
  for (std::int64_t col = 0; by_columns && col < cols; ++col) {
    locate_line(slots + col, cols, {indices.values + (col * indices.col_step), indices.row_step},
                rows, (col * col_step) - lowest, row_step);
  }
  for (std::int64_t row = 0; !by_columns && row < rows; ++row) {
    locate_line(slots + (row * cols), 1,
                {indices.values + (row * indices.row_step), indices.col_step}, cols,
                (row * row_step) - lowest, col_step);
  }
  return {
      {slots, std::numeric_limits<std::int64_t>::max(), cols * rows}, corner + lowest, 1, strayed};
}

const std::int64_t* Feed::positions(const Block& block, Arena& arena) const {
  const auto [cols, rows, ahead] = entries(block);
  auto* const result = arena.take<std::int64_t>(cols * rows);
  const std::int64_t col_step = job_.axis == 0 ? 1 : 0;
  const std::int64_t row_step = job_.axis == row_axis_ ? 1 : 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t first = block.corner[job_.axis] + 1 +
                               (row_step * (block.picks != nullptr ? block.picks[row] : row));
    for (std::int64_t col = 0; col < cols; ++col) {
      result[(row * cols) + col] = first + (col * col_step);
    }
  }
  return result;
}

void Feed::read_values(Updates& updates, const Bindings& bindings, const Block& block,
                       Arena& arena) const {
  const Source source = source_.read(bindings.source, block, arena);
  const int width = size_of(job_.dst.walk.dtype);
  const bool picked = source.shift.pitch != 0;
  const bool rows_alike = !picked && (source.row_pitch == 0 || block.extent.rows == 1);
  const bool reads_lines =
      updates.lines > 1 && (source.col_pitch == width || block.extent.cols < tuning::short_line);
  const auto use_dense = [&](Extent extent, std::int64_t pitch) {
    updates.values = widen_(densely(source, extent, width, arena), extent.size(), arena);
    updates.pitch = pitch;
    updates.line_pitch = extent.cols * pitch;
  };
  updates.width = by_rows_ ? block.extent.cols : 1;
  if (job_.arg) updates.positions = positions(block, arena);

  if (fold_ != nullptr) {
    use_dense(block.extent, value_bytes_);
    const std::int64_t cols = block.extent.cols;
    std::byte* const totals = arena.take(block.extent.rows * value_bytes_);
    for (std::int64_t row = 0; row < block.extent.rows; ++row) {
      fold_(totals + (row * value_bytes_), updates.values + (row * cols * value_bytes_), cols);
    }
    updates.values = totals;
  } else if (by_rows_ && !widen_.converts() && source.col_pitch == width) {
    updates.values = source.data;
    updates.pitch = picked ? source.shift.pitch : source.row_pitch;
    updates.picks = picked ? block.picks : nullptr;
  } else if (rows_alike && (by_rows_ || source.col_pitch == 0)) {
    use_dense({updates.width}, 0);
  } else if (!by_rows_ && !widen_.converts() && (block.extent.rows == 1 || reads_lines)) {
    updates.values = source.data;
    updates.pitch = source.col_pitch;
    updates.line_pitch = source.row_pitch;
  } else {
    use_dense(block.extent, updates.width * value_bytes_);
  }
}

bool Feed::seems_ordered(const Bindings& bindings) const {
  if (job_.axis != 0) return false;
  Block block = tiling_[tiling_.panel_blocks() / 2];
  block.extent = {std::min(block.extent.cols, tuning::sample_indices)};
  Arena arena;
  const Indices sample = indices(bindings, block, arena);
  std::int64_t jumps = 0;
  for (std::int64_t i = 1; i < block.extent.cols; ++i) {
    const auto [low, high] = std::minmax({sample.at(0, i - 1), sample.at(0, i)});
    const auto distance = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    jumps += distance > static_cast<std::uint64_t>(cpu::line_bytes / value_bytes_) ? 1 : 0;
  }
  return 4 * jumps < block.extent.cols;
}

Batch Feed::read(const Bindings& bindings, const Block& block, const Layout& layout,
                 Arena& arena) const {
  const Indices found = indices(bindings, block, arena);
  // Lines of indices serve as slots as they are, unless they are too short to prefetch within, or
  // short and without a line of cells each.
  std::int64_t least_cols =
      job_.axis == 0 && (layout.step == 1 || found.row_step == 0) ? 2 : tuning::short_line;
  if (far_) least_cols = 4 * map::lookup::tuning::max_prefetch_rows;
  const bool by_lines = entries(block).cols >= least_cols && found.col_step == 1;
  Batch batch = by_lines ? as_lines(found, block, layout) : locate(found, block, layout, arena);
  read_values(batch.updates, bindings, block, arena);
  return batch;
}

}  // namespace restride::index::host
