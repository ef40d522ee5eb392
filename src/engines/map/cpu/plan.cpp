#include "engines/map/cpu/plan.hpp"

#include <algorithm>
#include <cstdlib>

#include "backends/cpu/movers/copy_plan.hpp"
#include "backends/cpu/movers/lookahead.hpp"
#include "engines/map/cpu/band_parts.hpp"
#include "engines/map/cpu/tiling.hpp"
#include "engines/map/cpu/tuning.hpp"

namespace restride::map::host {
namespace {

/// Under Hints::assume_large tiles are this small, so that a small array has several.
constexpr std::int64_t hinted_tile_bytes = 4 << 10;

bool is_moved(const Node& node) { return node.op == NodeOp::input || node.op == NodeOp::scalar; }

/// An input guides the order of tiles unless it is this many times smaller than the output.
constexpr std::int64_t minor_input_ratio = 16;

/// Whether `count` rows this far apart would evict each other from L1, by sharing few of its sets.
bool collide_in_l1(std::int64_t count, std::int64_t step) {
  constexpr std::int64_t ways = 8;
  constexpr std::int64_t period = 1024;
  constexpr std::int64_t slack = 8;
  return count > ways && step >= period - slack && (step + slack) % period <= 2 * slack;
}

class Planner {
 public:
  Planner(const Job& job, const Capabilities& capabilities, const Hints& hints,
          std::optional<int> shifted_axis)
      : job_(job), hinted_(hints.assume_large) {
    plan_.operands = operands_of(job);
    plan_.shifted_axis = shifted_axis;
    plan_.residence = residence(capabilities);
    plan_.tile = tile();
    plan_.slab = slab();
    order_tiles();
    if (job.sides) {
      plan_.passes.push_back(cut_pass());
      if (!holds_band_axes()) {
        plan_.passes.push_back(whole_pass(job.sides->inside));
        plan_.passes.push_back(whole_pass(job.sides->outside));
      }
    } else {
      plan_.passes.push_back(whole_pass(root()));
    }
  }

  [[nodiscard]] Plan take() { return std::move(plan_); }

 private:
  [[nodiscard]] int root() const { return static_cast<int>(job_.function.size()) - 1; }
  [[nodiscard]] const Operand& out() const { return plan_.operands.back(); }
  [[nodiscard]] const Band& band() const { return job_.bands[job_.sides->band]; }
  [[nodiscard]] const Node& node(int position) const { return job_.function[position]; }

  [[nodiscard]] bool keeps() const {
    return node(job_.sides->inside).op == NodeOp::keep ||
           node(job_.sides->outside).op == NodeOp::keep;
  }

  [[nodiscard]] Residence residence(const Capabilities& capabilities) const {
    std::int64_t bytes = 0;
    for (const Operand& operand : plan_.operands) {
      // Each element may take up a line of its own.
      const ByteRange reach = operand.reach_of(job_.shape);
      const std::int64_t spacing =
          operand.order.empty() ? 0 : std::abs(operand.steps[operand.order[0]]);
      const std::int64_t elements = operand.bytes_in(job_.shape) / operand.width;
      bytes += std::min(reach.end - reach.begin, elements * std::min(spacing, cpu::line_bytes));
    }
    if (hinted_) return Residence::memory;
    if (bytes <= tuning::cached_bytes) return Residence::core;
    const bool fits = capabilities.cache_bytes == 0 || bytes <= capabilities.cache_bytes;
    return fits && bytes <= tuning::max_cache_bytes ? Residence::shared_cache : Residence::memory;
  }

  [[nodiscard]] bool sides_only_move() const {
    return arity(node(job_.sides->inside).op) == 0 && arity(node(job_.sides->outside).op) == 0;
  }

  /// Whether a row of so many elements is worth cutting at the root band.
  [[nodiscard]] bool is_long_row(std::int64_t elements) const {
    const std::int64_t least =
        sides_only_move() ? tuning::split_row_bytes / out().width : tuning::split_row_elements;
    return elements >= (hinted_ ? least / 8 : least);
  }

  [[nodiscard]] bool holds_band_axes() const {
    return std::ranges::all_of(axes_of(band()),
                               [&](int axis) { return plan_.tile[axis] == job_.shape[axis]; });
  }

