// The index operations on random layouts and distributions of indices, against naive loops.

#include "core/layout.hpp"
#include "core/text.hpp"
#include "index/naive_scatter.hpp"
#include "restride/restride.hpp"
#include "support/refusal.hpp"
#include "support/scene.hpp"

namespace restride::testing {
namespace {

using Gathers = Property;
using Scatters = Property;
RESTRIDE_TEST_ON(Gathers, property_configurations());
RESTRIDE_TEST_ON(Scatters, property_configurations(scatter_configurations()));

/// A table, and the positions that are read from it or written to it.
struct Geometry {
  Dims positions;
  Dims table;
  int axis = 0;
  Bounds bounds = Bounds::raise;

  [[nodiscard]] std::int64_t extent() const { return table[axis]; }
};

Geometry draw_geometry(Scene& scene) {
  Geometry geometry;
  if (scene.chance(35)) {
    geometry.positions = scene.shape(1);
    geometry.axis = static_cast<int>(scene.between(0, geometry.positions.size() - 1));
  } else {
    const std::int64_t width = scene.one_of({0, 0, 0, 1, 3, 50, 64, scene.is_large() ? 4096 : 8});
    const std::int64_t rows = scene.budget() / std::max<std::int64_t>(width, 1);
    geometry.positions = {scene.is_large() ? rows : scene.between(1, rows / 4)};
    if (width > 0) geometry.positions.push_back(width);
  }
  const std::int64_t count = geometry.positions[geometry.axis];
  geometry.table = geometry.positions;
  geometry.table[geometry.axis] = scene.one_of(
      {scene.between(1, 9), 1 + (count / 40), 1 + (count / 3), count + 1, (4 * count) + 3});
  geometry.bounds = scene.one_of({Bounds::raise, Bounds::skip, Bounds::wrap});
  scene.note(formatted("axis {}, bounds {}", geometry.axis, int(geometry.bounds)));
  return geometry;
}

/// Sometimes a little longer than `shape`, on any axis but `except`.
Dims lengthened(Scene& scene, Dims shape, int except) {
  const auto axis = static_cast<int>(scene.between(0, shape.size() - 1));
  if (axis != except && scene.chance(25)) shape[axis] += scene.between(1, 2);
  return shape;
}

/// `index`, a vector, at each position of `shape`.
Tensor along(const Tensor& index, const Dims& shape, int axis) {
  return Tensor::generate(index.dtype, shape,
                          [&](const Dims& at) { return index.elements[at[axis]]; });
}

/// The same as a view, as graph libraries pass it.
Guarded expanded(const Guarded& index, const Dims& shape, int axis) {
  Dims strides = Dims::filled(shape.size(), 0);
  strides[axis] = index.view().strides()[0];
  return index.as_strided(shape, strides);
}

TEST_P(Gathers, Gather) {
  for_each_case([](Scene& scene) {
    const Geometry g = draw_geometry(scene);
    const Guarded& x = scene.input(lengthened(scene, g.table, g.axis), scene.dtype());
    const bool expands = scene.chance(25);
    const Guarded& given = scene.holding(
        scene.indices(expands ? Dims{g.positions[g.axis]} : g.positions, g.extent(), g.bounds));
    const Guarded index = expands ? expanded(given, g.positions, g.axis) : given;
    const Scalar fill = scene.scalar(x.view().dtype());
    scene.expect(naive::gather(x.values(), g.axis, index.values(), g.bounds, fill),
                 [&](Output out) { gather(out, x, g.axis, index, {g.bounds, fill}); });
  });
}

TEST_P(Gathers, IndexSelect) {
  for_each_case([](Scene& scene) {
    const Geometry g = draw_geometry(scene);
    const Guarded& x = scene.input(g.table, scene.dtype());
    const std::int64_t count = g.positions[g.axis];
    const Dims shape = scene.chance(70) ? Dims{count} : scene.one_of<Dims>({{}, {count / 3, 3}});
    const Guarded& index = scene.holding(scene.indices(shape, g.extent(), g.bounds));
    const Scalar fill = scene.scalar(x.view().dtype());
    scene.expect(naive::index_select(x.values(), g.axis, index.values(), g.bounds, fill),
                 [&](Output out) { index_select(out, x, g.axis, index, {g.bounds, fill}); });
  });
}

/// Values whose sums, or products, are exact in any order.
Tensor exact_values(Scene& scene, const Dims& shape, DType dtype, Reduce reduce) {
  int scaled = 0;
  return Tensor::generate(dtype, shape, [&](const Dims&) {
    const auto small = [&] { return static_cast<double>(scene.between(-3, 4)); };
    if (dtype == DType::boolean) return ElementBits{scene.chance(reduce == Reduce::min ? 90 : 10)};
    if (reduce != Reduce::prod) return encode({false, 0, small(), small()}, dtype);
    if (is_integer(dtype)) return encode(Number::whole((2 * scene.between(-3, 3)) + 1), dtype);
    double factor = scene.chance(50) ? 1 : -1;
    if (scene.chance(10) && ++scaled < 40) factor *= scene.one_of({0.5, 2.0});
    const bool turns = is_complex(dtype) && scene.chance(50);
    return encode({false, 0, turns ? 0 : factor, turns ? factor : 0}, dtype);
  });
}

/// One random call of any of the four scatters.
class ScatterCase {
 public:
  ScatterCase(Scene& scene, std::optional<Reduce> reduce)
      : scene_(scene), reduce_(reduce), geometry_(draw_geometry(scene)), slices_(scene.chance(55)) {
    const bool orders = reduce == Reduce::min || reduce == Reduce::max;
    dtype_ = scene.chance(30) ? DType::float32 : scene.dtype();
    while (reduce && (orders ? is_complex(dtype_) : dtype_ == DType::boolean))
      dtype_ = scene.dtype();
    exact_ = reduce && (orders ? dtype_ == DType::boolean || scene.chance(50)
                               : reduce == Reduce::prod || !is_integer(dtype_));
    options_ = {.bounds = geometry_.bounds,
                .include_self = scene.chance(60),
                .deterministic = scene.chance(20)};
    wants_arg_ = orders && scene.chance(40);
  }

