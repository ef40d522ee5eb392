// Every family on more than 2^32 elements. A test takes up to 8 GiB.
#include <map>
#include <random>

#include "core/axes.hpp"
#include "ops/rows.hpp"
#include "restride/restride.hpp"
#include "support/known.hpp"
#include "support/refusal.hpp"

namespace restride::testing {
namespace {

using enum DType;
using Bytes = std::vector<std::uint8_t>;

constexpr std::int64_t side = 65537;
constexpr std::int64_t size = side * side;
constexpr std::int64_t past = std::int64_t{1} << 32;

/// Random bytes, seen as a square whose rows are windows on them. An offset that wraps around
/// lands in another window.
class Windows {
 public:
  explicit Windows(Device device) : line_(2 * side) {
    std::ranges::generate(line_, std::mt19937(1));
    on_device_ = to_device(View(line_.data(), uint8, {std::ssize(line_)}), device);
  }

  [[nodiscard]] View square() const {
    return restrided(on_device_, side - 1, {side, side}, {-1, 1});
  }
  [[nodiscard]] View row(std::int64_t i) const {
    return restrided(on_device_, side - 1 - i, {side}, {1});
  }
  [[nodiscard]] const Bytes& line() const { return line_; }
  [[nodiscard]] std::uint8_t at(std::int64_t i, std::int64_t j) const {
    return line_[side - 1 - i + j];
  }

  [[nodiscard]] Array dense() const {
    Array x;
    contiguous(x, square());
    return x;
  }

  /// The rows of `x` that are not those of the square with `f(element, col - row)` applied.
  template <class F>
  [[nodiscard]] std::int64_t wrong_rows_of(const Array& x, const F& f) const {
    Bytes results(line_.size());
    for (std::int64_t i = 0; i < std::ssize(line_); ++i) results[i] = f(line_[i], i - (side - 1));
    return wrong_rows(x, [&](std::int64_t i) { return &results[side - 1 - i]; });
  }

 private:
  Bytes line_;
  Array on_device_;
};

MutableView flat(const View& x) { return restrided(x, 0, {size}, {1}); }

class Past32Bits : public Known {
 protected:
  void SetUp() override {
    Known::SetUp();
    if (IsSkipped() || HasFailure()) return;
    const std::int64_t most = capabilities(device()).max_buffer_bytes;
    if (most != 0 && most < 5LL << 30) GTEST_SKIP() << "the device has no buffer so large";
  }