  /// Whether every row is worked on where it lies, so that no buffer has to fit L1.
  [[nodiscard]] bool needs_no_buffer() const {
    const auto is_plain = [](const Operand& operand) {
      return operand.steps[0] == 0 || operand.steps[0] == operand.width;
    };
    if (plan_.residence == Residence::memory || !std::ranges::all_of(plan_.operands, is_plain))
      return false;
    if (job_.bands.empty()) return job_.shape[0] >= tuning::split_row_elements;
    return job_.sides && job_.bands.size() == 1 && band().steps[0] != 0 &&
           is_long_row(job_.shape[0]) && sides_only_move();
  }

  [[nodiscard]] TileLimits tile_limits() const {
    const bool joins = job_.inputs.size() > 1 && job_.bands.empty();
    const std::array max_bytes{tuning::small_tile_bytes, tuning::medium_tile_bytes,
                               joins ? tuning::joint_tile_bytes : tuning::large_tile_bytes};
    std::int64_t element_bytes = std::ssize(job_.bands);
    for (const Operand& operand : plan_.operands) element_bytes += operand.width;
    const auto elements = [&](std::int64_t bytes) {
      return ceil_div(hinted_ ? hinted_tile_bytes : bytes, element_bytes);
    };
    if (needs_no_buffer()) {
      const std::int64_t most = elements(tuning::large_tile_bytes);
      return {most, elements(tuning::medium_tile_bytes), most};
    }
    return {elements(tuning::small_tile_bytes), elements(tuning::medium_tile_bytes),
            elements(max_bytes.at(static_cast<std::size_t>(plan_.residence)))};
  }

  /// Small matrices are kept whole, so that the band lies alike in every tile.
  [[nodiscard]] Dims tile() const {
    const TileLimits limits = tile_limits();
    const Dims one = Dims::filled(job_.shape.size(), 1);
    Dims most = job_.shape;
    if (plan_.shifted_axis) most[*plan_.shifted_axis] = 1;
    if (!job_.sides) return choose_tile(most, plan_.operands, one, limits);
    Dims seed = one;
    for (int axis = 0; axis < axes_of(band())[0]; ++axis) {
      const std::int64_t wanted = cpu::line_bytes / (elements_in(seed) * out().width);
      seed[axis] = std::clamp<std::int64_t>(wanted, 1, job_.shape[axis]);
    }
    for (const int axis : axes_of(band())) seed[axis] = job_.shape[axis];
    const bool fits = elements_in(seed) <= limits.seed_elements;
    return choose_tile(job_.shape, plan_.operands, fits ? seed : one, limits);
  }

  /// Only a tile that has grown for the sake of long spans is too large for L1.
  [[nodiscard]] Dims slab() const {
    const bool is_large = hinted_ || elements_in(plan_.tile) > 3 * tile_limits().usual_elements / 2;
    const bool cuts = plan_.residence == Residence::memory && job_.bands.empty() && is_large;
    return cuts ? choose_slab(plan_.tile, plan_.operands) : plan_.tile;
  }

  /// Tiles follow the output, unless it streams: then only the order of reads matters, and most of
  /// all that of the input with the most spans.
  void order_tiles() {
    const Operand* guide = &out();
    std::int64_t most = 0;
    for (const Operand& input : std::span(plan_.operands).first(job_.inputs.size())) {
      const std::int64_t bytes = input.bytes_in(job_.shape);
      const std::int64_t spans = bytes / span_of(input, plan_.tile, job_.shape).length();
      if (plan_.residence != Residence::memory || spans <= most ||
          bytes <= out().bytes_in(job_.shape) / minor_input_ratio) {
        continue;
      }
      most = spans;
      guide = &input;
    }
    for (int axis = 0; axis < job_.shape.size(); ++axis) {
      if (plan_.tile[axis] < job_.shape[axis]) plan_.order.push_back(axis);
    }
    std::ranges::sort(plan_.order, {},
                      [&](int axis) { return std::pair(std::abs(guide->steps[axis]), axis); });
  }

  [[nodiscard]] int dense_axes(const Operand& operand) const {
    return host::dense_axes(operand, plan_.slab, job_.shape);
  }

  [[nodiscard]] std::int64_t out_bytes(int axes) const {
    return elements_in(plan_.slab, axes) * out().width;
  }

  [[nodiscard]] bool can_stream() const {
    return plan_.residence == Residence::memory &&
           out_bytes(dense_axes(out())) >= (hinted_ ? cpu::line_bytes : tuning::min_stream_bytes);
  }

