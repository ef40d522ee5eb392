// Every eager operation on random layouts, against naive loops.

#include "core/layout.hpp"
#include "core/promotion.hpp"
#include "core/text.hpp"
#include "ops/relations.hpp"
#include "restride/restride.hpp"
#include "support/scene.hpp"

namespace restride::testing {
namespace {

using Bound = std::optional<std::int64_t>;

RESTRIDE_TEST_ON(Property, property_configurations());

std::int64_t offset_in(Scene& scene, const Dims& shape, int axis1, int axis2) {
  const std::int64_t k = scene.offset(shape[axis1], shape[axis2]);
  scene.note(formatted("k = {} on axes {} and {}", k, axis1, axis2));
  return k;
}

std::int64_t offset_in(Scene& scene, const Dims& shape) {
  return offset_in(scene, shape, shape.size() - 2, shape.size() - 1);
}

/// Often the last two.
std::pair<int, int> two_axes(Scene& scene, int rank) {
  if (scene.chance(50)) return {rank - 2, rank - 1};
  const Dims order = scene.permutation(rank);
  return {order[0], order[1]};
}

void check_permute(Scene& scene, bool casts) {
  const Dims shape = scene.shape();
  const Guarded& x = scene.input(shape, scene.dtype());
  const DType dtype = casts ? scene.dtype_after(x.view().dtype()) : x.view().dtype();
  const Dims axes = scene.permutation(shape.size());
  scene.note("axes " + to_string(axes));
  scene.expect(naive::cast(naive::permute(x.values(), axes), dtype),
               [&](Output out) { permute(out, x, scene.respelled(axes, shape.size())); });
}

TEST_P(Property, Permute) {
  for_each_case([](Scene& scene) { check_permute(scene, false); });
}

TEST_P(Property, PermuteAndCast) {
  for_each_case([](Scene& scene) { check_permute(scene, true); });
}

TEST_P(Property, Copy) {
  for_each_case([](Scene& scene) {
    const Dims shape = scene.shape();
    const DType from = scene.dtype();
    const DType to = scene.chance(60) ? from : scene.dtype_after(from);
    const Guarded& src = scene.input(scene.narrowed(shape), from);
    const Guarded& dst = scene.target(shape, to);
    scene.expect_in_place(dst, naive::broadcast(naive::cast(src.values(), to), shape),
                          [&] { copy_(dst, src); });
  });
}

TEST_P(Property, ContiguousAndFlip) {
  for_each_case([](Scene& scene) {
    const Dims shape = scene.shape();
    const Guarded& x = scene.input(shape, scene.dtype());
    if (scene.chance(30)) return scene.expect(x.values(), [&](Output out) { contiguous(out, x); });
    const Dims axes = scene.some_axes(shape.size());
    scene.note("flip " + to_string(axes));
    scene.expect(naive::flip(x.values(), axes),
                 [&](Output out) { flip(out, x, scene.respelled(axes, shape.size())); });
  });
}

TEST_P(Property, Fills) {
  for_each_case([](Scene& scene) {
    const DType dtype = scene.dtype();
    const Dims shape = scene.shape(scene.chance(70) ? 2 : 0);
    const Guarded& x = scene.target(shape, dtype);
    const Scalar value = scene.scalar(dtype);
    const Tensor filled = naive::broadcast(Tensor::scalar(dtype, value), shape);
    if (shape.size() < 2 || scene.chance(15)) {
      return scene.expect_in_place(x, filled, [&] { fill_(x, value); });
    }
    const std::int64_t k = offset_in(scene, shape);
    if (scene.chance(50)) {
      scene.note("upper");
      return scene.expect_in_place(x, naive::band(filled, x.values(), k, {}),
                                   [&] { fill_upper_(x, value, k); });
    }
    scene.expect_in_place(x, naive::band(filled, x.values(), {}, k),
                          [&] { fill_lower_(x, value, k); });
  });
}

TEST_P(Property, Bands) {
  for_each_case([](Scene& scene) {
    const DType dtype = scene.dtype();
    const Dims shape = scene.shape(2);
    const Guarded& x = scene.input(shape, dtype);
    const Scalar fill = scene.scalar(dtype);
    Bound low = scene.chance(65) ? offset_in(scene, shape) : Bound{};
    Bound high = scene.chance(low ? 45 : 95) ? offset_in(scene, shape) : Bound{};
    if (low && high && low > high && scene.chance(90)) std::swap(low, high);
    scene.note(formatted("from {} to {}", low.value_or(INT64_MIN), high.value_or(INT64_MAX)));
    scene.expect(naive::band(x.values(), Tensor::scalar(dtype, fill), low, high), [&](Output out) {
      if (low && !high) return triu(out, x, *low, fill);
      if (high && !low) return tril(out, x, *high, fill);
      band(out, x, low, high, fill);
    });
  });
}

TEST_P(Property, Symmetrize) {
  for_each_case([](Scene& scene) {
    const Dims shape = scene.square_shape();
    const Guarded& x = scene.target(shape, scene.dtype());
    Dims axes;
    while (axes.size() < shape.size()) axes.push_back(axes.size());
    std::swap(axes.back(), axes[axes.size() - 2]);
    const bool upper = scene.chance(50);
    scene.note(upper ? "upper" : "lower");
    scene.expect_in_place(x,
                          naive::band(x.values(), naive::permute(x.values(), axes),
                                      upper ? Bound{0} : Bound{}, upper ? Bound{} : Bound{0}),
                          [&] { symmetrize_(x, upper ? Triangle::upper : Triangle::lower); });
  });
}

void check_eye(Scene& scene, std::int64_t rows, std::int64_t cols, DType dtype) {
  const std::int64_t k = offset_in(scene, {rows, cols});
  const Tensor ones = naive::broadcast(Tensor::scalar(dtype, 1), {rows, cols});
  scene.expect(naive::band(ones, Tensor::scalar(dtype, 0), k, k),
               [&](Output out) { eye(out, rows, cols, k, scene.device()); });
}

void check_diagflat(Scene& scene, std::int64_t length, std::int64_t k, DType dtype) {
  const std::int64_t first = scene.between(1, 4);
  const Guarded& x =
      scene.input(scene.chance(40) ? Dims{length} : Dims{first, length / first}, dtype);
  Tensor flat = x.values();
  flat.shape = {x.view().size()};
  scene.expect(naive::diag_embed(flat, k, 0, 1), [&](Output out) {
    if (x.view().rank() == 1) return diag(out, x, k);
    diagflat(out, x, k);
  });
}

TEST_P(Property, DiagonalsOnZeros) {
  for_each_case([](Scene& scene) {
    const DType dtype = scene.dtype();
    Dims shape = scene.square_shape();
    const std::int64_t side = shape.back();
    shape.pop_back();
    if (scene.chance(10)) return check_eye(scene, side, scene.between(0, 2 * side), dtype);
    const std::int64_t k = std::clamp(scene.offset(side, side), -side, side);
    shape.back() = side - std::abs(k);
    scene.note(formatted("k = {}", k));
    if (scene.chance(25)) return check_diagflat(scene, shape.back(), k, dtype);

    const auto [axis1, axis2] = two_axes(scene, shape.size() + 1);
    const Dims axes = scene.respelled({axis1, axis2}, shape.size() + 1);
    scene.note("axes " + to_string(axes));
    const Guarded& x = scene.input(shape, dtype);
    scene.expect(naive::diag_embed(x.values(), k, axis1, axis2),
                 [&](Output out) { diag_embed(out, x, k, axes[0], axes[1]); });
  });
}

TEST_P(Property, DiagonalsOfArrays) {
  for_each_case([](Scene& scene) {
    const Dims shape = scene.shape(2);
    const Guarded& x = scene.input(shape, scene.dtype());
    const auto [axis1, axis2] = two_axes(scene, shape.size());
    const Dims axes = scene.respelled({axis1, axis2}, shape.size());
    const std::int64_t k = offset_in(scene, shape, axis1, axis2);
    const Tensor elements = naive::diagonal(x.values(), k, axis1, axis2);
    if (scene.chance(25)) {
      return scene.expect(elements, [&](Output out) { diagonal(out, x, k, axes[0], axes[1]); });
    }
    const Given given = scene.operand(elements.shape, elements.dtype);
    scene.expect(naive::diagonal_scatter(x.values(), given.values, k, axis1, axis2),
                 [&](Output out) { diagonal_scatter(out, x, given.operand, k, axes[0], axes[1]); });
  });
}

TEST_P(Property, DiagonalsInPlace) {
  for_each_case([](Scene& scene) {
    const DType dtype = scene.dtype();
    const Dims shape = scene.shape(2);
    const int rows = shape.size() - 2;
    const std::int64_t k = offset_in(scene, shape);
    const Tensor zeros = naive::broadcast(Tensor::scalar(dtype, 0), shape);
    const Given given = scene.operand(naive::diagonal(zeros, k, rows, rows + 1).shape, dtype);
    const Guarded& x = scene.target(shape, dtype);
    const auto with = [&](const Tensor& values) {
      return naive::diagonal_scatter(x.values(), values, k, rows, rows + 1);
    };
    if ((size_of(dtype) == 1 && !is_integer(dtype)) || scene.chance(50)) {
      return scene.expect_in_place(x, with(given.values),
                                   [&] { set_diagonal_(x, given.operand, k); });
    }
    const Tensor old = naive::diagonal(x.values(), k, rows, rows + 1);
    scene.expect_in_place(x, with(naive::apply(Operator::add, old, given.values, dtype)),
                          [&] { add_diagonal_(x, given.operand, k); });
  });
}

TEST_P(Property, Comparisons) {
  for_each_case([](Scene& scene) {
    const Dims shape = scene.shape();
    const DType first = scene.dtype();
    const DType second = scene.chance(60) ? first : scene.dtype();
    const Guarded& array = scene.input(scene.narrowed(shape), first);
    Given a{array, array.values()};
    Given b = scene.operand(shape, second);
    if (b.operand.view() == nullptr && is_float(part_of(first))) {
      // A scalar of another dtype would be rounded first.
      b = scene.operand({}, first);
    }
    if (scene.chance(50)) std::swap(a, b);
    const bool ordered = !is_complex(first) && !is_complex(second);
    const Comparison& comparison = comparisons[scene.between(0, ordered ? 5 : 1)];
    scene.note(comparison.name);
    scene.expect(naive::compare(comparison.relation, a.values, b.values),
                 [&](Output out) { comparison.eager(out, a.operand, b.operand, {}); });
  });
}

TEST_P(Property, Logic) {
  for_each_case([](Scene& scene) {
    const auto dtype = [&] { return scene.chance(60) ? DType::boolean : scene.dtype(); };
    const Dims shape = scene.shape();
    const Dims narrower = scene.narrowed(shape);
    const Guarded& a = scene.input(narrower, dtype());
    if (scene.chance(15)) {
      return scene.expect(naive::apply(Function::bit_not, naive::cast(a.values(), DType::boolean)),
                          [&](Output out) { logical_not(out, a); });
    }
    const Given b = scene.operand(shape, dtype());
    const Operator op = scene.one_of({Operator::bit_and, Operator::bit_or, Operator::bit_xor});
    scene.expect(naive::apply(op, a.values(), b.values, DType::boolean), [&](Output out) {
      if (op == Operator::bit_and) return logical_and(out, a, b.operand);
      if (op == Operator::bit_or) return logical_or(out, b.operand, a);
      logical_xor(out, a, b.operand);
    });
  });
}

TEST_P(Property, Where) {
  for_each_case([](Scene& scene) {
    const Dims shape = scene.shape();
    const DType first = scene.dtype();
    const Guarded& mask = scene.input(scene.narrowed(shape), DType::boolean);
    const Guarded& array = scene.input(scene.narrowed(shape), first);
    Given a{array, array.values()};
    Given b = scene.operand(shape, first);
    if (const DType second = scene.dtype();
        scene.chance(30) && first != DType::uint64 && second != DType::uint64) {
      const Guarded& other = scene.input(shape, second);
      b = {other, other.values()};
    }
    if (scene.chance(50)) std::swap(a, b);
    const DType dtype = promote("where", a.values.dtype, b.values.dtype);
    scene.expect(naive::where(mask.values(), a.values, b.values, dtype),
                 [&](Output out) { where(out, mask, a.operand, b.operand); });
  });
}

TEST_P(Property, MaskedFill) {
  for_each_case([](Scene& scene) {
    const Dims shape = scene.shape();
    const DType dtype = scene.dtype();
    const Guarded& mask = scene.input(scene.narrowed(shape), DType::boolean);
    const Given value = scene.operand(scene.chance(70) ? Dims{} : shape, dtype);
    const bool in_place = scene.chance(50);
    const Guarded& x = in_place ? scene.target(shape, dtype) : scene.input(shape, dtype);
    const Tensor expected = naive::where(mask.values(), value.values, x.values(), dtype);
    if (in_place) {
      return scene.expect_in_place(x, expected, [&] { masked_fill_(x, mask, value.operand); });
    }
    scene.expect(expected, [&](Output out) { masked_fill(out, x, mask, value.operand); });
  });
}

}  // namespace
}  // namespace restride::testing
