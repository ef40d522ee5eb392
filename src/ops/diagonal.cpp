#include "restride/diagonal.hpp"

#include <cstdlib>

#include "core/axes.hpp"
#include "core/scalars.hpp"
#include "engines/map/plan_ahead.hpp"
#include "ops/matrices.hpp"
#include "ops/rules.hpp"

namespace restride {
namespace {

using ops::MatrixAxes;
using ops::Recipe;

// A new result takes its zeros from the allocator if its rows are at least this long, so that the
// diagonal touches few of its pages. On two Zen 3 cores, the fault on each row's 4 KiB page costs
// as much as writing 48 KB of new huge pages: python -m restride bench --family diagonal
constexpr std::int64_t sparse_row_bytes = 64 << 10;

MatrixAxes checked_axes(std::string_view op, std::int64_t axis1, std::int64_t axis2, int rank) {
  const MatrixAxes axes{checked_axis(op, axis1, rank), checked_axis(op, axis2, rank)};
  if (axes.rows == axes.cols) {
    refuse(ErrorKind::value, op, "axis1 and axis2 must differ, got {} and {}", axis1, axis2);
  }
  return axes;
}

MatrixAxes checked_axes(std::string_view op, std::int64_t axis1, std::int64_t axis2,
                        const View& x) {
  ops::last_two_axes(op, x.shape());
  return checked_axes(op, axis1, axis2, x.rank());
}

/// Diagonal k of the matrices of some shape.
struct Diagonal {
  Diagonal(const Dims& shape, MatrixAxes matrix_axes, std::int64_t k) : axes(matrix_axes) {
    const std::int64_t rows = shape[axes.rows];
    const std::int64_t cols = shape[axes.cols];
    k = std::clamp(k, -rows, cols);
    first_row = std::max<std::int64_t>(-k, 0);
    first_col = std::max<std::int64_t>(k, 0);
    length = std::min(rows - first_row, cols - first_col);
  }

  [[nodiscard]] map::Band band(const Dims& shape) const {
    return ops::band_of(shape, axes, first_col - first_row, first_col - first_row);
  }

  /// `dims` without the matrices' axes, and then `last`.
  [[nodiscard]] Dims batch_then(const Dims& dims, std::int64_t last) const {
    Dims result;
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (axis != axes.rows && axis != axes.cols) result.push_back(dims[axis]);
    }
    result.push_back(last);
    return result;
  }

  /// The reverse: the last of `dims` gives way to two items at the matrices' axes.
  [[nodiscard]] static Dims with_matrices(Dims dims, MatrixAxes axes, std::int64_t of_rows,
                                          std::int64_t of_cols) {
    const bool rows_first = axes.rows < axes.cols;
    dims.pop_back();
    dims.insert(std::min(axes.rows, axes.cols), rows_first ? of_rows : of_cols);
    dims.insert(std::max(axes.rows, axes.cols), rows_first ? of_cols : of_rows);
    return dims;
  }

  /// Its elements in `x`.
  [[nodiscard]] MutableView of(const View& x) const {
    const std::int64_t down = length > 0 ? step_of(x, axes.rows) : 0;
    const std::int64_t across = length > 0 ? step_of(x, axes.cols) : 0;
    return restrided(x, (first_row * down) + (first_col * across), batch_then(x.shape(), length),
                     batch_then(x.strides(), down + across));
  }

  /// A view shaped like `out` that has `values` on this diagonal, and is valid only there. It is
  /// constant along the faster of the output's two axes.
  [[nodiscard]] MutableView spread(const View& values, const View& out) const {
    const Dims strides = broadcast_strides(values, batch_then(out.shape(), length));
    const std::int64_t step = strides.back();
    const bool by_row = std::abs(step_of(out, axes.rows)) >= std::abs(step_of(out, axes.cols));
    return restrided(values, -step * (by_row ? first_row : first_col), out.shape(),
                     with_matrices(strides, axes, by_row ? step : 0, by_row ? 0 : step));
  }

