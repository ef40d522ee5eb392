#include "core/profiles.hpp"
#include "restride/restride.hpp"
#include "support/known.hpp"
#include "support/refusal.hpp"

namespace restride::testing {
namespace {

using enum DType;

class Arrays : public Known {
 protected:
  static Array numbers(const Dims& shape) { return to_device(counting(int16, shape), device()); }

  static ::testing::AssertionResult is(const Array& array, const Dims& shape,
                                       const std::vector<Scalar>& values) {
    return holds(to_device(array, Device::cpu()), Tensor::of(int16, shape, values));
  }
};
RESTRIDE_TEST_ON(Arrays, plain_configurations());

TEST_P(Arrays, SliceAsInPython) {
  const Array x = numbers({6});
  EXPECT_TRUE(is(x.slice(0, {1, -1, 2}), {2}, {1, 3}));
  EXPECT_TRUE(is(x.slice(0, {.step = -2}), {3}, {5, 3, 1}));
  EXPECT_TRUE(is(x.slice(-1, {2, -100, -1}), {3}, {2, 1, 0}));
  EXPECT_TRUE(is(x.slice(0, {INT64_MIN, INT64_MAX, INT64_MAX}), {1}, {0}));
  EXPECT_TRUE(is(x.slice(0, {.step = INT64_MIN}), {1}, {5}));
  EXPECT_TRUE(is(x.slice(0, {4, 2}), {0}, {}));
  EXPECT_TRUE(refuses(ErrorKind::value, "step", [&] { (void)x.slice(0, {.step = 0}); }));
}

TEST_P(Arrays, ViewsShareAndKeepTheMemory) {
  Array x = numbers({2, 3});
  const Array turned = x.transpose({1, 0});
  fill_(x.select(1, -1), 9);
  EXPECT_TRUE(refuses(ErrorKind::index, "index 2", [&] { (void)x.select(0, 2); }));
  const Array nothing;
  x = nothing;
  EXPECT_TRUE(is(turned.unsqueeze(1), {3, 1, 2}, {0, 3, 1, 4, 9, 9}));
  EXPECT_TRUE(refuses(ErrorKind::value, "holds nothing", [&] { (void)x.shape(); }));
}

TEST_P(Arrays, OneThatHoldsSomethingIsWrittenInPlace) {
  Array x = numbers({2, 2});
  const std::byte* const memory = x.data();
  permute(x, x, {1, 0});
  EXPECT_EQ(x.data(), memory);
  EXPECT_TRUE(is(x, {2, 2}, {0, 2, 1, 3}));
  EXPECT_TRUE(refuses(ErrorKind::dtype, "out is int16", [&] { contiguous({x, float32}, x); }));
}

TEST_P(Arrays, MoveBetweenAnyTwoDevices) {
  const Array turned = numbers({2, 3}).transpose({1, 0});
  for (const Device other : {Device::cpu(), profiles::simulated_weakest}) {
    const Array moved = to_device(turned, other);
    EXPECT_EQ(moved.device(), other);
    EXPECT_TRUE(is(to_device(moved.slice(0, {.step = -1}), device()), {3, 2}, {2, 5, 1, 4, 0, 3}));
  }
}

}  // namespace
}  // namespace restride::testing
