#include "engines/map/normal_form.hpp"

#include <algorithm>
#include <numeric>

#include "core/layout.hpp"

namespace restride::map {
namespace {

/// All that has a number for each axis, but for the shape.
std::vector<Dims*> rows_of(Job& job, std::span<Walk> companions) {
  std::vector<Dims*> rows{&job.out.strides};
  for (Walk& walk : job.inputs) rows.push_back(&walk.strides);
  for (Walk& walk : companions) rows.push_back(&walk.strides);
  for (Band& band : job.bands) rows.push_back(&band.steps);
  return rows;
}

class Normalizer {
 public:
  Normalizer(const Call& call, std::vector<Walk> companions)
      : call_(call), companions_(std::move(companions)) {
    job_.shape = call.out.shape();
    job_.out = walk_of(call.out, nullptr, job_.shape);
    for (const Input& input : call.inputs) {
      job_.inputs.push_back(walk_of(*input.view, input.backing, job_.shape));
      job_.inputs.back().disjoint = input.disjoint;
    }
    job_.bands.assign(call.bands.begin(), call.bands.end());
    job_.lookups.assign(call.lookups.begin(), call.lookups.end());
    for (const Lookup& lookup : call.lookups) job_.inputs[lookup.input].one_sided = false;
    job_.function.assign(call.function.begin(), call.function.end());
    sources_.resize(call.inputs.size());
    std::iota(sources_.begin(), sources_.end(), 0);
  }

  std::optional<NormalForm> finish() && {
    simplify_function();
    retype_moves();
    keep_what_stays();
    trim_to_band();
    simplify_function();
    if (root().op == NodeOp::keep) return std::nullopt;
    turn_axes();
    order_axes(job_, companions_);
    if (has_root_band()) {
      const auto [mask, inside, outside] = root().operands;
      job_.sides = {job_.function[mask].operands[0], inside, outside};
    }
    for_each_walk([&](Walk& walk) {
      const bool on_cpu = call_.out.device().kind == DeviceKind::cpu;
      const std::int64_t phase = on_cpu ? 0 : walk.phase_bytes + walk.origin_bytes;
      walk.phase_bytes = static_cast<int>(floor_mod(phase, alignment_period_bytes));
    });
    return NormalForm{std::move(job_), std::move(sources_), std::move(companions_)};
  }

 private:
  Node& root() { return job_.function.back(); }
  Node& operand(const Node& node, std::size_t i) { return job_.function[node.operands.at(i)]; }
  bool has_root_band() {
    return job_.lookups.empty() && companions_.empty() && root().op == NodeOp::where &&
           operand(root(), 0).op == NodeOp::band;
  }

  void for_each_walk(const auto& visit) {
    visit(job_.out);
    std::ranges::for_each(job_.inputs, visit);
    std::ranges::for_each(companions_, visit);
  }

  /// The operand that a node merely passes on, if there is one.
  std::optional<std::uint16_t> passed_on(const Node& node) {
    if (node.op == NodeOp::cast && operand(node, 0).dtype == node.dtype) return node.operands[0];
    if (node.op != NodeOp::where) return std::nullopt;
    if (operand(node, 1).op == NodeOp::keep && operand(node, 2).op == NodeOp::keep) {
      return node.operands[1];
    }
    if (operand(node, 0).op != NodeOp::band) return std::nullopt;
    Band& band = job_.bands[operand(node, 0).operands[0]];
    const auto [least, greatest] = range_of(band, job_.shape);
    band.low = std::max(band.low, least);
    band.high = std::min(band.high, greatest);
    if (band.low > band.high) return node.operands[2];
    if (band.low == least && band.high == greatest) return node.operands[1];
    return std::nullopt;
  }

  /// Drops the items that are not used, and gives each of the others its new position.
  template <class T>
  static std::vector<std::uint16_t> compact(std::vector<T>& items, const std::vector<bool>& used) {
    std::vector<std::uint16_t> positions;
    std::uint16_t count = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      positions.push_back(count);
      if (used[i]) items[count++] = items[i];
    }
    items.resize(count);
    return positions;
  }

