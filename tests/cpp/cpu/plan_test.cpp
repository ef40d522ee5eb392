#include "engines/map/cpu/plan.hpp"

#include <gmock/gmock.h>

#include "engines/map/cpu/axis_order.hpp"
#include "gpu/jobs.hpp"

namespace restride::map::host {
namespace {

using testing::binary;
using ::testing::HasSubstr;
using testing::permuted;
using testing::strided;
using testing::upper;

Plan plan_of(const Job& job, const Hints& hints = {}) {
  return make_plan(job, {.processors = 8, .cache_bytes = 32 << 20}, hints);
}

std::string text_of(const Job& job, const Hints& hints = {}) {
  return to_string(plan_of(job, hints));
}

/// The shortest stretch of memory that a tile has of any operand.
std::int64_t shortest_span_bytes(const Job& job) {
  const Plan plan = plan_of(job);
  std::int64_t bytes = INT64_MAX;
  for (const Operand& operand : plan.operands) {
    bytes = std::min(bytes, span_of(operand, plan.tile, job.shape).length());
  }
  return bytes;
}

TEST(CpuPlan, ASmallCallIsOneTileWithNoBuffer) {
  EXPECT_EQ(text_of(permuted({64, 64}, {1, 0}, DType::float32)),
            "core, tile (64, 64), order (): move(in0 direct) -> direct");
}

TEST(CpuPlan, ALargeTransposeFollowsItsInputAndStreams) {
  EXPECT_THAT(text_of(permuted({4096, 4096}, {1, 0}, DType::float32)),
              HasSubstr("order (1, 0): move(in0 direct) -> staged, streamed"));
}

TEST(CpuPlan, ALargeTileIsTurnedInSlabsThatFitL1) {
  const Plan plan = plan_of(permuted({4000, 4100}, {1, 0}, DType::float32));
  EXPECT_EQ(plan.slab, Dims({plan.tile[0], 16}));
  const Plan cached = plan_of(permuted({500, 500}, {1, 0}, DType::float32));
  EXPECT_EQ(cached.slab, cached.tile);
}

TEST(CpuPlan, ANarrowOutputIsTurnedInsteadOfWideInputs) {
  const auto text_for = [](DType from, DType to) {
    return text_of(in_cheapest_order(permuted({8, 3000, 128}, {0, 2, 1}, from, to)));
  };
  EXPECT_THAT(text_for(DType::float64, DType::uint8), HasSubstr("(in0 direct) -> staged"));
  EXPECT_THAT(text_for(DType::uint8, DType::float64), HasSubstr("(in0 staged)"));
}

TEST(CpuPlan, OverlappingWindowsAreNotOneRowWhereATileCutsThem) {
  const Operand windows{.width = 4, .steps = {4, 512}, .order = {0, 1}};
  EXPECT_EQ(dense_axes(windows, {128, 8}, {128, 100}), 2);
  EXPECT_EQ(dense_axes(windows, {128, 8}, {300, 100}), 1);
}

TEST(CpuPlan, TilesThatNeedNoBufferOutgrowL1) {
  const auto tile_of = [](const Dims& shape, const Dims& other) {
    return elements_in(
        plan_of(binary(NodeOp::less, shape, shape, DType::float32, other, DType::float32)).tile);
  };
  EXPECT_GE(tile_of({1 << 20}, {1 << 20}), 2 * tile_of({1 << 18, 4}, {1 << 18, 1}));
}

TEST(CpuPlan, LongRunsStreamWithNoBuffer) {
  EXPECT_THAT(text_of(strided({4096, 8189}, {8192, 1}, 1, DType::float16)),
              HasSubstr("move(in0 direct) -> direct, streamed"));
}

TEST(CpuPlan, WhatFitsTheCacheIsNotStreamed) {
  const Job job = permuted({1000, 1000}, {1, 0}, DType::float32);
  EXPECT_EQ(plan_of(job).residence, Residence::shared_cache);
  EXPECT_FALSE(plan_of(job).passes[0].streams);
  EXPECT_TRUE(plan_of(job, {.assume_large = true}).passes[0].streams);
}

TEST(CpuPlan, ShortAxesAddUpToLongSpans) {
  Dims reversed;
  for (int axis = 24; axis >= 0; --axis) reversed.push_back(axis);
  EXPECT_GE(shortest_span_bytes(permuted(Dims::filled(25, 2), reversed, DType::float32)), 512);
  EXPECT_GE(shortest_span_bytes(permuted({64, 512, 512, 3}, {0, 3, 1, 2}, DType::uint8)), 512);
}

TEST(CpuPlan, ABroadcastColumnIsUniformInLongRowsAndStagedInShortOnes) {
  const auto against_column = [](std::int64_t rows, std::int64_t cols) {
    return text_of(binary(NodeOp::less, {rows, cols}, {rows, cols}, DType::float32, {rows, 1},
                          DType::float32));
  };
  EXPECT_THAT(against_column(100, 8192), HasSubstr("in0 direct, in1 uniform"));
  EXPECT_THAT(against_column(8192, 5), HasSubstr("in0 direct, in1 staged"));
}

TEST(CpuPlan, ABandSplitsLongRowsAndMasksShortOnes) {
  EXPECT_EQ(plan_of(upper({4096, 4096}, DType::float32, false)).passes[0].kind, PassKind::split);
  const Plan tiny = plan_of(upper({1 << 20, 3, 3}, DType::float32, false));
  ASSERT_EQ(tiny.passes.size(), 1);
  EXPECT_EQ(tiny.passes[0].kind, PassKind::evaluate);
}

TEST(CpuPlan, AKeptSideIsSkipped) {
  EXPECT_THAT(text_of(upper({4096, 4096}, DType::float32, true)), HasSubstr("; skip"));
  EXPECT_THAT(text_of(upper({1 << 20, 8, 8}, DType::uint8, true)),
              ::testing::EndsWith(": overlay(scalar0 direct) -> direct"));
}

}  // namespace
}  // namespace restride::map::host