  /// Sevens, but for these.
  static Array sevens_with(const std::map<std::int64_t, int>& marks) {
    Array x({size}, uint8, device());
    fill_(x, 7);
    for (const auto& [position, value] : marks) fill_(x.select(0, position), value);
    return x;
  }
};
RESTRIDE_TEST_ON(Past32Bits, real_configurations());

TEST_P(Past32Bits, IndexWidthFollowsReach) {
  constexpr std::int64_t stride = (1LL << 30) + 1;
  const Array memory({(4 * stride) + 1}, uint8, device());
  const Guarded values = counting(uint8, {5}, 1);
  const Array sparse = memory.slice(0, {.step = stride});
  copy_(sparse, values);
  for (std::int64_t i = 0; i < 5; ++i) {
    EXPECT_TRUE(holds(memory.select(0, i * stride), Tensor::scalar(uint8, i + 1)));
  }
  EXPECT_TRUE(gives(Tensor::of(uint8, {3}, {1, 2, 3}),
                    [&](Output out) { contiguous(out, sparse.slice(0, {.stop = 3})); }));
  EXPECT_TRUE(
      gives(Tensor::of(uint8, {5}, {5, 4, 3, 2, 1}), [&](Output out) { flip(out, sparse, {0}); }));
}

TEST_P(Past32Bits, Triangles) {
  Array x;
  tril(x, filled(boolean, {side}, true).as_strided({side, side}, {0, 1}));
  std::vector<std::uint8_t> pattern(2 * side);
  std::fill_n(pattern.begin(), side, 1);
  EXPECT_EQ(wrong_rows(x, [&](std::int64_t row) { return &pattern[side - 1 - row]; }), 0);
  symmetrize_(x, Triangle::lower);
  EXPECT_EQ(wrong_rows(x, [&](std::int64_t) { return pattern.data(); }), 0);
}

TEST_P(Past32Bits, Copies) {
  const Windows w(device());
  const Array x = w.dense();
  EXPECT_EQ(w.wrong_rows_of(x, [](int value, std::int64_t) { return value; }), 0);
  const auto mirrored = [&](int, std::int64_t d) { return d == side ? 0 : w.line()[side - 1 - d]; };
  Array y;
  permute(y, x, {1, 0});
  EXPECT_EQ(w.wrong_rows_of(y, mirrored), 0);
  fill_(y, 3);
  EXPECT_EQ(w.wrong_rows_of(y, [](int, std::int64_t) { return 3; }), 0);
  flip(y, x, {0, 1});
  EXPECT_EQ(w.wrong_rows_of(y, mirrored), 0);
}

TEST_P(Past32Bits, Diagonals) {
  const Windows w(device());
  const Array x = w.dense();
  add_diagonal_(x, 1, 2);
  EXPECT_EQ(w.wrong_rows_of(x, [](int value, std::int64_t d) { return value + (d == 2 ? 1 : 0); }),
            0);

  diag(x, w.row(0));
  Bytes row(side + 1);
  EXPECT_EQ(wrong_rows(x,
                       [&](std::int64_t i) {
                         row[i] = 0;
                         row[i + 1] = w.at(0, i);
                         return &row[1];
                       }),
            0);
  EXPECT_TRUE(gives(
      Tensor::generate(uint8, {side}, [&](const Dims& at) { return ElementBits{w.at(0, at[0])}; }),
      [&](Output out) { diagonal(out, x); }));
}

TEST_P(Past32Bits, Comparisons) {
  const Windows w(device());
  const Array x = w.dense();
  Array mask;
  greater(mask, x, 100);
  EXPECT_EQ(w.wrong_rows_of(mask, [](int value, std::int64_t) { return value > 100; }), 0);
  where(x, mask, 9, x);
  EXPECT_EQ(w.wrong_rows_of(x, [](int value, std::int64_t) { return value > 100 ? 9 : value; }), 0);
}

TEST_P(Past32Bits, FusedExpressions) {
  const Windows w(device());
  const Array x = w.dense();
  evaluate(x, tril((lazy(x).astype(int16) * 3) - w.square(), 5, 1));
  EXPECT_EQ(w.wrong_rows_of(x, [](int value, std::int64_t d) { return d <= 5 ? 2 * value : 1; }),
            0);
}

TEST_P(Past32Bits, Gathers) {
  const Windows w(device());
  const Array x = w.dense();
  const std::array<std::int64_t, 4> far{size - 1, past, past - 1, 0};
  EXPECT_TRUE(gives(
      Tensor::generate(
          uint8, {4},
          [&](const Dims& at) { return ElementBits{w.at(far[at[0]] / side, far[at[0]] % side)}; }),
      [&](Output out) { gather(out, flat(x), 0, vector(int64, {far.begin(), far.end()})); }));

  // From 2^32 elements to as many, and then with as many indices.
  Array y;
  index_select(y, x, 0, flipped(counting(int32, {side}), 1));
  EXPECT_EQ(wrong_rows(y, [&](std::int64_t i) { return &w.line()[i]; }), 0);
  index_select(y, w.row(0), 0, x);
  EXPECT_EQ(w.wrong_rows_of(y, [&](int value, std::int64_t) { return w.at(0, value); }), 0);
}

TEST_P(Past32Bits, ScattersOfRows) {
  const Windows w(device());
  const Array x({side, side}, uint8, device());
  const Guarded rows = counting(int32, {side});
  index_copy_(x, 0, flipped(rows, 1), flipped(w.square(), 1));
  EXPECT_EQ(w.wrong_rows_of(x, [](int value, std::int64_t) { return value; }), 0);

  // The last rows lie past 2^32, and each is alone in its row of the result.
  Tensor index = naive::broadcast(Tensor::scalar(int64, 2), {side});
  index.elements[side - 2] = {0};
  index.elements[side - 1] = {1};
  const Guarded result = filled(uint8, {2, side}, 0);
  index_reduce_(result, 0, Guarded(index, device()), x, Reduce::sum, {.bounds = Bounds::skip});
  EXPECT_TRUE(result.holds(Tensor::generate(uint8, {2, side}, [&](const Dims& at) {
    return ElementBits{w.at(side - 2 + at[0], at[1])};
  })));
}

TEST_P(Past32Bits, ScattersIntoFarCells) {
  const Array x = sevens_with({});
  const Guarded index = vector(int64, {past + 1, size - 1, past + 1});
  const Guarded src = vector(uint8, {10, 20, 40});
  const auto gave = [&](int twice_hit, int last) {
    return gives(Tensor::of(uint8, {4}, {twice_hit, last, 7, 7}), [&](Output out) {
      gather(out, x, 0, vector(int64, {past + 1, size - 1, 1, size - 1 - past}));
    });
  };
  scatter_(x, 0, index, src);
  EXPECT_TRUE(gave(40, 20));
  scatter_reduce_(x, 0, index, src, Reduce::sum);
  EXPECT_TRUE(gave(90, 40));
  scatter_reduce_(x, 0, index, src, Reduce::mean, {.include_self = false});
  EXPECT_TRUE(gave(25, 20));
}

TEST_P(Past32Bits, ScattersOfElements) {
  const Array x = sevens_with({{5, 1}, {6, 3}, {past + 5, 1}, {past + 6, 2}, {size - 1, 0}});
  const Guarded dst = filled(uint8, {8}, 9);
  // Each cell receives what follows its last index.
  scatter_(dst, 0, x.slice(0, {.stop = -1}), x.slice(0, {.start = 1}));
  EXPECT_TRUE(dst.holds(Tensor::of(uint8, {8}, {9, 2, 7, 7, 9, 9, 9, 0})));

  fill_(x.select(0, past + 9), 8);
  EXPECT_TRUE(refuses(ErrorKind::index, "index[4294967305] is 8",
                      [&] { scatter_reduce_(dst, 0, x, 1, Reduce::sum); }));
}

TEST_P(Past32Bits, Bincounts) {
  const Array x = sevens_with({{5, 1}, {past + 5, 2}, {size - 1, 8}});
  Array counts;
  bincount(counts, x);
  EXPECT_TRUE(holds(counts, Tensor::of(int64, {9}, {0, 1, 1, 0, 0, 0, 0, size - 3, 1})));
  const Guarded three = filled(int64, {1}, 3);
  const View weights = three.as_strided({size}, {0});
  bincount(counts, x, {.weights = &weights, .length = 9});
  EXPECT_TRUE(holds(counts, Tensor::of(int64, {9}, {0, 3, 3, 0, 0, 0, 0, 3 * (size - 3), 3})));
}

}  // namespace
}  // namespace restride::testing