  /// Bypasses nodes that change nothing, and drops those that are then unused.
  void simplify_function() {
    std::vector<std::uint16_t> target;
    const auto redirect = [&](Node& node) {
      for (int i = 0; i < arity(node.op); ++i) node.operands[i] = target[node.operands[i]];
    };
    for (Node& node : job_.function) {
      redirect(node);
      target.push_back(passed_on(node).value_or(target.size()));
    }
    target = compact(job_.function, nodes_under(job_.function, target.back()));
    std::ranges::for_each(job_.function, redirect);
    drop_unused_leaves();
  }

  void drop_unused_leaves() {
    std::vector<bool> inputs = job_.inputs_of(static_cast<int>(job_.function.size()) - 1);
    for (int input = static_cast<int>(inputs.size()) - 1; input >= 0; --input) {
      for (const Lookup& lookup : job_.lookups) {
        if (lookup.input == input && inputs[input]) inputs[lookup.index] = true;
      }
    }
    std::erase_if(job_.lookups, [&](const Lookup& lookup) { return !inputs[lookup.input]; });
    std::vector<bool> bands(job_.bands.size());
    for (const Node& node : job_.function) {
      if (node.op == NodeOp::band) bands[node.operands[0]] = true;
    }
    compact(sources_, inputs);
    const std::vector<std::uint16_t> input_at = compact(job_.inputs, inputs);
    const std::vector<std::uint16_t> band_at = compact(job_.bands, bands);
    for (Node& node : job_.function) {
      if (node.op == NodeOp::input) node.operands[0] = input_at[node.operands[0]];
      if (node.op == NodeOp::band) node.operands[0] = band_at[node.operands[0]];
    }
    for (Lookup& lookup : job_.lookups) {
      lookup.input = static_cast<std::int16_t>(input_at[lookup.input]);
      lookup.index = static_cast<std::int16_t>(input_at[lookup.index]);
    }
  }

  bool only_moves(const Node& node) {
    if (node.op == NodeOp::cast) {
      const DType from = operand(node, 0).dtype;
      return is_integer(from) && is_integer(node.dtype) && size_of(from) == size_of(node.dtype);
    }
    // Where the output is bool, an array might serve both as a mask and as a value.
    if (node.op == NodeOp::where) {
      return node.dtype != DType::boolean || operand(node, 0).op == NodeOp::band;
    }
    return arity(node.op) == 0;
  }

  /// Lets all dtypes of one width share the code for a move.
  void retype_moves() {
    if (!std::ranges::all_of(job_.function, [&](const Node& node) { return only_moves(node); })) {
      return;
    }
    const DType dtype = job_.out.dtype;
    const auto in_parts = [](const Walk& walk) {
      return walk.phase_bytes % size_of(walk.dtype) != 0;
    };
    if (size_of(dtype) > 8 || in_parts(job_.out) || std::ranges::any_of(job_.inputs, in_parts))
      return;
    const std::vector<bool> moved = job_.inputs_of(static_cast<int>(job_.function.size()) - 1);
    const auto moved_index = [&](const Lookup& lookup) { return moved[lookup.index]; };
    if (std::ranges::any_of(job_.lookups, moved_index)) return;

    job_.out.dtype = unsigned_of_size(size_of(dtype));
    for (Node& node : job_.function) {
      if (node.op == NodeOp::band || (node.dtype == DType::boolean && dtype != node.dtype))
        continue;
      node.dtype = job_.out.dtype;
      if (node.op == NodeOp::input) job_.inputs[node.operands[0]].dtype = node.dtype;
    }
    simplify_function();
  }

  /// Turns a result, or a side of it, that is the output's own value into `keep`.
  void keep_what_stays() {
    const auto stays = [&](const Node& node) {
      return node.op == NodeOp::input && is_output_itself(call_, sources_[node.operands[0]]);
    };
    const Node keep{NodeOp::keep, job_.out.dtype, {}};
    if (stays(root())) root() = keep;
    if (!has_root_band()) return;
    for (const std::size_t side : {1, 2}) {
      if (!stays(operand(root(), side))) continue;
      // The other side may still read that input.
      job_.function.insert(job_.function.end() - 1, keep);
      root().operands.at(side) = static_cast<std::uint16_t>(job_.function.size() - 2);
    }
  }

