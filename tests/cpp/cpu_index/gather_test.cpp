// How the CPU reads tables that lie across the result.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "engines/map/cpu_lookup/blocks.hpp"
#include "engines/map/cpu_lookup/repack.hpp"
#include "engines/map/cpu_lookup/slices.hpp"
#include "engines/map/normal_form.hpp"
#include "restride/index.hpp"

namespace restride::map::lookup {
namespace {

/// `picks` rows from a table of 1000 by 40 with these strides.
Job rows_of_table(std::int64_t picks, std::int64_t row_stride, std::int64_t col_stride) {
  return {.shape = {40, picks},
          .out = {DType::uint32, {1, 40}},
          .inputs = {{DType::int64, {0, 1}}, {DType::uint32, {col_stride, 0}}},
          .function = {{NodeOp::input, DType::uint32, {1}}},
          .lookups = {{.input = 1, .index = 0, .extent = 1000, .stride = row_stride}}};
}

TEST(CpuGather, OnlyAColumnMajorTableThatIsMostlyReadIsRepacked) {
  EXPECT_EQ(what_to_repack(rows_of_table(900, 1, 1000), {}), Repack::table);
  EXPECT_EQ(what_to_repack(rows_of_table(100, 1, 1000), {}), Repack::nothing);
  EXPECT_EQ(what_to_repack(rows_of_table(900, 40, 1), {}), Repack::nothing);
}

TEST(CpuGather, AColumnMajorOutputIsRepacked) {
  Job job = rows_of_table(900, 40, 1);
  job.out.strides = {900, 1};
  order_axes(job);
  EXPECT_EQ(what_to_repack(job, {}), Repack::output);
}

TEST(CpuGather, OnlyLargeSlicesThatAreNotPlainRowsAreTiled) {
  Job job = rows_of_table(900, 400, -1);
  EXPECT_EQ(slices_axis(job, {}), std::nullopt);
  job.shape[0] = job.out.strides[1] = 400;
  EXPECT_EQ(slices_axis(job, {}), 1);
  job.inputs[1].strides[0] = 1;
  EXPECT_EQ(slices_axis(job, {}), std::nullopt);
}

TEST(CpuGather, BlocksFollowAnArrayThatLiesAcrossThem) {
  const Dims shape{5000, 7, 300};
  const std::array across{Walk{DType::float32, {300, 0, 1}}};
  const Orientation orientation = orient(shape, 1, across);
  EXPECT_EQ(orientation.row_axis, 2);
  EXPECT_GE(Tiling(shape, orientation, 0, {8}).extent().rows, 16);
  EXPECT_EQ(orient(shape, 1, {}).row_axis, 1);
}

TEST(CpuGather, RepackedRowsAreRightAndBadIndicesStillCount) {
  constexpr std::int64_t batch = 3;
  constexpr std::int64_t rows = 101;
  constexpr std::int64_t cols = 37;
  std::vector<std::int32_t> memory(batch * rows * cols);
  std::iota(memory.begin(), memory.end(), 0);
  // Column-major, with the rows running backwards.
  const View table(&memory[rows - 1], DType::int32, {batch, rows, cols}, {rows * cols, -1, rows});
  std::vector<std::int64_t> indices(150);
  for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = std::ssize(indices) * i % 103;

  std::vector<std::int32_t> expected;
  for (std::int64_t matrix = 0; matrix < batch; ++matrix) {
    for (const std::int64_t row : indices) {
      for (std::int64_t col = 0; col < cols; ++col) {
        const std::int64_t at = (matrix * rows * cols) + (rows - 1 - row) + (col * rows);
        expected.push_back(row < rows ? memory[at] : -7);
      }
    }
  }
  std::vector<std::int32_t> found(expected.size());
  const MutableView out(found.data(), DType::int32, {batch, std::ssize(indices), cols});
  const View index(indices.data(), DType::int64, {std::ssize(indices)});
  index_select(out, table, 1, index, {.bounds = Bounds::skip, .fill = -7});
  EXPECT_TRUE(found == expected);
  EXPECT_THROW(index_select(out, table, 1, index), Error);
}

}  // namespace
}  // namespace restride::map::lookup
