// Counts and offsets that outgrow 16 bits, and arrays of hundreds of megabytes.
#include "ops/rows.hpp"
#include "restride/restride.hpp"
#include "support/known.hpp"

namespace restride::testing {
namespace {

using enum DType;

using Huge = Known;
RESTRIDE_TEST_ON(Huge, real_configurations());

TEST_P(Huge, TwentyEightAxesReverseBits) {
  constexpr int rank = 28;
  constexpr int half = rank / 2;
  const auto reversed = [](std::uint32_t bits) {
    std::uint32_t result = 0;
    for (int bit = 0; bit < half; ++bit) result |= ((bits >> bit) & 1U) << (half - 1 - bit);
    return result;
  };
  // Element (row, col) of the square is a hash of the row plus one of the column.
  const auto hashes = [](std::uint64_t factor) {
    return Tensor::generate(uint8, {1 << half},
                            [&](const Dims& at) { return ElementBits{(at[0] * factor) >> 56U}; });
  };
  const Tensor of_row = hashes(0x9e3779b97f4a7c15U);
  const Tensor of_col = hashes(0xc2b2ae3d27d4eb4fU);
  Array square;
  evaluate(square, lazy(Guarded(of_row, device()).as_strided({1 << half, 1}, {1, 0})) +
                       Guarded(of_col, device()));

  const Dims shape = Dims::filled(rank, 2);
  Dims axes;
  for (int axis = rank - 1; axis >= 0; --axis) axes.push_back(axis);
  const Array result(square.shape(), uint8, device());
  permute(MutableView(result.data(), uint8, shape, device()),
          View(square.data(), uint8, shape, device()), axes);

  std::vector<std::vector<std::uint8_t>> rows(256, std::vector<std::uint8_t>(1 << half));
  for (std::uint32_t col = 0; col < 1U << half; ++col) {
    for (std::size_t hash = 0; hash < rows.size(); ++hash)
      rows[hash][col] = hash + of_row.elements[reversed(col)][0];
  }
  EXPECT_EQ(
      wrong_rows(result,
                 [&](std::int64_t row) { return rows[of_col.elements[reversed(row)][0]].data(); }),
      0);
}

TEST_P(Huge, BatchesPastAGridAxis) {
  const Guarded squares = counting(float32, {70000, 2, 2});
  EXPECT_TRUE(gives(naive::band(squares.values(), Tensor::scalar(float32, 0), 0, {}),
                    [&](Output out) { triu(out, squares); }));
  const Guarded more = counting(int32, {600000, 3, 3});
  Array turned;
  permute(turned, more, {0, 2, 1});
  EXPECT_TRUE(holds(turned, naive::permute(more.values(), {0, 2, 1})));
}

TEST_P(Huge, DiagonalsOnZerosFromTheAllocator) {
  constexpr std::int64_t side = 4100;
  const Guarded values = counting(complex128, {2, (side - 2) / 2}, 1);
  const Guarded turned = values.as_strided({(side - 2) / 2, 2}, {1, (side - 2) / 2});
  for (const Guarded& x : {values, turned}) {
    const Tensor flat = x.values();
    Array out;
    diagflat(out, x, -2);
    std::vector<ElementBits> row(side);
    EXPECT_EQ(wrong_rows(out,
                         [&](std::int64_t r) {
                           std::ranges::fill(row, ElementBits{});
                           if (r >= 2) row[r - 2] = flat.elements[r - 2];
                           return row.data();
                         }),
              0);
  }
}

}  // namespace
}  // namespace restride::testing
