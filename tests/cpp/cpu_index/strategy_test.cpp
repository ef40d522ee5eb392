// Each CPU strategy at a size that it is planned for, on several numbers of threads.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "cpu_index/workload.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

using index::host::Strategy;

struct Case {
  const char* name;
  Strategy strategy;
  Workload workload;

  friend std::ostream& operator<<(std::ostream& out, const Case& c) { return out << c.name; }
};

const std::array cases{
    Case{"lanes", Strategy::tables, {200000, 7}},
    Case{"private_tables", Strategy::tables, {200000, 3000}},
    Case{"private_rows", Strategy::tables, {50000, 500, 3}},
    Case{"batched_tables", Strategy::tables, {.length = 50000, .extent = 2000, .batch = 3}},
    Case{"binned_table", Strategy::tables, {100000, 200000, 1, DType::bfloat16}},
    Case{"few_tables_or_bins", Strategy::tables, {600000, 290000}},
    Case{"binned_elements", Strategy::in_place, {100000, 500000}},
    Case{"binned_rows", Strategy::in_place, {50000, 100000, 3}},
    Case{"grouped", Strategy::grouped, {12000, 9000, 50}},
    Case{"grouped_narrow", Strategy::grouped, {12000, 9000, 50, DType::bfloat16}},
    Case{"grouped_panels", Strategy::grouped, {100, 60, 7000, DType::float16}},
    Case{"binned_batches", Strategy::in_place, {.length = 60000, .extent = 400000, .batch = 2}},
    Case{"binned_hashes", Strategy::hashed, {50000, 900000, 1, DType::bfloat16}},
    Case{"binned_hashed_rows", Strategy::hashed, {30000, 200000, 3, DType::bfloat16}},
    Case{"lines_abreast", Strategy::in_place, {.length = 75, .extent = 6, .batch = 1001}},
    Case{"hashed",
         Strategy::hashed,
         {.length = 9000, .extent = 50000, .dtype = DType::bfloat16, .batch = 5}},
};

class CpuStrategies : public ::testing::TestWithParam<Case> {
 protected:
  void SetUp() override {
    ASSERT_EQ(workload().plan().strategy, GetParam().strategy) << to_string(workload().plan());
    // Runs of equal indices, of which half go to one cell.
    std::uniform_int_distribution<std::int64_t> any(0, workload().extent - 1);
    while (std::ssize(indices_) < workload().length) {
      indices_.insert(indices_.end(), 1 + (random_() % 20), random_() % 2 == 0 ? 5 : any(random_));
    }
    indices_.resize(workload().length);
  }
  void TearDown() override { set_num_threads(0); }

  static const Workload& workload() { return GetParam().workload; }
  std::vector<std::int64_t>& indices() { return indices_; }

  /// Multiples of `unit`, in the workload's dtype.
  Array draw_source(float unit) {
    const Array exact(workload().source_shape(), DType::float32);
    for (float& value : floats_of(exact)) value = unit * (static_cast<float>(random_() % 9) - 4);
    return converted(exact, workload().dtype);
  }

  /// The sums, into a table of zeros.
  std::vector<float> sums(const Array& source, int threads, ReduceOptions options) {
    const Array table(workload().table_shape(), workload().dtype);
    fill_(table, 0);
    set_num_threads(threads);
    index_reduce_(table, 1, View(indices_.data(), DType::int64, {workload().length}), source,
                  Reduce::sum, options);
    return values_of(table);
  }

  static std::span<float> floats_of(const Array& array) {
    return {reinterpret_cast<float*>(array.data()), static_cast<std::size_t>(array.view().size())};
  }
  static Array converted(const Array& array, DType dtype) {
    Array result(array.shape(), dtype);
    copy_(result, array);
    return result;
  }
  static std::vector<float> values_of(const Array& array) {
    const Array wide = converted(array, DType::float32);
    return {floats_of(wide).begin(), floats_of(wide).end()};
  }

 private:
  std::mt19937_64 random_{1};
  std::vector<std::int64_t> indices_;
};

INSTANTIATE_TEST_SUITE_P(Of, CpuStrategies, ::testing::ValuesIn(cases),
                         ::testing::PrintToStringParamName());