  void check() {
    const Geometry& g = geometry_;
    const Guarded index = draw_index();
    const Tensor values = draw_source(slices_ ? g.positions : lengthened(scene_, g.positions, -1));
    const Dims shape = slices_ ? g.table : lengthened(scene_, g.table, g.axis);
    const Guarded& dst = exact_ ? array(shape) : scene_.target(shape, dtype_);
    scene_.note(formatted("slices {}, include_self {}, unique {}, deterministic {}, arg {}",
                          slices_, options_.include_self, options_.unique, options_.deterministic,
                          wants_arg_));
    const Tensor cells = slices_ ? along(index.values(), g.positions, g.axis) : index.values();
    const naive::Scattered expected = naive::scatter(
        dst.values(), cells, values, {g.axis, reduce_, g.bounds, options_.include_self});

    // It is not one of the scene's arrays, which must stay as they are.
    Scene aside(scene_.between(0, 1000), scene_.device(), 0);
    const Guarded* arg = wants_arg_ ? &aside.target(shape, DType::int64) : nullptr;
    if (arg != nullptr) options_.arg = &arg->view();
    scene_.expect_in_place(dst, expected.dst, [&] {
      call(dst, index);
      if (arg == nullptr) return;
      if (const auto right = arg->holds(expected.arg); !right) {
        throw std::runtime_error(std::string("arg: ") + right.message());
      }
    });
  }

 private:
  const Guarded& array(const Dims& shape) {
    return exact_ ? scene_.holding(exact_values(scene_, shape, dtype_, *reduce_))
                  : scene_.input(shape, dtype_);
  }

