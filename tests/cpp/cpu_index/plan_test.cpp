// Which strategy a scatter gets on the CPU.
#include <gtest/gtest.h>

#include "cpu_index/workload.hpp"

namespace restride::testing {
namespace {

using index::host::Strategy;

constexpr std::int64_t million = 1 << 20;

std::string plan_of(const Workload& workload) { return to_string(workload.plan()); }

TEST(CpuScatterPlan, SmallCallsStayInPlaceOnOneThread) {
  EXPECT_EQ(plan_of({64, 64, 64}), "in place by rows");
  EXPECT_EQ(plan_of({4096, 10}), "in place by elements");
}

TEST(CpuScatterPlan, CrowdedTablesArePrivate) {
  EXPECT_EQ(plan_of({8 * million, million}),
            "tables by elements, threaded, binned from 15 threads, up to 5 parts");
  EXPECT_EQ(plan_of({million, 4096, 3}), "tables by rows, threaded, up to 112 parts");
}

TEST(CpuScatterPlan, TinyTablesHaveLanes) {
  EXPECT_EQ(Workload({million, 10}).plan().lanes, 4);
  EXPECT_EQ(Workload({million, 100000}).plan().lanes, 1);
}

TEST(CpuScatterPlan, ThreadsShareATableThatIsTooLargeToCopy) {
  EXPECT_EQ(plan_of({million, 64 * million}),
            "in place by elements, threaded, binned from 2 threads");
  EXPECT_EQ(Workload({million, million}).plan().bin_threads, 3);
}

TEST(CpuScatterPlan, UniqueIndicesNeedNoBins) {
  EXPECT_EQ(plan_of({million, million, 64, DType::float32, {.unique = true}}),
            "in place by rows, threaded");
}

TEST(CpuScatterPlan, WideRowsAreGroupedUnlessThereAreManyPanels) {
  Workload workload{million, 100000, 64};
  EXPECT_EQ(workload.plan().strategy, Strategy::grouped);
  workload.batch = 64;
  EXPECT_EQ(workload.plan().strategy, Strategy::in_place);
}

TEST(CpuScatterPlan, LongRowsNeedMoreCrowdingForPrivateTables) {
  EXPECT_EQ((Workload{2000, 200, 64}.plan().strategy), Strategy::tables);
  EXPECT_EQ((Workload{2000, 200, 2048}.plan().strategy), Strategy::grouped);
}

TEST(CpuScatterPlan, FewUpdatesNeverGetADenseTable) {
  for (const std::int64_t width : {1, 3, 1024}) {
    for (const std::int64_t length : {4, 100000}) {
      for (const Workload workload :
           {Workload{length, 100 * million, width, DType::bfloat16},
            Workload{length, 100 * million, width, DType::float32, {.reduce = Reduce::mean}}}) {
        const Strategy strategy = workload.plan().strategy;
        EXPECT_TRUE(strategy == Strategy::hashed || strategy == Strategy::grouped)
            << plan_of(workload);
      }
    }
  }
}

TEST(CpuScatterPlan, OnlyFloatsNeedFixedPartsToBeDeterministic) {
  Workload workload{8 * million, 50000};
  EXPECT_FALSE(workload.plan().fixed_parts);
  workload.rules.deterministic = true;
  EXPECT_TRUE(workload.plan().fixed_parts);
  workload.dtype = DType::int32;
  EXPECT_FALSE(workload.plan().fixed_parts);
}

TEST(CpuScatterPlan, BytesAreCounted) {
  Workload workload{.length = million,
                    .extent = 256,
                    .dtype = DType::int64,
                    .index_dtype = DType::uint8,
                    .scalar_source = true};
  EXPECT_EQ(workload.plan().strategy, Strategy::histogram);
  workload.scalar_source = false;
  EXPECT_EQ(workload.plan().strategy, Strategy::tables);
}

}  // namespace
}  // namespace restride::testing
