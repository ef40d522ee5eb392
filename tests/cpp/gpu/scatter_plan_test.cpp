// How an H100 would scatter, checked without one.
#include <gtest/gtest.h>

#include "core/profiles.hpp"
#include "engines/index/gpu/local_plan.hpp"
#include "engines/index/gpu/plan.hpp"
#include "gpu/jobs.hpp"

namespace restride::testing {
namespace {

using index::Buffering;
using index::Route;

constexpr std::int64_t many = 1 << 25;
constexpr index::Rules sum{.reduce = Reduce::sum, .bounds = Bounds::skip};

Route route_of(const index::Job& job) { return plan_route(job, profiles::h100()); }

TEST(ScatterPlan, SmallTablesLiveInSharedMemoryAndLargeOnesGetACache) {
  const index::AtomicPlan small =
      plan_atomics(rows(many, 1, 256, DType::int32, sum), profiles::h100());
  EXPECT_EQ(small.buffering, Buffering::table);
  EXPECT_EQ(small.copies, 32);
  EXPECT_EQ(plan_atomics(rows(many, 1, 1 << 20, DType::float32, sum), profiles::h100()).buffering,
            Buffering::cache);
}

TEST(ScatterPlan, RowsUseVectors) {
  const index::AtomicPlan plan =
      plan_atomics(rows(1 << 20, 64, 10000, DType::float32, sum), profiles::h100());
  EXPECT_TRUE(plan.by_rows);
  EXPECT_EQ(plan.chunks.lanes, 4);
}

TEST(ScatterPlan, ABadIndexIsFoundTheCheaperWay) {
  const index::Rules raising{.reduce = Reduce::sum};
  EXPECT_EQ(route_of(rows(many, 1, 1000, DType::float32, raising)), Route::accumulated);
  EXPECT_EQ(route_of(rows(many, 1, many, DType::float32, raising)), Route::atomic);
  EXPECT_EQ(route_of(rows(many, 1, 1000, DType::float32, sum)), Route::atomic);
}

TEST(ScatterPlan, FewRowsIntoAHugeNarrowTableTakeNoTableOfScratch) {
  EXPECT_EQ(route_of(rows(8, 1024, 1 << 20, DType::bfloat16, sum)), Route::pairwise);
  EXPECT_EQ(route_of(rows(10000, 1024, 1 << 20, DType::bfloat16, sum)), Route::sorted);
}

TEST(ScatterPlan, OnlyFloatSumsNeedSortingToBeDeterministic) {
  const index::Rules rules{.reduce = Reduce::sum, .bounds = Bounds::skip, .deterministic = true};
  EXPECT_EQ(route_of(rows(many, 1, 1000, DType::float32, rules)), Route::sorted);
  EXPECT_EQ(route_of(rows(many, 1, 1000, DType::int32, rules)), Route::atomic);
}

TEST(ScatterPlan, ManyShortLinesTakeOneKernelAndNoScratch) {
  const index::Job job = rows(100, 1 << 16, 20, DType::bfloat16, {.reduce = Reduce::mean});
  EXPECT_EQ(route_of(job), Route::local);
  for (const Capabilities& caps : {profiles::h100(), profiles::weakest()}) {
    const index::LocalPlan plan = plan_local(job, caps);
    EXPECT_EQ(plan.box[1], 20);
    EXPECT_LE(plan.shared_bytes, caps.max_shared_bytes);
  }
}

TEST(ScatterPlan, GroupsShareTheCellsOfOneShortLine) {
  const index::Job job = rows(5000, 1, 500000, DType::float32, {});
  EXPECT_EQ(route_of(job), Route::local);
  EXPECT_LT(plan_local(job, profiles::h100()).box[1], 10000);
}

TEST(ScatterPlan, NoThreadWalksALongLineAlone) {
  EXPECT_EQ(route_of(rows(660, 1, 8, DType::float16, sum)), Route::local);
}

TEST(ScatterPlan, Assignments) {
  EXPECT_EQ(route_of(rows(64, 1024, 1 << 16, DType::bfloat16, {.unique = true})), Route::unique);
  EXPECT_EQ(route_of(rows(many, 1, 1 << 20, DType::float32, {})), Route::winners);
}

}  // namespace
}  // namespace restride::testing