  Guarded draw_index() {
    const Geometry& g = geometry_;
    const std::int64_t count = g.positions[g.axis];
    if (!slices_ && scene_.chance(70)) {
      return scene_.holding(scene_.indices(g.positions, g.extent(), g.bounds));
    }
    Tensor values = scene_.indices({count}, g.extent(), g.bounds);
    options_.unique = count <= g.extent() && scene_.chance(40);
    if (options_.unique) {
      values = Tensor::counting(DType::int32, {g.extent()});
      for (auto& item : values.elements)
        std::swap(item, values.elements[scene_.between(0, g.extent() - 1)]);
      values.shape = {count};
    }
    const Guarded& index = scene_.holding(values);
    return slices_ ? index : expanded(index, g.positions, g.axis);
  }

  /// Sets the source, and gives its values in the destination's dtype.
  Tensor draw_source(const Dims& shape) {
    const std::int64_t kind = scene_.between(0, 99);
    if (kind < 10) {
      const Scalar value = exact_ ? Scalar(1) : scene_.scalar(dtype_);
      source_ = value;
      return Tensor::scalar(dtype_, value);
    }
    // A lookup would repeat the few factors of a product that are not units.
    if (kind < 25 && reduce_ != Reduce::prod) return draw_selection(shape);
    const Guarded& values = kind < 40 && !exact_
                                ? scene_.input(shape, scene_.one_of({DType::int16, DType::float32}))
                                : array(shape);
    source_ = values;
    if (kind < 90) return naive::cast(values.values(), dtype_);
    const Guarded& mask = scene_.input(scene_.narrowed(shape), DType::boolean);
    source_ = expr_.emplace(masked_fill(lazy(values), mask, 1));
    return naive::where(mask.values(), Tensor::scalar(dtype_, 1), values.values(), dtype_);
  }

  Tensor draw_selection(const Dims& shape) {
    const int axis = geometry_.axis;
    Dims table_shape = shape;
    table_shape[axis] = 1 + (shape[axis] / 5);
    const Guarded& table = array(table_shape);
    const Bounds bounds = geometry_.bounds;
    const Guarded& index = scene_.holding(scene_.indices({shape[axis]}, table_shape[axis], bounds));
    source_ = expr_.emplace(index_select(lazy(table), axis, index, {bounds, 1}));
    return naive::index_select(table.values(), axis, index.values(), bounds, 1);
  }

  void call(const MutableView& dst, const View& index) const {
    if (expr_) scene_.note(to_string(*expr_));
    if (reduce_) {
      (slices_ ? index_reduce_ : scatter_reduce_)(dst, geometry_.axis, index, source_, *reduce_,
                                                  options_, {});
    } else {
      (slices_ ? index_copy_ : scatter_)(dst, geometry_.axis, index, source_,
                                         {options_.bounds, options_.unique}, {});
    }
  }

