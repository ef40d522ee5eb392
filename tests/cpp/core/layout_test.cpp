#include "core/layout.hpp"

#include <set>

#include "core/axes.hpp"
#include "core/sum_search.hpp"
#include "support/refusal.hpp"
#include "support/scene.hpp"

namespace restride::testing {
namespace {

using enum DType;

alignas(64) std::array<std::byte, 1024> arena{};

View floats(const Dims& shape, const Dims& strides, std::int64_t offset = 0) {
  return restrided(View(arena.data(), float32, {}), offset, shape, strides);
}

std::set<std::int64_t> bytes_of(const View& view) {
  std::set<std::int64_t> bytes;
  const int width = size_of(view.dtype());
  for_each_index(view.shape(), [&](const Dims& index) {
    std::int64_t first = address_of(view.data());
    for (int axis = 0; axis < view.rank(); ++axis)
      first += index[axis] * view.strides()[axis] * width;
    for (int byte = 0; byte < width; ++byte) bytes.insert(first + byte);
  });
  return bytes;
}

View random_view(Scene& scene) {
  const DType dtype = scene.one_of({uint8, int16, float32, complex64});
  Dims shape;
  Dims strides;
  for (auto axes = scene.between(0, 3); axes > 0; --axes) {
    shape.push_back(scene.between(scene.chance(5) ? 0 : 1, 4));
    strides.push_back(scene.between(-12, 12));
  }
  return {&arena[512 + (scene.between(-9, 9) * alignment_of(dtype))], dtype, shape, strides};
}

TEST(View, RefusesWhatCannotBeAnArray) {
  using enum ErrorKind;
  EXPECT_TRUE(refuses(value, "negative", [] { floats({2, -1}, {1, 1}); }));
  EXPECT_TRUE(refuses(value, "needs 2 strides", [] { floats({2, 2}, {1}); }));
  EXPECT_TRUE(refuses(value, "aligned to 4", [] { View(&arena[2], float32, {1}); }));
  EXPECT_TRUE(refuses(value, "null", [] { View(nullptr, float32, {1}); }));
  EXPECT_TRUE(refuses(value, "past 2^63", [] { floats({3}, {INT64_MAX / 4}); }));
  EXPECT_TRUE(refuses(value, "past 2^63", [] { floats({2}, {INT64_MIN}); }));
  EXPECT_TRUE(refuses(memory, "too large", [] { floats({1LL << 32, 1LL << 32}, {0, 0}); }));
  EXPECT_TRUE(refuses(value, "at most 64", [] { floats(Dims::filled(65, 1), {}); }));
}

TEST(View, AcceptsTheUnusual) {
  EXPECT_EQ(View(nullptr, float32, {0, 3}).size(), 0);
  EXPECT_EQ(View(&arena[4], complex64, {2}).size(), 2);
  EXPECT_EQ(floats({1, 2}, {INT64_MIN, 1}).size(), 2);
  EXPECT_EQ(floats(Dims::filled(64, 1), Dims::filled(64, 1)).size(), 1);
}

TEST(View, StaysInsideABufferOfKnownSize) {
  const auto over = [](std::int64_t elements, std::int64_t offset, const Dims& strides) {
    return View(std::span(arena).first(4 * elements), offset, float32, {3, 3}, strides).data();
  };
  EXPECT_EQ(over(9, 0, {3, 1}), &arena[0]);
  EXPECT_EQ(over(9, 2, {3, -1}), &arena[8]);
  EXPECT_TRUE(refuses(ErrorKind::value, "buffer of 8 elements", [&] { over(8, 0, {3, 1}); }));
  for (const std::int64_t offset : {INT64_MIN, std::int64_t{1}, std::int64_t{3}, INT64_MAX}) {
    EXPECT_TRUE(refuses(ErrorKind::value, "outside", [&] { over(9, offset, {3, -1}); }));
  }
}

TEST(Layout, Broadcasts) {
  Dims shape{3, 1};
  broadcast_with("op", shape, {2, 1, 0});
  EXPECT_EQ(shape, (Dims{2, 3, 0}));
  EXPECT_EQ(broadcast_strides(floats({3, 1}, {5, 7}), {2, 3, 4}), (Dims{0, 5, 0}));
  EXPECT_TRUE(refuses(ErrorKind::value, "op: shapes (2, 3, 0) and (2,)",
                      [&] { broadcast_with("op", shape, {2}); }));
}

TEST(Overlap, OfAnOutputWithItself) {
  EXPECT_TRUE(may_overlap_itself(floats({7, 2}, {1, 2})));
  EXPECT_TRUE(may_overlap_itself(floats({2, 3}, {0, 1})));
  EXPECT_FALSE(may_overlap_itself(floats({1, 3, 8, 8}, {0, 1, 24, 3})));
  EXPECT_FALSE(may_overlap_itself(floats({4, 8, 3}, {40, 5, 2})));
  EXPECT_FALSE(may_overlap_itself(floats({2, 0}, {0, 0})));
}

TEST(Overlap, TellsTheUsualSlicesApartAtAnySize) {
  constexpr std::int64_t n = 1 << 20;
  EXPECT_FALSE(may_overlap(floats({n}, {2}), floats({n}, {2}, 1)));
  EXPECT_FALSE(may_overlap(floats({n}, {2}), floats({n / 2}, {-4}, (2 * n) - 1)));
  EXPECT_FALSE(may_overlap(floats({n, n}, {2 * n, 1}), floats({n, n}, {2 * n, 1}, n)));
  EXPECT_FALSE(may_overlap(floats({n, n}, {4 * n, 1}), floats({n, n}, {1, 6 * n}, n)));
  EXPECT_FALSE(may_overlap(floats({n, n}, {3 * n, 3}), floats({n, n, 2}, {3 * n, 3, 1}, 1)));
  EXPECT_FALSE(may_overlap(floats({n}, {n + 1}), floats({n - 1}, {n + 1}, 1)));
  EXPECT_TRUE(may_overlap(floats({n, n + 1}, {2 * n, 1}), floats({n, n}, {2 * n, 1}, n)));
}

TEST(Overlap, EndsOnAHardKnapsack) {
  Dims strides;
  for (int axis = 0; axis < 60; ++axis) strides.push_back((1LL << 40) + (axis * axis * 1001));
  const View sums = floats(Dims::filled(60, 2), strides);
  EXPECT_TRUE(
      may_overlap(sums, floats({}, {}, strides[7] + strides[31] + strides[32] + strides[50])));
}

TEST(Overlap, TakesABoundedNumberOfStepsOnAnyStrides) {
  Scene scene(test_seed(), {}, 0);
  int exhausted = 0;
  for (int i = 0; i < case_count(2000); ++i) {
    // Strides that are alike, with no common divisor, are the hard ones.
    const std::int64_t base = std::int64_t{1} << scene.between(0, 36);
    const std::int64_t most_steps = std::int64_t{1} << scene.between(0, 16);
    overlap::Terms terms;
    std::int64_t sum = 0;
    for (std::int64_t count = scene.between(1, 2 * max_rank); count > 0; --count) {
      terms.push_back({scene.between(base, 2 * base), scene.between(1, most_steps)});
      sum += terms.back().stride * scene.between(0, terms.back().steps);
    }
    const std::int64_t miss = scene.between(0, 1);
    overlap::SumSearch search(terms);
    ASSERT_TRUE(search.may_reach(sum + miss, sum + miss) || miss != 0) << "case " << i;
    ASSERT_LE(search.visits(), overlap::SumSearch::max_visits) << "case " << i;
    exhausted += search.visits() == overlap::SumSearch::max_visits ? 1 : 0;
  }
  EXPECT_GT(exhausted, 0);
}

TEST(Overlap, AgreesWithListingTheBytes) {
  Scene scene(test_seed(), {}, 0);
  for (int i = 0; i < case_count(20000); ++i) {
    const View a = random_view(scene);
    const View b = random_view(scene);
    std::set<std::int64_t> both = bytes_of(a);
    const bool repeats = std::ssize(both) < a.size() * size_of(a.dtype());
    std::set<std::int64_t> shared = bytes_of(b);
    both.merge(shared);
    ASSERT_EQ(may_overlap(a, b), !shared.empty()) << "case " << i;
    ASSERT_TRUE(may_overlap_itself(a) || !repeats) << "case " << i;
  }
}

TEST(Device, IsNamed) {
  EXPECT_EQ(Device::named("cpu"), Device::cpu());
  EXPECT_EQ(Device::named("cuda"), Device::cuda(0));
  EXPECT_EQ(to_string(Device::named("cuda:12")), "cuda:12");
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cpu:1", "cuda:99999999999"}) {
    EXPECT_TRUE(refuses(ErrorKind::value, name, [&] { Device::named(name); })) << name;
  }
}

}  // namespace
}  // namespace restride::testing