  [[nodiscard]] Route route_of(const Node& leaf, int row_axes) const {
    if (leaf.op == NodeOp::scalar) return Route::uniform;
    if (leaf.op == NodeOp::band) return Route::staged;
    const Operand& operand = plan_.operands[leaf.operands[0]];
    if (dense_axes(operand) >= row_axes) return Route::direct;
    for (int axis = 0; axis < row_axes; ++axis) {
      if (plan_.slab[axis] > 1 && operand.steps[axis] != 0) return Route::staged;
    }
    return Route::uniform;
  }

  [[nodiscard]] bool is_one_sided(const Node& leaf) const {
    return leaf.op == NodeOp::input && job_.inputs[leaf.operands[0]].one_sided;
  }

  /// Routes everything for rows of `row_axes`.
  [[nodiscard]] PassPlan by_rows(PassKind kind, std::vector<int> roots, int row_axes) const {
    PassPlan pass{.kind = kind, .roots = std::move(roots), .row_axes = row_axes};
    for (const Node& leaf : leaves_under(job_.function, pass.roots)) {
      pass.feeds.push_back({leaf, route_of(leaf, row_axes)});
    }
    pass.streams = can_stream();
    // Short rows are put together first, so that few lines are written in part.
    const int dense = dense_axes(out());
    const bool joins = pass.streams && out_bytes(row_axes) < tuning::direct_stream_bytes;
    pass.out = dense < row_axes || joins ? Route::staged : Route::direct;
    return pass;
  }

  [[nodiscard]] std::int64_t cycles_of(const PassPlan& pass) const {
    std::int64_t staged_width = pass.out == Route::staged ? out().width : 0;
    for (const Feed& feed : pass.feeds) {
      if (feed.route != Route::staged || feed.leaf.op != NodeOp::input) continue;
      // An input that is the same in consecutive tiles is staged once.
      const Operand& operand = plan_.operands[feed.leaf.operands[0]];
      if (!plan_.stays_between_tiles(operand) || plan_.slab != plan_.tile)
        staged_width += operand.width;
    }
    const std::int64_t elements = elements_in(plan_.slab);
    const std::int64_t rows = elements / elements_in(plan_.slab, pass.row_axes);
    return (rows * (tuning::call_cycles + (tuning::node_cycles * pass.roots[0]))) +
           (elements * staged_width / tuning::staged_bytes_per_cycle);
  }

  /// Longer rows mean fewer calls of the executor, but more operands to stage.
  [[nodiscard]] PassPlan evaluate_pass(int position) const {
    PassPlan best = by_rows(PassKind::evaluate, {position}, plan_.slab.size());
    for (int row_axes = plan_.slab.size() - 1; row_axes > 0; --row_axes) {
      PassPlan other = by_rows(PassKind::evaluate, {position}, row_axes);
      if (cycles_of(other) < cycles_of(best)) best = std::move(other);
    }
    return best;
  }

  /// A move needs a buffer only to stream what it rearranges, or to spare L1.
  [[nodiscard]] PassPlan move_pass(int position) const {
    const Node& leaf = node(position);
    const int dense = dense_axes(out());
    PassPlan pass{.kind = PassKind::move,
                  .roots = {position},
                  .row_axes = std::max(dense, 1),
                  .feeds = {{leaf, Route::direct}},
                  .streams = can_stream()};
    if (leaf.op == NodeOp::scalar) return pass;
    const Operand& input = plan_.operands[leaf.operands[0]];
    int run_axes = dense;
    while (run_axes > 0 && route_of(leaf, run_axes) == Route::staged) --run_axes;
    const bool long_runs = run_axes == dense || out_bytes(run_axes) >= tuning::direct_stream_bytes;
    const bool transposes = !input.order.empty() && input.order[0] != 0 && run_axes == 0;
    const bool collides = transposes && dense > 0 && !plan_.order.empty() &&
                          collide_in_l1(plan_.slab[input.order[0]], out().steps[input.order[0]]);
    if ((pass.streams && !long_runs) || collides) {
      pass.out = Route::staged;
    }
    return pass;
  }

  /// For tiles that get `position` everywhere.
  [[nodiscard]] PassPlan whole_pass(int position) const {
    if (node(position).op == NodeOp::keep) return {};
    return is_moved(node(position)) ? move_pass(position) : evaluate_pass(position);
  }

