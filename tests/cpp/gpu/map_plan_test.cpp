// What an H100 would be asked to do, checked without one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "core/profiles.hpp"
#include "engines/map/gpu/plan.hpp"
#include "gpu/jobs.hpp"

namespace restride::testing {
namespace {

using map::Access;
using map::DirectPlan;
using map::TilePlan;

template <class Plan>
Plan plan_of(const map::Job& job, const Capabilities& caps = profiles::h100()) {
  const map::GpuPlan plan = map::plan_gpu(job, caps);
  EXPECT_TRUE(std::holds_alternative<Plan>(plan)) << to_string(plan);
  return std::get<Plan>(plan);
}

TEST(MapPlan, AlignedRunsMoveSixteenBytesAThread) {
  const map::ChunkPlan plan =
      plan_of<DirectPlan>(permuted({8, 512, 32, 128}, {0, 2, 1, 3}, DType::bfloat16)).chunks;
  EXPECT_EQ(plan.lanes, 8);
  EXPECT_EQ(plan.inputs[0].access, Access::forward);
  EXPECT_EQ(plan.inputs[0].alignment_bytes, 16);
}

TEST(MapPlan, SmallJobsShareOnePlainKernel) {
  EXPECT_EQ(plan_of<DirectPlan>(permuted({64, 64}, {1, 0}, DType::float32)).chunks.lanes, 1);
}

TEST(MapPlan, TransposesAreTiledInWholeLines) {
  for (const DType dtype : {DType::uint8, DType::float16, DType::float32, DType::complex128}) {
    const auto plan = plan_of<TilePlan>(permuted({4096, 4096}, {1, 0}, dtype));
    EXPECT_GE(std::min(plan.extents[0], plan.extents[1]) * size_of(dtype), 128);
    EXPECT_EQ(plan.lanes * size_of(dtype), 16);
    EXPECT_EQ(plan.halo, 0);
  }
}

TEST(MapPlan, RaggedRunsMeetAtWholeSectors) {
  const auto plan = plan_of<TilePlan>(permuted({4095, 4097}, {1, 0}, DType::float32));
  EXPECT_EQ(plan.realign, 8);
  EXPECT_EQ(plan.halo, 7);
}

TEST(MapPlan, MisalignedBytesAreRealignedInSharedMemory) {
  EXPECT_GE(plan_of<TilePlan>(strided({16384, 16381}, {16384, 1}, 1, DType::uint8)).lanes, 4);
}

TEST(MapPlan, ChannelsAreNotReadOncePerPlane) {
  EXPECT_EQ(plan_of<TilePlan>(permuted({64, 256, 256, 3}, {0, 3, 1, 2}, DType::float32)).extents[1],
            3);
}

TEST(MapPlan, ABroadcastRowIsReadOnceForSeveral) {
  const map::ChunkPlan plan = plan_of<DirectPlan>(binary(map::NodeOp::less, {8192, 8192}, {8192, 1},
                                                         DType::int32, {8192}, DType::int32))
                                  .chunks;
  EXPECT_EQ(plan.lanes, 16);
  EXPECT_EQ(plan.repeat_axis, 1);
  EXPECT_GT(plan.items, 1);
}

TEST(MapPlan, AnOddBroadcastRowIsReadOnceForSeveralToo) {
  const map::ChunkPlan plan =
      plan_of<DirectPlan>(
          binary(map::NodeOp::less, {8191, 8191}, {8191, 8191}, DType::int16, {8191}, DType::int16))
          .chunks;
  EXPECT_GT(plan.items, 1);
  EXPECT_GT(plan.period, 0);
  EXPECT_EQ(plan.period * plan.lanes % 8191, 0);
}

TEST(MapPlan, TilesWithLongRunsIgnoreARaggedEnd) {
  const auto plan = plan_of<TilePlan>(permuted({3, 20000001}, {1, 0}, DType::uint8));
  EXPECT_EQ(plan.realign, 1);
  EXPECT_GE(plan.lanes, 4);
}

TEST(MapPlan, NeighboursInMemoryRunTogether) {
  // The input's rows go on along the middle axis, which is short. The first axis has many tiles.
  const auto plan = plan_of<TilePlan>(permuted({278816, 5, 123}, {2, 1, 0}, DType::float16));
  EXPECT_TRUE(plan.extents[2] == 123 || plan.tile_order[0] != 0) << to_string(plan);
}

TEST(MapPlan, OddTrianglesKeepTheirVectors) {
  const map::ChunkPlan plan =
      plan_of<DirectPlan>(upper({4095, 4095}, DType::boolean, false)).chunks;
  EXPECT_EQ(plan.lanes, 16);
  EXPECT_EQ(plan.inputs[0].access, Access::forward);
}

TEST(MapPlan, OffsetWidthFollowsReach) {
  EXPECT_TRUE(plan_of<DirectPlan>(strided({3}, {(1 << 30) + 1}, 0, DType::uint8)).chunks.wide);
  EXPECT_FALSE(plan_of<DirectPlan>(strided({1 << 30}, {1}, 0, DType::uint8)).chunks.wide);
}

TEST(MapPlan, LaunchesKeepToTheWeakestLimits) {
  const Capabilities& caps = profiles::weakest();
  for (const map::Job& job : {permuted({600000, 3, 3}, {0, 2, 1}, DType::float64),
                              permuted({65537, 65537}, {1, 0}, DType::uint8),
                              upper({70000, 200, 200}, DType::complex128, false)}) {
    const gpu::KernelSetup setup = std::visit(
        [&](const auto& plan) { return set_up(job, plan, caps); }, map::plan_gpu(job, caps));
    EXPECT_LE(setup.threads, caps.max_group_threads);
    EXPECT_LE(setup.shared_bytes, caps.max_shared_bytes);
    EXPECT_THAT(setup.groups, ::testing::Each(::testing::Le(65535U)));
  }
}

TEST(MapPlan, NewShapesSoonNeedNoNewKernel) {
  std::mt19937 random(1);
  std::set<std::string> kernels;
  std::size_t at_half = 0;
  for (int call = 0; call < 2000; ++call) {
    const auto extent = [&] {
      return std::uniform_int_distribution<std::int64_t>(100, 5000)(random);
    };
    const map::Job job = permuted({8, extent(), extent()}, {0, 2, 1}, DType::float32);
    const auto key = [&](const auto& plan) {
      return set_up(job, plan, profiles::h100()).key.bytes();
    };
    kernels.insert(std::visit(key, map::plan_gpu(job, profiles::h100())));
    if (call == 1000) at_half = kernels.size();
  }
  EXPECT_LE(kernels.size(), 60);
  EXPECT_LE(kernels.size() - at_half, 10);
}

}  // namespace
}  // namespace restride::testing
