// Layouts that the GPU planners treat specially, and that random cases seldom reach.
#include "restride/restride.hpp"
#include "support/known.hpp"

namespace restride::testing {
namespace {

using enum DType;

class Layouts : public Known {
 protected:
  /// A view, `offset` elements into memory whose neighbouring elements differ.
  static Guarded noise(DType dtype, const Dims& shape, const Dims& strides,
                       std::int64_t offset = 0) {
    std::int64_t count = offset + 1;
    for (int axis = 0; axis < shape.size(); ++axis) {
      count += (shape[axis] - 1) * std::max<std::int64_t>(strides[axis], 0);
    }
    const Tensor memory = Tensor::generate(dtype, {count}, [&](const Dims& at) {
      return encode(Number::whole(((at[0] * 37) + (at[0] / 101)) % 127), dtype);
    });
    return Guarded(memory, device()).as_strided(shape, strides, offset);
  }
};
RESTRIDE_TEST_ON(Layouts, configurations());

TEST_P(Layouts, AnOddRowIsBroadcastOverMany) {
  for (const DType dtype : {int8, float32}) {
    const Guarded x = noise(dtype, {1101, 19}, {19, 1});
    const Guarded row = noise(dtype, {19}, {1}, 3);
    EXPECT_TRUE(gives(naive::compare(Relation::less, x.values(), row.values()),
                      [&](Output out) { less(out, x, row); }));
  }
}

TEST_P(Layouts, RunsAtEveryMisalignment) {
  for (const DType dtype : {uint8, float16}) {
    for (std::int64_t offset = 0; offset < 16; ++offset) {
      for (const std::int64_t step : {1, -1}) {
        const Guarded x = noise(dtype, {3, 301}, {320, step}, offset + (step < 0 ? 300 : 0));
        const Guarded out = noise(dtype, {3, 301}, {352, 1}, offset % 2 * 5);
        copy_(out, x);
        EXPECT_TRUE(out.holds(x.values())) << x.description();
      }
    }
  }
}

TEST_P(Layouts, OneLongLineEndsWithinAChunk) {
  const Guarded x = noise(uint8, {20001, 3}, {1, 20001});
  EXPECT_TRUE(gives(x.values(), [&](Output out) { contiguous(out, x); }));
}

TEST_P(Layouts, GapsWithinSectorsStayAsTheyAre) {
  for (const Dims& strides : {Dims{53, 1}, Dims{101, 2}}) {
    const Guarded x = noise(float16, {400, 50}, {1, 400});
    const Guarded out = noise(float16, {400, 50}, strides, 1);
    copy_(out, x);
    EXPECT_TRUE(out.holds(x.values()));
    fill_upper_(out, 7, -200);
    EXPECT_TRUE(out.holds(naive::band(Tensor::scalar(float16, 7), x.values(), -200, std::nullopt)));
  }
}

}  // namespace
}  // namespace restride::testing
