#include "support/scene.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/layout.hpp"
#include "core/text.hpp"

namespace restride::testing {
namespace {

constexpr int small_cases = 60;
constexpr int large_cases = 8;
constexpr std::int64_t small_elements = 2000;

std::int64_t product(const Dims& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= std::max<std::int64_t>(extent, 1);
  return count;
}

}  // namespace

std::int64_t Scene::budget() const { return is_large() ? elements_ : small_elements; }

std::int64_t Scene::between(std::int64_t low, std::int64_t high) {
  // The standard distributions differ between libraries; a seed should name the same case anywhere.
  return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

DType Scene::dtype() {
  if (chance(30)) return one_of({DType::uint8, DType::float16, DType::float32});
  return dtypes[between(0, dtypes.size() - 1)].dtype;
}

DType Scene::dtype_after(DType from) {
  if (!is_complex(from)) return dtype();
  return one_of({DType::boolean, DType::complex64, DType::complex128});
}

std::int64_t Scene::extent() {
  if (chance(45)) return between(is_large() ? 2 : 1, 8);
  const std::int64_t power = std::int64_t{1} << between(3, is_large() ? 9 : 6);
  if (chance(50)) return power;
  return chance(50) ? power + between(-1, 1) : between(power / 2, power);
}

Dims Scene::shape(int min_rank) {
  const bool many_axes = chance(10);
  const auto rank = std::max<std::int64_t>(
      min_rank, many_axes ? between(6, 16) : between(is_large() ? 1 : 0, 4) + (chance(30) ? 1 : 0));
  Dims result;
  while (result.size() < rank) {
    const std::int64_t room = budget() / product(result);
    const bool fills_up = is_large() && result.size() == rank - 1;
    const std::int64_t wanted = fills_up ? room : many_axes ? between(1, 3) : extent();
    std::int64_t chosen = std::max<std::int64_t>(1, std::min(wanted, room));
    if (fills_up && chosen > 32 && chance(50)) chosen -= chosen % 16;
    result.insert(static_cast<int>(between(0, result.size())), chosen);
  }
  if (!is_large() && rank > 0 && chance(4)) result[between(0, rank - 1)] = 0;
  return result;
}

Dims Scene::square_shape() {
  Dims result = shape(2);
  const int rank = result.size();
  const auto side = std::llround(std::sqrt(result[rank - 1] * result[rank - 2]));
  result[rank - 1] = result[rank - 2] = side;
  return result;
}

Dims Scene::narrowed(const Dims& shape) {
  Dims result = shape;
  if (chance(55)) return result;
  for (std::int64_t& extent : result) extent = chance(40) ? 1 : extent;
  while (!result.empty() && chance(30)) result.erase(0);
  return result;
}

Dims Scene::permutation(int rank) {
  Dims order;
  while (order.size() < rank)
    order.insert(static_cast<int>(between(0, order.size())), order.size());
  return order;
}

Dims Scene::some_axes(int rank) {
  Dims axes = permutation(rank);
  for (std::int64_t dropped = between(0, rank); dropped > 0; --dropped) axes.pop_back();
  return axes;
}

Dims Scene::respelled(const Dims& axes, int rank) {
  Dims result = axes;
  for (std::int64_t& axis : result) axis -= chance(30) ? rank : 0;
  return result;
}

std::int64_t Scene::offset(std::int64_t rows, std::int64_t cols) {
  if (chance(45)) return between(-2, 2);
  if (chance(75)) return between(-rows, cols);
  return one_of<std::int64_t>({-rows, 1 - rows, cols - 1, cols, INT64_MIN, INT64_MAX, 1LL << 32});
}

Scalar Scene::scalar(DType dtype) {
  const auto& edges = edge_values(dtype);
  return to_scalar(chance(40) ? encode(Number::whole(between(0, 3)), dtype)
                              : edges[between(0, std::ssize(edges) - 1)],
                   dtype);
}

Dims Scene::strides(const Dims& shape, bool may_repeat) {
  const int rank = shape.size();
  Dims order = permutation(rank);
  if (chance(55)) std::ranges::sort(order, std::greater{});
  if (rank >= 2 && chance(10)) std::swap(order[0], order[1]);
  // Each oddity is rare on its own, because the fast strategies need mostly tidy layouts.
  const int odds = one_of({0, 0, 10, 30});
  Dims result = shape;
  std::int64_t stride = 1;
  std::int64_t count = 1;
  for (const std::int64_t axis : order) {
    if (stride < 4 * count && chance(odds)) {
      stride = chance(50) ? stride * between(2, 3) : stride + between(1, 8);
    }
    result[axis] = chance(odds) ? -stride : stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
    count *= std::max<std::int64_t>(shape[axis], 1);
    // Broadcasts and sliding windows.
    if (may_repeat && chance(odds / 2)) result[axis] = chance(70) ? 0 : between(1, 3);
    if (shape[axis] == 1 && chance(20)) result[axis] = one_of<std::int64_t>({0, -7, INT64_MAX});
  }
  return result;
}

std::vector<std::byte> Scene::random_bytes(std::int64_t bytes, DType dtype) {
  // Random bits tell elements apart; edge values make comparisons and arithmetic interesting.
  const DType part = part_of(dtype);
  const auto& edges = edge_values(part);
  const int width = size_of(part);
  const std::array<std::uint64_t, 2> common{0, encode(Number::whole(1), part)[0]};
  std::vector<std::byte> image(round_up(bytes, 8));
  for (std::size_t at = 0; at < image.size(); at += width) {
    std::uint64_t bits = random_();
    const std::uint64_t kind = (bits * 0x9e3779b97f4a7c15U) >> 61U;
    if (kind == 0) bits = edges[bits % edges.size()][0];
    if (kind == 1 || (kind < 6 && dtype == DType::boolean)) bits = common[bits % 3 / 2];
    std::memcpy(&image[at], &bits, width);
  }
  return image;
}

const Guarded& Scene::keep(const Guarded& array) {
  note(array.description());
  return arrays_.emplace_back(array);
}

/// In `memory` if there is room there, and else in new memory.
const Guarded& Scene::place(const Dims& shape, const Dims& strides, DType dtype,
                            std::shared_ptr<const Memory> memory, const Tensor* values) {
  const std::int64_t unit = alignment_of(dtype);
  alignas(16) static constexpr std::byte anywhere{};
  const auto [begin, end] = reach(View(&anywhere, dtype, shape, strides));
  const std::int64_t spare = memory ? std::ssize(memory->initial) - (end - begin) : -1;
  if (spare >= 0) {
    return keep({memory, (between(0, spare / unit) * unit) - begin, dtype, shape, strides});
  }
  const std::int64_t before = 256 + (chance(55) ? 0 : between(1, 16) * unit);
  const std::int64_t after = chance(25) ? end - begin + 256 : 256;
  std::vector<std::byte> image = random_bytes(before + end - begin + after, dtype);
  if (values != nullptr) {
    for_each_index(shape, [&](const Dims& index) {
      const std::int64_t offset =
          std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
      std::memcpy(&image.at(before - begin + (offset * size_of(dtype))), values->at(index).data(),
                  size_of(dtype));
    });
  }
  memory = std::make_shared<Memory>(std::move(image), device_);
  return keep({memory, before - begin, dtype, shape, strides});
}

const Guarded& Scene::input(const Dims& shape, DType dtype) {
  return place(shape, strides(shape, true), dtype, nullptr);
}

const Guarded& Scene::target(const Dims& shape, DType dtype) {
  if (arrays_.empty() || chance(75)) return place(shape, strides(shape, false), dtype, nullptr);
  const Guarded& other = arrays_[between(0, std::ssize(arrays_) - 1)];
  const View& view = other.view();
  if (view.shape() == shape && view.dtype() == dtype && !may_overlap_itself(view) && chance(60)) {
    return keep(other);
  }
  return place(shape, strides(shape, false), dtype, other.memory());
}

const Guarded& Scene::holding(const Tensor& values) {
  return place(values.shape, strides(values.shape, false), values.dtype, nullptr, &values);
}

Tensor Scene::indices(const Dims& shape, std::int64_t extent, Bounds bounds) {
  using enum DType;
  const DType dtype =
      chance(50) ? int64 : one_of({int8, int16, int32, int32, uint8, uint16, uint32, uint64});
  const auto largest = decode(encode({.is_integer = false, .real = 1e30}, dtype), dtype).integer;
  const auto last = static_cast<std::int64_t>(std::clamp<__int128_t>(extent - 1, 0, largest));
  const std::string kind = one_of({"uniform", "sorted", "hot", "zipf"});
  note(kind + " indices");
  const std::int64_t hot = between(0, last);
  const int hot_percent = kind == "hot" ? one_of({50, 100}) : 0;
  const bool skewed = kind == "zipf";
  Tensor result = Tensor::generate(dtype, shape, [&](const Dims&) {
    if (chance(hot_percent)) return encode(Number::whole(hot), dtype);
    if (!skewed) return encode(Number::whole(between(0, last)), dtype);
    const auto rank = std::llround(std::pow(last + 1, static_cast<double>(between(0, 999)) / 1000));
    return encode(Number::whole((hot + (rank * 7919)) % (last + 1)), dtype);
  });
  if (kind == "sorted") std::ranges::sort(result.elements);

  const int bad_percent = bounds == Bounds::raise ? 0 : one_of({0, 1, 30});
  for (ElementBits& bits : result.elements) {
    if (!chance(bad_percent)) continue;
    const auto bad = one_of<std::int64_t>(
        {-1, extent, extent + hot, hot - extent, (1LL << 32) + hot, INT64_MIN, INT64_MAX});
    bits = encode(Number::whole(bad), dtype);
  }
  return result;
}

Given Scene::operand(const Dims& shape, DType dtype) {
  if (chance(30)) {
    const Scalar value = scalar(dtype);
    note("the scalar " + describe(encode(Number::of(value), dtype), dtype));
    return {value, Tensor::scalar(dtype, value)};
  }
  const Guarded& array = input(narrowed(shape), dtype);
  return {array, array.values()};
}

void Scene::expect(const Tensor& expected, const std::function<void(Output)>& call) {
  if (chance(85)) {
    const Guarded& out = target(expected.shape, expected.dtype);
    return expect_in_place(out, expected, [&] { call(out.view()); });
  }
  note("a new array");
  Array out;
  check([&] { call({out, expected.dtype}); }, [&] { return holds(out, expected); }, nullptr);
}

void Scene::expect_in_place(const Guarded& target, const Tensor& expected,
                            const std::function<void()>& call) {
  check(call, [&] { return target.holds(expected); }, target.memory().get());
}

void Scene::check(const std::function<void()>& call,
                  const std::function<::testing::AssertionResult()>& outcome,
                  const Memory* written) {
  try {
    if (!unless_float64_is_lacking(device(), call)) return;
  } catch (const std::exception& error) {
    FAIL() << error.what() << "\nwith" << log_;
  }
  ASSERT_TRUE(outcome()) << "with" << log_;
  for (const Guarded& array : arrays_) {
    const Memory& memory = *array.memory();
    ASSERT_TRUE(&memory == written || memory.now() == memory.initial)
        << "an input has changed, with" << log_;
  }
}

std::vector<Configuration> property_configurations(const std::vector<Configuration>& list) {
  return split(list, 3);
}

void Property::for_each_case(const std::function<void(Scene&)>& test) {
  const bool large = GetParam().part > 0;
  const bool slow = device().kind == DeviceKind::simulated || is_lavapipe(device());
  std::mt19937_64 seeds(test_seed());
  const int given = std::stoi(std::string(setting("RESTRIDE_TEST_SCENES", "0")));
  const int count = given > 0 ? given : case_count(large ? large_cases : small_cases);
  int i = 0;
  for (; i < count && !HasFailure(); ++i) {
    SCOPED_TRACE(formatted("case {}", i));
    // From ten thousand elements to a few hundred thousand, mostly near the low end.
    const double fraction = static_cast<double>(seeds() % 1000) / 1000;
    const double elements = 1e4 * std::pow(slow ? 12 : 36, fraction * fraction);
    Scene scene(seeds(), device(), large ? std::llround(elements) : 0);
    test(scene);
  }
  RecordProperty("scenes", i);
}

}  // namespace restride::testing
