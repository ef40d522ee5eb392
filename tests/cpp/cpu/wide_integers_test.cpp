// Conversions between wide integers and floats, which some SIMD targets build from other steps.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "backends/cpu/simd.hpp"
#include "engines/map/hints.hpp"
#include "lang/semantics.hpp"
#include "restride/copy.hpp"

namespace restride {
namespace {

using enum DType;
using lang::Element;

template <DType from, DType to>
void expect_on_every_target(const std::vector<Element<from>>& values,
                            const std::vector<Element<to>>& expected) {
  for (const std::string& target : cpu::simd_targets()) {
    const cpu::ScopedSimdTarget chosen(target);
    const map::ScopedHints fresh_plans({});
    std::vector<Element<to>> found(values.size());
    const Dims shape{std::ssize(values)};
    copy_(MutableView(found.data(), to, shape), View(values.data(), from, shape));
    EXPECT_TRUE(found == expected) << target << ": " << name_of(from) << " to " << name_of(to);
  }
}

template <DType from, DType to>
void expect_as_one_by_one(const std::vector<Element<from>>& values) {
  std::vector<Element<to>> expected(values.size());
  std::ranges::transform(values, expected.begin(),
                         [](auto value) { return lang::convert<from, to>(value); });
  expect_on_every_target<from, to>(values, expected);
}

TEST(WideIntegers, RoundOnceAtTheTiesOfEveryBinade) {
  std::mt19937_64 random{1};
  std::vector<std::uint64_t> values;
  for (int top = 0; top < 64; ++top) {
    for (int half = 0; half <= top; ++half) {
      const std::uint64_t number = (random() | (std::uint64_t{1} << 63U)) >> (63 - top);
      const std::uint64_t tie = ((number >> half) | 1U) << half;
      values.insert(values.end(), {tie - 1, tie, tie + 1, -tie - 1, -tie, -tie + 1});
    }
  }
  expect_as_one_by_one<uint64, float32>(values);
  expect_as_one_by_one<uint64, float64>(values);
  expect_as_one_by_one<int64, float32>({values.begin(), values.end()});
  expect_as_one_by_one<int64, float64>({values.begin(), values.end()});
}

/// Each number is at or beside the midpoint of two bfloat16, whose bits are known.
template <DType from>
void expect_one_rounding_to_bfloat16() {
  using T = Element<from>;
  std::vector<T> values;
  std::vector<std::uint16_t> expected;
  for (int top = 9; top < std::numeric_limits<T>::digits; ++top) {
    for (const int mantissa : {0, 1, 126, 127}) {
      const T tie = static_cast<T>(257 + (2 * mantissa)) << (top - 8);
      const int below = ((127 + top) << 7) + mantissa;
      for (const int step : {-1, 0, 1}) {
        values.push_back(tie + step);
        expected.push_back(below + (step == 0 ? mantissa % 2 : std::max(step, 0)));
        if constexpr (std::is_signed_v<T>) {
          values.push_back(-values.back());
          expected.push_back(expected.back() | 0x8000);
        }
      }
    }
  }
  expect_on_every_target<from, bfloat16>(values, expected);
}

TEST(WideIntegers, RoundOnceToBfloat16) {
  expect_one_rounding_to_bfloat16<int32>();
  expect_one_rounding_to_bfloat16<uint32>();
  expect_one_rounding_to_bfloat16<int64>();
  expect_one_rounding_to_bfloat16<uint64>();
}

TEST(WideIntegers, OneLargeFloatAmongSmallOnesIsNotCutShort) {
  std::vector<double> values;
  for (const double odd :
       {-0.9, -1.0, 0x1p31 - 1, 0x1p31, -0x1p31, -0x1p40, 0x1p70, std::nan("")}) {
    for (int i = 0; i < 200; ++i) values.push_back(i == 77 ? odd : i / 3.0);
  }
  expect_as_one_by_one<float64, int64>(values);
  expect_as_one_by_one<float64, uint64>(values);
  expect_as_one_by_one<float64, int32>(values);
  expect_as_one_by_one<float32, int32>({values.begin(), values.end()});
  expect_as_one_by_one<float32, int64>({values.begin(), values.end()});
  expect_as_one_by_one<float32, uint64>({values.begin(), values.end()});
}

TEST(WideIntegers, OneLargeIntegerAmongSmallOnesIsNotCutShort) {
  constexpr std::int64_t limit = std::int64_t{1} << 31U;
  for (const std::int64_t least : {0, -100}) {
    std::vector<std::int64_t> values;
    for (const std::int64_t odd : {limit - 1, limit, -limit, -limit - 1, 2 * limit, INT64_MIN}) {
      for (int i = 0; i < 200; ++i) values.push_back(i == 77 ? odd : least + i);
    }
    expect_as_one_by_one<int64, float32>(values);
    expect_as_one_by_one<uint64, float32>({values.begin(), values.end()});
    expect_as_one_by_one<int64, bfloat16>(values);
    expect_as_one_by_one<int64, int32>(values);
    expect_as_one_by_one<int64, int16>(values);
    expect_as_one_by_one<int64, uint8>(values);
  }
}

}  // namespace
}  // namespace restride
