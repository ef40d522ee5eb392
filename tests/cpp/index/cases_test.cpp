// Small index cases with known results, and refusals.
#include <limits>

#include "restride/restride.hpp"
#include "support/known.hpp"
#include "support/refusal.hpp"

namespace restride::testing {
namespace {

using enum DType;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

using IndexCases = Known;
RESTRIDE_TEST_ON(IndexCases, scatter_configurations());
using IndexRefusals = Known;
RESTRIDE_TEST_ON(IndexRefusals, plain_configurations());

TEST_P(IndexCases, ExtremesPropagateNanAndOrderZeros) {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    for (const double start : {0.0, not_a_number}) {
      for (const Reduce reduce : {Reduce::min, Reduce::max}) {
        const Guarded dst = vector(dtype, {start});
        index_reduce_(dst, 0, vector(int64, {0, 0, 0}), vector(dtype, {1, not_a_number, 2}),
                      reduce);
        EXPECT_TRUE(dst.holds(naive::broadcast(Tensor::scalar(dtype, not_a_number), {1})));
      }
    }
  }
  const Guarded dst = vector(float32, {std::numeric_limits<float>::lowest(), -0.0, 0.0});
  index_reduce_(dst, 0, vector(int64, {0, 1, 2}), vector(float32, {-0.0, 0.0, -0.0}), Reduce::max);
  EXPECT_TRUE(dst.holds(Tensor::of(float32, {3}, {-0.0, 0.0, 0.0})));
}

TEST_P(IndexCases, NarrowFloatsAccumulateInFloat32) {
  for (const DType dtype : {float16, bfloat16}) {
    const Guarded dst = vector(dtype, {0});
    index_reduce_(dst, 0, filled(int32, {4096}, 0), filled(dtype, {4096}, 1), Reduce::sum);
    EXPECT_TRUE(dst.holds(Tensor::of(dtype, {1}, {4096})));
  }
}

TEST_P(IndexCases, SumsKeepSubnormalsAndSignedZeros) {
  const Guarded dst = vector(float32, {0, 1e-40, -0.0, -0.0, -0.0});
  index_reduce_(dst, 0, vector(int64, {0, 1, 2, 3}), vector(float32, {1e-40, 0, 0.0, -0.0}),
                Reduce::sum);
  EXPECT_TRUE(dst.holds(Tensor::of(float32, {5}, {1e-40, 1e-40, 0.0, -0.0, -0.0})));
}

TEST_P(IndexCases, NeighboursOfNarrowCellsKeepTheirBits) {
  for (const std::int64_t offset : {1, 2}) {
    Tensor memory = Tensor::counting(float16, {6});
    memory.elements[offset - 1] = {0x8000};
    memory.elements[offset + 3] = {0x7d01};
    const Guarded dst = Guarded(memory, device()).as_strided({3}, {1}, offset);
    index_reduce_(dst, 0, vector(int64, {0, 2, 2}), 1, Reduce::sum);
    EXPECT_TRUE(dst.holds(Tensor::of(float16, {3}, {offset + 1, offset + 1, offset + 4})));
  }
}

TEST_P(IndexCases, ADestinationThatLiesAcrossTheSource) {
  const Guarded dst = Guarded(Tensor::counting(int32, {8}), device()).as_strided({2, 3}, {1, 3}, 0);
  const Guarded src(Tensor::counting(int32, {4, 3}, 10), device());
  EXPECT_TRUE(refuses(ErrorKind::index, "index[3]", [&] {
    index_reduce_(dst, 0, vector(int64, {1, 1, 0, 2}), src, Reduce::sum);
  }));
  EXPECT_TRUE(dst.holds(Tensor::of(int32, {2, 3}, {0, 3, 6, 1, 4, 7})));
  index_reduce_(dst, 0, vector(int64, {1, 1, 0, 1}), src, Reduce::sum);
  EXPECT_TRUE(dst.holds(Tensor::of(int32, {2, 3}, {16, 20, 24, 43, 49, 55})));
}

TEST_P(IndexCases, BadIndicesRaiseSkipOrWrap) {
  const Guarded index = vector(int64, {1, 5, -6, (1LL << 32) + 1});
  const Guarded dst = filled(int32, {5}, 0);
  EXPECT_TRUE(refuses(ErrorKind::index,
                      R"(index_reduce_: index[1] is 5, outside [0, 5); pass bounds="skip")",
                      [&] { index_reduce_(dst, 0, index, 1, Reduce::sum); }));
  EXPECT_TRUE(dst.untouched());
  index_reduce_(dst, 0, index, 1, Reduce::sum, {.bounds = Bounds::skip});
  EXPECT_TRUE(dst.holds(Tensor::of(int32, {5}, {0, 1, 0, 0, 0})));
  index_reduce_(dst, 0, index, 10, Reduce::sum, {.bounds = Bounds::wrap});
  EXPECT_TRUE(dst.holds(Tensor::of(int32, {5}, {10, 11, 10, 0, 10})));
}

TEST_P(IndexCases, NarrowIndexTimesRowLengthDoesNotWrap) {
  const Guarded dst = filled(float32, {129, 256}, 0);
  index_copy_(dst, 0, vector(int16, {128}), 1);
  EXPECT_TRUE(dst.as_strided({256}, {1}, 128 * 256)
                  .holds(naive::broadcast(Tensor::scalar(float32, 1), {256})));
}

TEST_P(IndexCases, TheLastAssignmentWins) {
  const Guarded dst = filled(int32, {3}, 0);
  scatter_(dst, 0, vector(int64, {0, 1, 1, 1, 2}), vector(int32, {11, 12, 13, 14, 15}));
  EXPECT_TRUE(dst.holds(Tensor::of(int32, {3}, {11, 14, 15})));
}

TEST_P(IndexCases, ArgMayShareMemoryWithTheIndex) {
  const Guarded dst = vector(float32, {5, 0, 9});
  const Guarded index = vector(int64, {1, 0, 1});
  index_reduce_(dst, 0, index, vector(float32, {3, 5, 3}), Reduce::max, {.arg = &index.view()});
  EXPECT_TRUE(dst.holds(Tensor::of(float32, {3}, {5, 3, 9})));
  EXPECT_TRUE(index.holds(Tensor::of(int64, {3}, {-1, 0, -1})));
}

TEST_P(IndexCases, RankZeroCountsAsOneElement) {
  const Guarded zero = filled(int64, {}, 0);
  const Guarded dst = filled(float32, {}, 2);
  scatter_reduce_(dst, 0, zero, filled(float32, {}, 3), Reduce::prod);
  index_reduce_(dst, -1, vector(int8, {0}), filled(float32, {}, 1), Reduce::sum);
  EXPECT_TRUE(dst.holds(Tensor::scalar(float32, 7)));
  EXPECT_TRUE(gives(Tensor::scalar(float32, 7), [&](Output out) { gather(out, dst, 0, zero); }));
  EXPECT_TRUE(gives(Tensor::scalar(int8, 4),
                    [&](Output out) { index_select(out, vector(int8, {4, 5}), 0, zero); }));
}

TEST_P(IndexCases, BincountOfNothing) {
  EXPECT_TRUE(gives(Tensor::of(int64, {4}, {0, 0, 0, 0}),
                    [&](Output out) { bincount(out, vector(int64, {}), {.minlength = 4}); }));
}

TEST_P(IndexRefusals, EmptyAxes) {
  const Guarded none = filled(float32, {0, 2}, 0);
  const Guarded index = vector(int64, {0});
  const Tensor sevens = Tensor::of(float32, {1, 2}, {7, 7});
  Array out;
  for (const Bounds bounds : {Bounds::raise, Bounds::wrap}) {
    const char* const text = "index[0] is 0, outside [0, 0)";
    EXPECT_TRUE(refuses(ErrorKind::index, text, [&] { index_copy_(none, 0, index, 1, {bounds}); }));
    EXPECT_TRUE(
        refuses(ErrorKind::index, text, [&] { index_select(out, none, 0, index, {bounds}); }));
    EXPECT_TRUE(refuses(ErrorKind::index, text,
                        [&] { evaluate(out, index_select(lazy(none), 0, index, {bounds})); }));
  }
  EXPECT_FALSE(out.has_value());
  EXPECT_TRUE(
      gives(sevens, [&](Output to) { index_select(to, none, 0, index, {Bounds::skip, 7}); }));
  EXPECT_TRUE(gives(sevens, [&](Output to) {
    evaluate(to, index_select(lazy(none), 0, index, {Bounds::skip, 7}));
  }));
  // Indices are checked even if the slices that they name are empty.
  EXPECT_TRUE(
      refuses(ErrorKind::index, "is 2", [&] { index_copy_(none, 1, vector(int64, {2}), 1); }));
  EXPECT_TRUE(
      refuses(ErrorKind::index, "is 2", [&] { index_select(out, none, 1, vector(int64, {2})); }));
}

TEST_P(IndexRefusals, ABadIndexLeavesEveryOutputAlone) {
  const Guarded dst = counting(float32, {2, 3});
  const Guarded arg = filled(int64, {2, 3}, 9);
  const Guarded index = array(int32, {2, 3}, {0, 1, 2, 0, 3, -1});
  const Guarded good = vector(int32, {1, 0});
  const Guarded bad = vector(int32, {1, 2});
  const Expr selected = index_select(lazy(dst), 0, bad) * 2;
  EXPECT_TRUE(refuses(ErrorKind::index, "index[1, 1] is 3", [&] {
    scatter_reduce_(dst, 1, index, 7, Reduce::max, {.arg = &arg.view()});
  }));
  EXPECT_TRUE(refuses(ErrorKind::index, "gather: index[1, 1] is 3",
                      [&] { gather(dst.view(), dst, 1, index); }));
  EXPECT_TRUE(refuses(ErrorKind::index, "index[1] is 2", [&] { evaluate(dst.view(), selected); }));
  EXPECT_TRUE(refuses(ErrorKind::index, "index[1] is 2",
                      [&] { index_reduce_(dst, 0, good, selected, Reduce::sum); }));
  EXPECT_TRUE(dst.untouched());
  EXPECT_TRUE(arg.untouched());
}

TEST_P(IndexRefusals, ABadIndexIsFoundBeforeEndlessWork) {
  constexpr std::int64_t endless = std::int64_t{1} << 50;
  const Guarded dst = counting(int64, {2, 3});
  const Guarded bad = vector(int8, {1, -1});
  const Guarded repeated = bad.as_strided({endless}, {0}, 1);
  const Guarded wide = bad.as_strided({2, endless}, {1, 0});
  Array out;
  using enum ErrorKind;
  EXPECT_TRUE(
      refuses(index, "index[0] is -1", [&] { index_reduce_(dst, 0, repeated, 1, Reduce::mean); }));
  EXPECT_TRUE(
      refuses(index, "index[1, 0] is -1", [&] { scatter_reduce_(dst, 1, wide, 1, Reduce::sum); }));
  EXPECT_TRUE(refuses(index, "index[1, 0] is -1", [&] { scatter_(dst, 1, wide, 1); }));
  EXPECT_TRUE(refuses(memory, "bytes", [&] { index_select(out, dst, 0, repeated); }));
  EXPECT_TRUE(refuses(value, "x[0] is -1", [&] { bincount(out, repeated); }));
  EXPECT_TRUE(refuses(value, "x[0] is -1", [&] { bincount(out, repeated, {.minlength = 300}); }));
  EXPECT_TRUE(dst.untouched());
}

TEST_P(IndexRefusals, ShapesAndDTypes) {
  const Guarded dst = counting(float32, {2, 3});
  const Guarded rows = vector(int64, {0, 1});
  const Guarded arg = filled(int64, {2, 3}, 0);
  Array out;
  using enum ErrorKind;
  EXPECT_TRUE(refuses(dtype, "integer dtype, got float32", [&] { gather(out, dst, 0, dst); }));
  EXPECT_TRUE(refuses(dtype, "integer dtype, got bool",
                      [&] { index_copy_(dst, 0, vector(boolean, {1}), 0); }));
  EXPECT_TRUE(refuses(index, "axis 2", [&] { index_select(out, dst, 2, rows); }));
  EXPECT_TRUE(refuses(value, "rank of x", [&] { gather(out, dst, 0, rows); }));
  EXPECT_TRUE(refuses(value, "longer than dst on axis 1",
                      [&] { scatter_(dst, 0, filled(int64, {1, 4}, 0), 1); }));
  EXPECT_TRUE(refuses(value, "longer than src on axis 0",
                      [&] { scatter_(dst, 0, arg, counting(float32, {1, 3})); }));
  EXPECT_TRUE(refuses(value, "must be a vector", [&] { index_copy_(dst, 0, arg, 1); }));
  EXPECT_TRUE(
      refuses(value, "src must have shape (2, 2)", [&] { index_copy_(dst, 1, rows, dst); }));
  EXPECT_TRUE(refuses(value, "does not fit", [&] { index_copy_(dst, 0, rows, 1e300); }));
  EXPECT_TRUE(refuses(value, "overlap itself",
                      [&] { index_copy_(dst.as_strided({2, 3}, {0, 1}), 0, rows, 1); }));
  EXPECT_TRUE(refuses(dtype, "only by min and max",
                      [&] { index_reduce_(filled(boolean, {2}, 0), 0, rows, true, Reduce::sum); }));
  EXPECT_TRUE(refuses(dtype, "no min or max",
                      [&] { index_reduce_(filled(complex64, {2}, 0), 0, rows, 1, Reduce::max); }));
  EXPECT_TRUE(refuses(value, "only for min and max",
                      [&] { index_reduce_(dst, 0, rows, 1, Reduce::sum, {.arg = &arg.view()}); }));
  EXPECT_TRUE(refuses(value, "destination's shape",
                      [&] { index_reduce_(dst, 0, rows, 1, Reduce::min, {.arg = &rows.view()}); }));
  EXPECT_TRUE(refuses(dtype, "must be int64",
                      [&] { index_reduce_(arg, 0, rows, 1, Reduce::min, {.arg = &dst.view()}); }));
  EXPECT_TRUE(refuses(value, "share memory",
                      [&] { index_reduce_(arg, 0, rows, 1, Reduce::min, {.arg = &arg.view()}); }));
  EXPECT_TRUE(dst.untouched());
  EXPECT_TRUE(arg.untouched());
}

TEST_P(IndexRefusals, Bincount) {
  Array out;
  const Guarded weights = vector(float32, {1});
  for (const DType signed_dtype : {int8, int64}) {
    EXPECT_TRUE(refuses(ErrorKind::value, "x[1] is -3",
                        [&] { bincount(out, vector(signed_dtype, {4, -3})); }));
  }
  EXPECT_TRUE(refuses(ErrorKind::value, "x[1] is -1",
                      [&] { bincount(out, vector(int64, {INT64_MAX, -1})); }));
  for (const std::int64_t huge : {INT64_MAX, INT64_MAX / 2, INT64_MAX / 64}) {
    EXPECT_TRUE(
        refuses(ErrorKind::memory, "bincount", [&] { bincount(out, vector(int64, {huge})); }));
  }
  EXPECT_TRUE(refuses(ErrorKind::dtype, "integer", [&] { bincount(out, weights); }));
  EXPECT_TRUE(
      refuses(ErrorKind::value, "vector", [&] { bincount(out, filled(int64, {1, 1}, 0)); }));
  EXPECT_TRUE(refuses(ErrorKind::value, "negative",
                      [&] { bincount(out, vector(int64, {}), {.length = -1}); }));
  EXPECT_TRUE(refuses(ErrorKind::value, "x's shape",
                      [&] { bincount(out, vector(int64, {}), {.weights = &weights.view()}); }));
}

}  // namespace
}  // namespace restride::testing