  /// For tiles that the root band cuts. A mask serves any function, but reads both sides and writes
  /// every element.
  [[nodiscard]] PassPlan cut_pass() const {
    if (can_overlay()) return overlay_pass();
    const bool can_mask = !keeps() && std::ranges::none_of(job_.inputs, &Walk::one_sided);
    const bool long_rows = is_long_row(elements_in(plan_.slab, axes_of(band())[0] + 1));
    return can_mask && !long_rows ? evaluate_pass(root()) : split_pass();
  }

  /// Whether the outside can be copied everywhere, and the inside drawn over it.
  [[nodiscard]] bool can_underlay() const {
    const Node& outside = node(job_.sides->outside);
    return is_moved(outside) && !is_one_sided(outside) && is_moved(node(job_.sides->inside));
  }

  [[nodiscard]] bool has_narrow_band() const {
    return is_narrow(band(), job_.shape[axes_of(band())[0]]);
  }

  /// It takes few boxes to draw a narrow band, or one side of a small matrix. The latter beats a
  /// mask only if an element fills a lane, but also serves where a mask cannot.
  [[nodiscard]] bool can_overlay() const {
    const auto axes = axes_of(band());
    if (!sides_only_move() || axes.size() != 2 || !holds_band_axes()) return false;
    if (!keeps() && !can_underlay()) return false;
    if (has_narrow_band() && is_moved(node(job_.sides->inside))) return true;
    return (keeps() || out().width == cpu::lane_bytes) &&
           std::min(job_.shape[axes[0]], job_.shape[axes[1]]) <= tuning::overlay_rows;
  }

  [[nodiscard]] PassPlan overlay_pass() const {
    std::vector<int> roots{job_.sides->outside, job_.sides->inside};
    if (!is_moved(node(roots[1]))) std::swap(roots[0], roots[1]);
    PassPlan pass{.kind = PassKind::overlay,
                  .roots = roots,
                  .row_axes = plan_.slab.size(),
                  .streams = can_stream() && !keeps()};
    for (const Node& leaf : leaves_under(job_.function, roots)) {
      pass.feeds.push_back({leaf, Route::direct});
    }
    if (pass.streams) pass.out = Route::staged;
    return pass;
  }

  [[nodiscard]] PassPlan split_pass() const {
    // Short axes below the band's, such as channels, join its rows if nothing has to be picked.
    int row_axes = axes_of(band())[0] + 1;
    // The unused side of an input may not exist, or another tile may be writing it.
    const auto must_pick = [&](const Walk& input) {
      return input.one_sided || (input.disjoint && !holds_band_axes());
    };
    if (is_long_row(plan_.slab[0]) || std::ranges::any_of(job_.inputs, must_pick) ||
        (keeps() && dense_axes(out()) < row_axes)) {
      row_axes = 1;
    }
    PassPlan pass = by_rows(PassKind::split, {job_.sides->inside, job_.sides->outside}, row_axes);
    for (Feed& feed : pass.feeds) {
      if (feed.route == Route::staged && feed.leaf.op == NodeOp::input &&
          must_pick(job_.inputs[feed.leaf.operands[0]]))
        feed.route = Route::picked;
    }
    if (keeps()) {
      pass.streams = pass.streams && (pass.out == Route::direct || hinted_);
      pass.out = dense_axes(out()) > 0 ? Route::direct : Route::picked;
    }
    pass.underlays = can_underlay() && has_narrow_band() &&
                     route_of(node(job_.sides->outside), row_axes) != Route::staged &&
                     (!pass.streams || pass.out != Route::direct);
    return pass;
  }

  const Job& job_;
  bool hinted_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Job& job, const Capabilities& capabilities, const Hints& hints,
               std::optional<int> shifted_axis) {
  return Planner(job, capabilities, hints, shifted_axis).take();
}

bool same_leaf(const Node& a, const Node& b) {
  return a.op == b.op && a.dtype == b.dtype && a.operands[0] == b.operands[0];
}

std::vector<Node> leaves_under(Function function, std::span<const int> roots) {
  std::vector<Node> leaves;
  for (const int root : roots) {
    const std::vector<bool> used = nodes_under(function, root);
    for (std::size_t i = 0; i < function.size(); ++i) {
      const Node& node = function[i];
      if (!used[i] || arity(node.op) > 0 || node.op == NodeOp::keep) continue;
      const auto same = [&](const Node& leaf) { return same_leaf(leaf, node); };
      if (std::ranges::none_of(leaves, same)) leaves.push_back(node);
    }
  }
  return leaves;
}

}  // namespace restride::map::host