  MatrixAxes axes;
  std::int64_t first_row = 0;
  std::int64_t first_col = 0;
  std::int64_t length = 0;
};

/// Checks that `values` can be written to a diagonal of `x`.
void require_values(std::string_view op, const View& x, const Diagonal& diagonal,
                    const Operand& values) {
  Recipe dry_run(op);
  ops::stored(dry_run, argument(dry_run, values), x.dtype());
  if (const View* array = values.view()) {
    require_same_device(op, x.device(), array->device());
    require_broadcast(op, "values", array->shape(),
                      diagonal.batch_then(x.shape(), diagonal.length));
  }
}

void assign(std::string_view op, const MutableView& out, const Operand& values, Stream stream) {
  Recipe recipe(op);
  ops::stored(recipe, argument(recipe, values), out.dtype());
  recipe.run(out, stream);
}

/// Writes all of `out` in one pass: `values` on the diagonal, and `rest` elsewhere.
void compose(std::string_view op, const MutableView& out, const Diagonal& diagonal,
             const Operand& values, const Operand& rest, Stream stream) {
  if (diagonal.length == 0 || out.size() == 0) return assign(op, out, rest, stream);
  Recipe recipe(op);
  const auto finish = [&](ops::Ref inside) {
    recipe.select(diagonal.band(out.shape()), inside,
                  ops::stored(recipe, argument(recipe, rest), out.dtype()));
    recipe.run(out, stream);
  };
  if (values.view() == nullptr) return finish(recipe.store(values.scalar(), out.dtype()));
  const MutableView spread = diagonal.spread(*values.view(), out);
  finish(recipe.read({.view = &spread, .backing = values.view(), .disjoint = false}));
}

/// A new result that is zero already, if writing its diagonal alone is cheaper than writing it all.
const MutableView* sparse_result(std::string_view op, const Output& out, const Dims& shape,
                                 MatrixAxes axes, DType dtype, Device device) {
  if (device != Device::cpu()) return nullptr;
  const std::int64_t side = std::max(shape[axes.rows], shape[axes.cols]);
  if (side < sparse_row_bytes / size_of(dtype)) return nullptr;
  return out.resolve_zeros(op, shape, dtype, device);
}

/// Makes a result that is zero but for `values` on the diagonal.
void on_zeros(std::string_view op, const Output& out, const Dims& shape, const Diagonal& diagonal,
              const Operand& values, DType dtype, Device device, Stream stream) {
  if (const MutableView* zeros = sparse_result(op, out, shape, diagonal.axes, dtype, device)) {
    return assign(op, diagonal.of(*zeros), values, stream);
  }
  compose(op, out.resolve(op, shape, dtype, device, stream), diagonal, values, 0, stream);
}

/// The side of the square whose diagonal k has `length` elements.
std::int64_t side_for(std::string_view op, std::int64_t length, std::int64_t k) {
  std::int64_t side = 0;
  if (k < 0 ? __builtin_sub_overflow(length, k, &side) : __builtin_add_overflow(length, k, &side)) {
    refuse(ErrorKind::memory, op, "a result with k = {} is too large to address", k);
  }
  return side;
}

void embed(std::string_view op, const Output& out, const View& x, std::int64_t k, MatrixAxes axes,
           Stream stream) {
  const std::int64_t side = side_for(op, x.shape().back(), k);
  const Dims shape = Diagonal::with_matrices(x.shape(), axes, side, side);
  on_zeros(op, out, shape, {shape, axes, k}, x, x.dtype(), x.device(), stream);
}

void extract(std::string_view op, const Output& out, const View& x, std::int64_t k, MatrixAxes axes,
             Stream stream) {
  const MutableView elements = Diagonal(x.shape(), axes, k).of(x);
  Recipe recipe(op);
  recipe.read(elements);
  recipe.run(out, elements.shape(), stream);
}

/// The one stride that visits `x` in row-major order, if there is one.
std::optional<std::int64_t> flat_stride(const View& x) {
  std::int64_t stride = 0;
  std::int64_t count = 1;
  for (int axis = x.rank() - 1; axis >= 0 && x.size() > 0; --axis) {
    if (count == 1) stride = step_of(x, axis);
    if (x.shape()[axis] > 1 && x.strides()[axis] != stride * count) return std::nullopt;
    count *= x.shape()[axis];
  }
  return stride;
}

/// For an `x` that is no vector under any stride: it is copied to the diagonal seen in its shape.
/// The zeros come second, because they may cover `x`.
void embed_unflattened(std::string_view op, const Output& out, const View& x, std::int64_t k,
                       Stream stream) {
  const std::int64_t side = side_for(op, x.size(), k);
  const Dims shape{side, side};
  const Diagonal diagonal(shape, {0, 1}, k);
  const MutableView* zeros = sparse_result(op, out, shape, diagonal.axes, x.dtype(), x.device());
  const MutableView& result =
      zeros != nullptr ? *zeros : out.resolve(op, shape, x.dtype(), x.device(), stream);
  require_distinct_elements(op, result);

  const MutableView line = diagonal.of(result);
  Dims strides = row_major_strides(x.shape());
  for (std::int64_t& stride : strides) stride *= line.strides()[0];
  const MutableView elements = restrided(line, 0, x.shape(), strides);
  if (zeros != nullptr) return assign(op, elements, x, stream);

  Recipe rest(op);
  const ops::Ref inside = rest.keep(x.dtype());
  rest.select(diagonal.band(shape), inside, rest.store(0, x.dtype()));
  map::plan_ahead(rest.call(result));
  assign(op, elements, x, stream);
  rest.run(result, stream);
}

/// The diagonal of `x` that `values` is about to change.
MutableView writable_diagonal(std::string_view op, const MutableView& x, const Diagonal& diagonal,
                              const Operand& values) {
  require_values(op, x, diagonal, values);
  require_distinct_elements(op, x);
  return diagonal.of(x);
}

}  // namespace