  /// Shrinks the job towards the bounding box of the side that is written.
  void trim_to_band() {
    if (!has_root_band()) return;
    Band written = job_.bands[operand(root(), 0).operands[0]];
    const auto [least, greatest] = range_of(written, job_.shape);
    if (operand(root(), 2).op != NodeOp::keep) {
      if (operand(root(), 1).op != NodeOp::keep) return;
      if (written.low > least && written.high < greatest) return;
      written = written.low == least ? Band{written.steps, written.high + 1, greatest}
                                     : Band{written.steps, least, written.low - 1};
    }
    for (int axis = 0; axis < job_.shape.size(); ++axis) {
      const std::int64_t step = written.steps[axis];
      if (step == 0) continue;
      // Indices that the band misses even when the other axes give their most, or their least.
      const std::int64_t last = job_.shape[axis] - 1;
      const std::int64_t below = std::max<std::int64_t>(0, written.low - (greatest - last));
      const std::int64_t above = std::max<std::int64_t>(0, (least + last) - written.high);
      // A small gain is not worth the rows' alignment.
      if (below + above <= last / 8) continue;
      move_origin(axis, step > 0 ? below : above);
      job_.shape[axis] -= below + above;
    }
  }

  void move_origin(int axis, std::int64_t index) {
    for_each_walk([&](Walk& walk) {
      const std::int64_t bytes = index * walk.strides[axis] * size_of(walk.dtype);
      walk.origin_bytes += bytes;
      walk.valid = walk.valid.shifted(-bytes);
    });
    for (Band& band : job_.bands) {
      band.low -= index * band.steps[axis];
      band.high -= index * band.steps[axis];
    }
  }

  /// Turns the output's strides positive.
  void turn_axes() {
    for (int axis = 0; axis < job_.shape.size(); ++axis) {
      if (job_.shape[axis] == 1 || job_.out.strides[axis] > 0) continue;
      move_origin(axis, job_.shape[axis] - 1);
      for (Dims* row : rows_of(job_, companions_)) (*row)[axis] = -(*row)[axis];
    }
  }

  const Call& call_;
  std::vector<Walk> companions_;
  Job job_;
  std::vector<int> sources_;
};

}  // namespace

void order_axes(Job& job, std::span<Walk> companions) {
  const std::vector<Dims*> rows = rows_of(job, companions);
  std::vector<int> order;
  for (int axis = 0; axis < job.shape.size(); ++axis) {
    if (job.shape[axis] > 1) order.push_back(axis);
  }
  std::ranges::sort(order, {}, [&](int axis) { return job.out.strides[axis]; });

  Dims shape;
  std::vector<int> leaders;
  for (const int axis : order) {
    const auto continues = [&](const Dims* row) {
      return (*row)[axis] == (*row)[leaders.back()] * shape.back();
    };
    if (!leaders.empty() && std::ranges::all_of(rows, continues)) {
      shape.back() *= job.shape[axis];
    } else {
      leaders.push_back(axis);
      shape.push_back(job.shape[axis]);
    }
  }
  for (Dims* row : rows) {
    Dims picked;
    for (const int axis : leaders) picked.push_back((*row)[axis]);
    *row = leaders.empty() ? Dims{1} : picked;
  }
  job.shape = leaders.empty() ? Dims{1} : shape;
}

Walk walk_of(const View& view, const View* backing, const Dims& shape) {
  const View& memory = backing != nullptr ? *backing : view;
  return {.dtype = view.dtype(),
          .strides = broadcast_strides(view, shape),
          .valid = reach(memory).shifted(address_of(memory.data()) - address_of(view.data())),
          .one_sided = backing != nullptr,
          .phase_bytes = static_cast<int>(phase_of(view))};
}

bool is_output_itself(const Call& call, int input) {
  if (std::ranges::count(call.lookups, input, &Lookup::input) > 0) return false;
  const View& view = *call.inputs[input].view;
  const MutableView& out = call.out;
  if (view.data() != out.data() || size_of(view.dtype()) != size_of(out.dtype())) return false;
  const Dims strides = broadcast_strides(view, out.shape());
  for (int axis = 0; axis < out.rank(); ++axis) {
    if (out.shape()[axis] > 1 && strides[axis] != out.strides()[axis]) return false;
  }
  return true;
}

std::optional<NormalForm> normalize(const Call& call, std::vector<Walk> companions) {
  if (call.out.size() == 0) return std::nullopt;
  return Normalizer(call, std::move(companions)).finish();
}

}  // namespace restride::map
