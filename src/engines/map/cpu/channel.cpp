#include "engines/map/cpu/channel.hpp"

#include <algorithm>
#include <cstring>

namespace restride::map::host {
namespace {

/// Rows of a multiple of this get a line of padding, or a column would use few of L1's sets.
constexpr std::int64_t padded_row_bytes = 256;

void copy_elements(std::byte* dst, const std::byte* src, cpu::CopyAxis axis, int width) {
  cpu::with_width(width, [=]<std::size_t Width>() {
    for (std::int64_t i = 0; i < axis.extent; ++i) {
      std::memcpy(dst + (i * axis.step.dst), src + (i * axis.step.src), Width);
    }
  });
}

Node output_leaf(const Job& job) {
  return {NodeOp::input, job.out.dtype, {static_cast<std::uint16_t>(output_position(job))}};
}

}  // namespace

std::vector<std::int64_t> row_offsets(const PassContext& context, const Dims& steps) {
  Dims rows = context.tile;
  std::fill_n(rows.begin(), context.pass.row_axes, 1);
  return offsets_in(rows, steps);
}

Dims steps_of(const PassContext& context, const Node& leaf) {
  if (leaf.op == NodeOp::input) return context.plan.operands[leaf.operands[0]].steps;
  return Dims::filled(context.tile.size(), 0);
}

cpu::Box box_of(const Dims& tile, int width, const Dims& dst_steps, const Dims& src_steps) {
  cpu::Box box{.width = width};
  box.axes.reserve(tile.size());
  for (int axis = 0; axis < tile.size(); ++axis) {
    box.axes.push_back({tile[axis], {dst_steps[axis], src_steps[axis]}});
  }
  return box;
}

Channel::Channel(const PassContext& context, const Feed& feed, ScratchLayout& scratch)
    : route_(feed.route),
      width_(size_of(feed.leaf.dtype)),
      operand_(feed.leaf.operands[0]),
      column_step_(route_ == Route::uniform ? 0 : width_),
      steps_(steps_of(context, feed.leaf)) {
  if (route_ == Route::picked) {
    column_step_ = steps_[0];
    buffer_ = scratch.reserve(context.tile[0] * width_);
  } else if (route_ == Route::staged) {
    const bool is_array = feed.leaf.op == NodeOp::input;
    const Dims array_steps = steps_;
    std::int64_t bytes = width_;
    for (int axis = 0; axis < steps_.size(); ++axis) {
      const bool pads = axis == context.pass.row_axes && bytes % padded_row_bytes == 0;
      if (pads && is_array) bytes += cpu::line_bytes;
      steps_[axis] = bytes;
      bytes *= context.tile[axis];
    }
    buffer_ = scratch.reserve(bytes);
    if (is_array && operand_ == output_position(context.job)) {
      copier_.emplace(box_of(context.tile, width_, array_steps, steps_));
    } else if (is_array) {
      copier_.emplace(box_of(context.tile, width_, steps_, array_steps));
    }
  }
  if (works_by_rows(context.pass.kind)) rows_ = row_offsets(context, steps_);
}

void Channel::pick(const std::byte* first, std::int64_t count, const Worker& worker) const {
  copy_elements(buffer(worker), first, {count, {width_, column_step_}}, width_);
}

void Channel::place(std::byte* first, std::int64_t count, const Worker& worker) const {
  copy_elements(first, buffer(worker), {count, {column_step_, width_}}, width_);
}

Inlet::Inlet(const PassContext& context, const Feed& feed, ScratchLayout& scratch)
    : Channel(context, feed, scratch), source_(feed.leaf) {
  if (feed.leaf.op == NodeOp::band) mask_.emplace(context.job.bands[operand()], context.tile);
}

Outlet::Outlet(const PassContext& context, ScratchLayout& scratch)
    : Channel(context, {output_leaf(context.job), context.pass.out}, scratch),
      streams_(context.pass.streams) {}

}  // namespace restride::map::host