  Scene& scene_;
  std::optional<Reduce> reduce_;
  Geometry geometry_;
  bool slices_;
  DType dtype_ = DType::float32;
  /// Whether values are chosen so that the order of a reduction cannot show.
  bool exact_ = false;
  bool wants_arg_ = false;
  ReduceOptions options_;
  std::optional<Expr> expr_;
  Source source_ = 0;
};

TEST_P(Scatters, Assign) {
  for_each_case([](Scene& scene) { ScatterCase(scene, std::nullopt).check(); });
}

TEST_P(Scatters, Sum) {
  for_each_case([](Scene& scene) { ScatterCase(scene, Reduce::sum).check(); });
}

TEST_P(Scatters, Prod) {
  for_each_case([](Scene& scene) { ScatterCase(scene, Reduce::prod).check(); });
}

TEST_P(Scatters, Mean) {
  for_each_case([](Scene& scene) { ScatterCase(scene, Reduce::mean).check(); });
}

TEST_P(Scatters, Min) {
  for_each_case([](Scene& scene) { ScatterCase(scene, Reduce::min).check(); });
}

TEST_P(Scatters, Max) {
  for_each_case([](Scene& scene) { ScatterCase(scene, Reduce::max).check(); });
}

TEST_P(Scatters, Bincount) {
  for_each_case([](Scene& scene) {
    const std::int64_t count = scene.is_large() ? scene.budget() : scene.between(0, 300);
    const std::int64_t extent = scene.one_of({1, 7, 256, 1000, 50000});
    BincountOptions options{.minlength =
                                scene.one_of<std::int64_t>({0, 0, extent / 2, extent + 3})};
    if (scene.chance(40)) options.length = extent;
    const Tensor values =
        scene.indices({count}, extent, options.length ? Bounds::skip : Bounds::raise);
    const Guarded& x = scene.holding(values);
    Tensor weights = Tensor::scalar(DType::int64, 1);
    if (const DType dtype = scene.dtype(); dtype != DType::boolean && scene.chance(40)) {
      weights = exact_values(scene, {count}, dtype, Reduce::sum);
      options.weights = &scene.holding(weights).view();
    }
    std::int64_t length = options.minlength;
    for (const ElementBits& bits : values.elements) {
      if (!options.length) length = std::max(length, static_cast<std::int64_t>(bits[0]) + 1);
    }
    const Tensor zeros =
        naive::broadcast(Tensor::scalar(weights.dtype, 0), {options.length.value_or(length)});
    scene.expect(naive::scatter(zeros, values, weights, {0, Reduce::sum, Bounds::skip}).dst,
                 [&](Output out) { bincount(out, x, options); });
  });
}

TEST_P(Scatters, OneBadIndexIsNamedAndNothingIsWritten) {
  for_each_case([](Scene& scene) {
    const Geometry g = draw_geometry(scene);
    Tensor values =
        naive::cast(scene.indices({g.positions[g.axis]}, g.extent(), Bounds::raise), DType::int64);
    if (values.elements.empty()) return;
    const std::int64_t position =
        scene.one_of({std::int64_t{0}, scene.between(0, values.shape[0] - 1), values.shape[0] - 1});
    const auto bad = scene.one_of<std::int64_t>({-1, g.extent(), 1LL << 32, INT64_MIN});
    values.elements[position] = {static_cast<std::uint64_t>(bad)};
    const std::string text =
        formatted("index[{}] is {}, outside [0, {})", position, bad, g.extent());

    const DType dtype = scene.one_of({DType::float32, DType::bfloat16, DType::int32, DType::uint8});
    const Guarded& index = scene.holding(values);
    const Guarded& src = scene.target(g.positions, dtype);
    const Guarded& dst = scene.target(g.table, dtype);
    const std::int64_t kind = scene.between(0, 4);
    scene.note(formatted("call {}", kind));
    scene.expect_in_place(dst, dst.values(), [&] {
      EXPECT_TRUE(refuses(ErrorKind::index, text, [&] {
        Array fresh;
        if (kind == 0) return index_copy_(dst, g.axis, index, src);
        if (kind == 1) return index_reduce_(dst, g.axis, index, src, Reduce::sum);
        if (kind == 2) return index_reduce_(dst, g.axis, index, src, Reduce::max);
        index_select(kind == 3 ? Output(src.view()) : Output(fresh), dst, g.axis, index);
      }));
    });
  });
}

TEST_P(Scatters, DeterministicSumsRepeat) {
  for_each_case([](Scene& scene) {
    const Geometry g = draw_geometry(scene);
    const DType dtype =
        scene.one_of({DType::float32, DType::bfloat16,
                      capabilities(device()).has_float64 ? DType::float64 : DType::float16});
    const Guarded& index =
        scene.holding(scene.indices({g.positions[g.axis]}, g.extent(), g.bounds));
    const Guarded& src = scene.holding(Tensor::generate(dtype, g.positions, [&](const Dims&) {
      return encode({false, 0, static_cast<double>(scene.between(-99999, 99999)) / 977}, dtype);
    }));
    const auto sum = [&](int threads) {
      const Guarded dst(Tensor::counting(dtype, g.table), scene.device());
      set_num_threads(threads);
      index_reduce_(dst, g.axis, index, src, Reduce::sum,
                    {.bounds = g.bounds, .deterministic = true});
      set_num_threads(0);
      return dst.memory()->now();
    };
    EXPECT_TRUE(sum(1) == sum(scene.one_of({2, 3, 7}))) << src.description();
  });
}

}  // namespace
}  // namespace restride::testing
