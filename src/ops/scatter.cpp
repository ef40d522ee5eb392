// Assignments and reductions on the index engine.
#include "ops/scatter.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "ops/evaluation.hpp"
#include "ops/indices.hpp"
#include "restride/copy.hpp"
#include "restride/index.hpp"

namespace restride {
namespace {

using ops::Placement;

constexpr std::int64_t no_position = -1;
/// The engine may find a bad index only after all its work, which broadcasting can make endless.
/// Past this many positions, the index's distinct elements are checked first.
constexpr std::int64_t many_positions = std::int64_t{1} << 30;

/// The arguments of any scatter.
struct Request {
  std::string_view op;
  const MutableView& dst;
  std::int64_t axis;
  const View& index;
  const Source& src;
  index::Rules rules;
  const MutableView* arg = nullptr;
};

Dims with_an_axis(const Dims& shape) { return padded(shape, std::max(shape.size(), 1), 1); }

/// Null for a scalar.
const Dims* shape_of(const Source& src) {
  if (src.expr() != nullptr) return &src.expr()->shape();
  return src.operand().view() != nullptr ? &src.operand().view()->shape() : nullptr;
}

void require_arg(const Request& request, const View& arg) {
  const std::string_view op = request.op;
  if (request.rules.reduce != Reduce::min && request.rules.reduce != Reduce::max) {
    refuse(ErrorKind::value, op, "arg is only for min and max");
  }
  if (arg.dtype() != DType::int64) {
    refuse(ErrorKind::dtype, op, "arg must be int64, got {}", name_of(arg.dtype()));
  }
  if (arg.shape() != request.dst.shape()) {
    refuse(ErrorKind::value, op, "arg must have the destination's shape {}, got {}",
           to_string(request.dst.shape()), to_string(arg.shape()));
  }
  require_same_device(op, request.dst.device(), arg.device());
  require_distinct_elements(op, arg);
  if (may_overlap(arg, request.dst)) {
    refuse(ErrorKind::value, op, "arg must not share memory with the destination");
  }
}

/// Checks the indices where the engine cannot, and hands over the box of cells that they reach.
void write(const Request& request, const Placement& placement, const ops::Recipe& source,
           Stream stream) {
  const Dims dst_shape = with_an_axis(request.dst.shape());
  const std::int64_t extent = dst_shape[placement.axis];
  const std::int64_t positions = count_elements(request.op, placement.shape);
  const bool writes = extent > 0 && positions > 0;
  index::Rules rules = request.rules;
  if (ops::raises(rules.bounds, extent) && (!writes || positions > many_positions)) {
    ops::require_within(request.op, request.index, extent, stream);
    rules.bounds = Bounds::skip;
  }
  if (!writes) {
    if (request.arg != nullptr) fill_(*request.arg, no_position, stream);
    return;
  }
  const auto box_of = [&](const View& cells) {
    Dims shape = placement.shape;
    shape[placement.axis] = extent;
    return restrided(cells, 0, shape, cells.rank() > 0 ? cells.strides() : Dims{0});
  };
  const auto scatter = [&](const MutableView* arg, const index::Fill* fill) {
    if (ops::scatter(source, box_of(request.dst), placement, rules, arg, fill, stream)) return;
    ops::refuse_indices(request.op, request.index, extent, stream);
  };
  if (request.arg == nullptr) return scatter(nullptr, nullptr);
  const MutableView arg = box_of(*request.arg);
  const index::Fill fill{*request.arg, {static_cast<std::uint64_t>(no_position)}};
  scatter(&arg, &fill);
}

void place(const Request& request, const Placement& placement, Stream stream) {
  const auto& [op, dst, axis, index, src, rules, arg] = request;
  ops::require_integers(op, "index", index.dtype());
  require_same_device(op, dst.device(), index.device());
  require_distinct_elements(op, dst);
  if (rules.reduce) ops::require_reducible(op, *rules.reduce, dst.dtype());
  if (arg != nullptr) require_arg(request, *arg);

  // A source may be longer than the index. An empty index puts no rule on its shape.
  const Dims* const given = shape_of(src);
  const bool longer =
      given != nullptr && !given->empty() && index.size() > 0 && *given != placement.shape;
  ops::Recipe source(op);
  const auto finish = [&] {
    source.require_device(dst.device());
    write(request, placement, source, stream);
  };
  if (src.expr() != nullptr) {
    const Expr values = longer ? ops::narrowed(*src.expr(), placement.shape) : *src.expr();
    ops::Evaluation evaluation;
    evaluation.load(source, values, dst.dtype(), stream);
    finish();
  } else if (const View* array = src.operand().view()) {
    const MutableView values = narrowed(*array, longer ? placement.shape : array->shape());
    source.cast(source.read(values), dst.dtype());
    finish();
  } else {
    source.store(src.operand().scalar(), dst.dtype());
    finish();
  }
}

void scatter_elements(const Request& request, Stream stream) {
  const Dims dst_shape = with_an_axis(request.dst.shape());
  const Dims shape = with_an_axis(request.index.shape());
  const int axis = checked_axis(request.op, request.axis, dst_shape.size());
  if (request.index.size() > 0) {
    ops::require_index_inside(request.op, shape, "dst", dst_shape, axis);
    if (const Dims* given = shape_of(request.src)) {
      ops::require_index_inside(request.op, shape, "src", with_an_axis(*given), std::nullopt);
    }
  }
  place(request, {axis, shape, request.index}, stream);
}

void scatter_slices(const Request& request, Stream stream) {
  const View& index = request.index;
  Dims shape = with_an_axis(request.dst.shape());
  const int axis = checked_axis(request.op, request.axis, shape.size());
  if (index.rank() > 1) {
    refuse(ErrorKind::value, request.op, "index must be a vector, got shape {}",
           to_string(index.shape()));
  }
  shape[axis] = index.size();
  const Dims* const given = shape_of(request.src);
  if (given != nullptr && with_an_axis(*given) != shape) {
    refuse(ErrorKind::value, request.op, "src must have shape {}, got {}", to_string(shape),
           to_string(*given));
  }
  place(request, {axis, shape, ops::before_axes(index, shape.size() - 1 - axis)}, stream);
}

index::Rules rules_of(const AssignOptions& options) {
  return {.reduce = std::nullopt, .bounds = options.bounds, .unique = options.unique};
}

index::Rules rules_of(Reduce reduce, const ReduceOptions& options) {
  return {reduce, options.bounds, options.include_self, options.unique, options.deterministic};
}

}  // namespace

void scatter_(const MutableView& dst, std::int64_t axis, const View& index, const Source& src,
              const AssignOptions& options, Stream stream) {
  scatter_elements({"scatter_", dst, axis, index, src, rules_of(options)}, stream);
}

void index_copy_(const MutableView& dst, std::int64_t axis, const View& index, const Source& src,
                 const AssignOptions& options, Stream stream) {
  scatter_slices({"index_copy_", dst, axis, index, src, rules_of(options)}, stream);
}

void scatter_reduce_(const MutableView& dst, std::int64_t axis, const View& index,
                     const Source& src, Reduce op, const ReduceOptions& options, Stream stream) {
  scatter_elements({"scatter_reduce_", dst, axis, index, src, rules_of(op, options), options.arg},
                   stream);
}

void index_reduce_(const MutableView& dst, std::int64_t axis, const View& index, const Source& src,
                   Reduce op, const ReduceOptions& options, Stream stream) {
  scatter_slices({"index_reduce_", dst, axis, index, src, rules_of(op, options), options.arg},
                 stream);
}

}  // namespace restride