TEST_P(CpuStrategies, ExactSumsAreRightOnAnyNumberOfThreads) {
  const Workload& w = workload();
  indices()[w.length / 3] = -1;
  indices()[w.length - 1] = w.extent;
  const Array source = draw_source(1);
  const std::vector<float> values = values_of(source);
  const Array table(w.table_shape(), DType::float32);
  fill_(table, 0);
  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    const std::int64_t index = indices()[at / w.width % w.length];
    if (index < 0 || index >= w.extent) continue;
    const std::int64_t row = (at / w.width / w.length * w.extent) + index;
    floats_of(table)[(row * w.width) + (at % w.width)] += values[at];
  }
  const std::vector<float> expected = values_of(converted(table, w.dtype));
  for (const int threads : {1, 2, 5, 16}) {
    EXPECT_TRUE(sums(source, threads, {.bounds = Bounds::skip}) == expected) << threads;
  }
}

TEST_P(CpuStrategies, DeterministicSumsDoNotDependOnThreads) {
  const Array source = draw_source(0.1F);
  const std::vector<float> expected = sums(source, 1, {.deterministic = true});
  for (const int threads : {2, 3, 16, 33}) {
    EXPECT_TRUE(sums(source, threads, {.deterministic = true}) == expected) << threads;
  }
}

TEST_P(CpuStrategies, ABadIndexAtTheEndLeavesTheTableAsItWas) {
  indices().back() = workload().extent;
  const Array table(workload().table_shape(), workload().dtype);
  fill_(table, 0);
  set_num_threads(16);
  EXPECT_THROW(index_reduce_(table, 1, View(indices().data(), DType::int64, {workload().length}), 1,
                             Reduce::sum),
               Error);
  EXPECT_EQ(std::ranges::count(values_of(table), 0.0F), table.view().size());
}

/// With the hint, each block is a chunk of its own, so these updates take several rounds.
TEST(CpuScatter, TheLastOfEqualIndicesWinsAcrossRoundsOfBins) {
  constexpr std::int64_t extent = 3'000'000;
  std::mt19937 random{1};
  std::vector<std::int32_t> indices(extent / 2 * 3);
  std::vector<std::int32_t> values(indices.size());
  std::iota(values.begin(), values.end(), 1);
  std::vector<std::int32_t> expected(extent);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = static_cast<std::int32_t>(random() % extent);
    expected[indices[i]] = values[i];
  }
  const map::ScopedHints hints({.assume_large = true});
  std::vector<std::int32_t> table(extent);
  const auto assign = [&] {
    const Dims shape{std::ssize(indices)};
    index_copy_(MutableView(table.data(), DType::int32, {extent}), 0,
                View(indices.data(), DType::int32, shape),
                View(values.data(), DType::int32, shape));
  };
  set_num_threads(4);
  const std::int32_t last = std::exchange(indices.back(), -1);
  EXPECT_THROW(assign(), Error);
  EXPECT_EQ(std::ranges::count(table, 0), extent);
  indices.back() = last;
  assign();
  EXPECT_TRUE(table == expected);
  set_num_threads(0);
}

TEST(CpuScatter, TouchesOnlyTheRowsThatAreHit) {
  const std::int64_t row_bytes = sysconf(_SC_PAGESIZE);
  const std::int64_t rows = (std::int64_t{1} << 36) / row_bytes;
  const auto bytes = static_cast<std::size_t>(rows * row_bytes);
  void* const memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const std::array<std::int64_t, 2> hit{3, rows - 1};
  const auto row_at = [&](std::int64_t row) {
    return static_cast<std::byte*>(memory) + (row * row_bytes);
  };
  for (const std::int64_t row : hit) {
    ASSERT_EQ(mprotect(row_at(row), row_bytes, PROT_READ | PROT_WRITE), 0);
  }

  for (const std::int64_t width : {std::int64_t{1}, std::int64_t{3}, row_bytes / 2}) {
    for (const std::int64_t each : {2, 256}) {
      std::vector<std::int64_t> indices;
      for (std::int64_t i = 0; i < each; ++i) indices.insert(indices.end(), hit.begin(), hit.end());
      for (const std::int64_t row : hit) std::memset(row_at(row), 0, row_bytes);
      index_reduce_(MutableView(memory, DType::bfloat16, {rows, width}, {row_bytes / 2, 1}), 0,
                    View(indices.data(), DType::int64, {2 * each}), 1, Reduce::sum);
      for (const std::int64_t row : hit) {
        const auto* const cells = reinterpret_cast<const std::uint16_t*>(row_at(row));
        EXPECT_EQ(std::bit_cast<float>(std::uint32_t{cells[width - 1]} << 16U), each);
      }
    }
  }
  munmap(memory, bytes);
}

}  // namespace
}  // namespace restride::testing