void diag(Output out, const View& x, std::int64_t k, Stream stream) {
  if (x.rank() == 1) return embed("diag", out, x, k, {0, 1}, stream);
  if (x.rank() == 2) return extract("diag", out, x, k, {0, 1}, stream);
  refuse(ErrorKind::value, "diag", "x must be a vector or a matrix, got shape {}",
         to_string(x.shape()));
}

void diagflat(Output out, const View& x, std::int64_t k, Stream stream) {
  if (const auto stride = flat_stride(x)) {
    return embed("diagflat", out, restrided(x, 0, {x.size()}, {*stride}), k, {0, 1}, stream);
  }
  embed_unflattened("diagflat", out, x, k, stream);
}

void diag_embed(Output out, const View& x, std::int64_t k, std::int64_t axis1, std::int64_t axis2,
                Stream stream) {
  constexpr std::string_view op = "diag_embed";
  if (x.rank() == 0 || x.rank() == max_rank) {
    refuse(ErrorKind::value, op, "x must have 1 to {} axes, got {}", max_rank - 1, x.rank());
  }
  embed(op, out, x, k, checked_axes(op, axis1, axis2, x.rank() + 1), stream);
}

void diagonal(Output out, const View& x, std::int64_t k, std::int64_t axis1, std::int64_t axis2,
              Stream stream) {
  extract("diagonal", out, x, k, checked_axes("diagonal", axis1, axis2, x), stream);
}

void diagonal_scatter(Output out, const View& x, const Operand& values, std::int64_t k,
                      std::int64_t axis1, std::int64_t axis2, Stream stream) {
  constexpr std::string_view op = "diagonal_scatter";
  const Diagonal diagonal(x.shape(), checked_axes(op, axis1, axis2, x), k);
  require_values(op, x, diagonal, values);
  const MutableView& result = out.resolve(op, x.shape(), x.dtype(), x.device(), stream);
  if (!same_elements(result, x)) return compose(op, result, diagonal, values, x, stream);
  assign(op, writable_diagonal(op, result, diagonal, values), values, stream);
}

void set_diagonal_(const MutableView& x, const Operand& values, std::int64_t k, Stream stream) {
  constexpr std::string_view op = "set_diagonal_";
  const Diagonal diagonal(x.shape(), ops::last_two_axes(op, x.shape()), k);
  assign(op, writable_diagonal(op, x, diagonal, values), values, stream);
}

void add_diagonal_(const MutableView& x, const Operand& values, std::int64_t k, Stream stream) {
  constexpr std::string_view op = "add_diagonal_";
  const Diagonal diagonal(x.shape(), ops::last_two_axes(op, x.shape()), k);
  const MutableView elements = writable_diagonal(op, x, diagonal, values);
  Recipe recipe(op);
  const ops::Ref old = recipe.read(elements);
  const ops::Ref added = ops::stored(recipe, argument(recipe, values), x.dtype());
  ops::arithmetic(recipe, map::NodeOp::add, argument(old), argument(added));
  recipe.run(elements, stream);
}

void eye(Output out, std::int64_t rows, std::int64_t cols, std::int64_t k, Device device,
         Stream stream) {
  const Dims shape{rows, cols};
  count_elements("eye", shape);
  on_zeros("eye", out, shape, {shape, {0, 1}, k}, 1, out.dtype().value_or(DType::float32),
           out.view() != nullptr ? out.view()->device() : device, stream);
}

}  // namespace restride
