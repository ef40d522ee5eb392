#include "backends/cpu/movers/copier.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <random>

#include "backends/cpu/simd.hpp"
#include "core/text.hpp"
#include "cpu/fenced.hpp"

namespace restride::cpu {
namespace {

constexpr std::array widths{1, 2, 4, 8, 16};

std::string describe(const Box& box) {
  std::string text = formatted("{}-byte elements", box.width);
  for (const CopyAxis& axis : box.axes) {
    text += formatted(", {} by ({}, {})", axis.extent, axis.step.dst, axis.step.src);
  }
  return text;
}

/// Steps count elements.
Box box_of(int width, CopyAxes axes) {
  for (CopyAxis& axis : axes) axis.step = {axis.step.dst * width, axis.step.src * width};
  return {width, axes};
}

class OnTarget : public ::testing::TestWithParam<std::string> {
 protected:
  OnTarget() : target_(GetParam()) {
    std::ranges::generate(source_, [&] { return static_cast<std::byte>(random_()); });
  }

  /// Copies with the source against either fence, and compares the whole destination with a naive
  /// loop's.
  ::testing::AssertionResult copies(const Box& box, std::int64_t misalignment = 0) {
    const Copier copier(box);
    const std::vector<Offsets> positions = positions_of(box.axes);
    const auto [lowest, highest] = std::ranges::minmax(positions, {}, &Offsets::src);
    for (const bool large : {false, true}) {
      const std::byte* const src =
          large ? source_.begin() - lowest.src : source_.end() - highest.src - box.width;
      std::vector<std::byte> expected(positions.back().dst + (4 * line_bytes), std::byte{0xA5});
      std::vector<std::byte> actual = expected;
      const std::int64_t start =
          line_bytes + floor_mod(misalignment - address_of(actual.data()), line_bytes);
      for (const Offsets& at : positions) {
        std::memcpy(&expected[start + at.dst], src + at.src, box.width);
      }
      const std::array stretches{Stretch{0, 1000, 0}};
      Lookahead ahead = large ? Lookahead(stretches, &src, 1000, 4 * copier.bytes()) : Lookahead();
      copier(&actual[start], src, ahead, large);
      fence_streams();
      if (actual != expected) {
        return ::testing::AssertionFailure() << name_of(copier.plan().method) << " of "
                                             << describe(box) << " at " << misalignment;
      }
    }
    return ::testing::AssertionSuccess();
  }

  int draw(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  /// Up to six axes in any order, with steps, gaps, reversals and broadcasts.
  Box random_box() {
    const int rank = draw(1, 6);
    const int longest = std::array{200, 70, 18, 8, 5, 4}.at(rank - 1);
    CopyAxes axes(rank);
    std::int64_t dst = draw(0, 9) == 0 ? 2 : 1;
    for (CopyAxis& axis : axes) {
      axis = {draw(1, longest), {.dst = dst}};
      dst = (dst * axis.extent) + (draw(0, 5) == 0 ? draw(1, 3) : 0);
    }
    std::ranges::shuffle(axes, random_);
    std::int64_t src = draw(0, 4) == 0 ? draw(2, 4) : 1;
    for (CopyAxis& axis : axes) {
      if (draw(0, 7) == 0) continue;
      axis.step.src = draw(0, 4) == 0 ? -src : src;
      src = (src * axis.extent) + (draw(0, 5) == 0 ? draw(1, 5) : 0);
    }
    return box_of(widths.at(draw(0, 4)), axes);
  }

 private:
  ScopedSimdTarget target_;
  std::mt19937 random_{1};
  testing::Fenced source_{2 << 20};
};

TEST_P(OnTarget, RunsOfEveryLengthAndAlignment) {
  for (std::int64_t length = 1; length < 1300; length += length < 200 ? 1 : 61) {
    for (int misalignment = 0; misalignment < line_bytes; misalignment += 3) {
      const Box box{1, {{length, {1, 1}}, {3, {length + 1, length + 7}}}};
      ASSERT_TRUE(copies(box, misalignment));
    }
  }
}

TEST_P(OnTarget, FillsOfEveryLengthAndAlignment) {
  for (const int width : widths) {
    for (std::int64_t length = 1; length * width < 1300; length += 1 + (length / 40)) {
      // A pair of elements that is moved as one is aligned to only half its width.
      for (int at = 0; at < line_bytes; at += std::max(3, width / 2) - (width == 1 ? 0 : 1)) {
        ASSERT_TRUE(copies(box_of(width, {{length, {1, 0}}, {2, {length + 1, 1}}}), at));
      }
    }
  }
}

TEST_P(OnTarget, LongFillsKeepAPatternOfUnequalBytes) {
  constexpr std::int64_t length = 20001;
  const Copier copier(box_of(4, {{length, {1, 0}}}));
  for (const std::uint32_t value : {0x07070707U, 0x08070707U, 0x07070708U}) {
    std::vector<std::uint32_t> cells(length + 2);
    Lookahead idle;
    copier(reinterpret_cast<std::byte*>(&cells[1]), reinterpret_cast<const std::byte*>(&value),
           idle);
    EXPECT_EQ(std::ranges::count(cells, value), length);
    EXPECT_EQ(cells.front() | cells.back(), 0);
  }
}

TEST_P(OnTarget, TransposesWithEveryEdge) {
  for (const int width : widths) {
    const int most = 4 + (70 / width);
    for (std::int64_t rows = 1; rows <= most; ++rows) {
      for (std::int64_t columns = 1; columns <= most; columns += 1 + (columns / 20)) {
        ASSERT_TRUE(copies(box_of(width, {{rows, {1, columns}}, {columns, {rows, 1}}}), width));
      }
    }
  }
}

TEST_P(OnTarget, TransposesOfRowsThatShareACacheSet) {
  for (const int width : {1, 2}) {
    for (const std::int64_t columns : {64, 65, 100, 128}) {
      const Box box = box_of(width, {{45, {1, 4096}}, {columns, {45, 1}}});
      EXPECT_TRUE(plan_copy(box).matrix.crowded);
      EXPECT_TRUE(copies(box));
    }
  }
}

TEST_P(OnTarget, ChannelsInterleavedSplitAndReversed) {
  for (const int width : widths) {
    for (std::int64_t channels = 2; channels <= 9; ++channels) {
      for (std::int64_t pixels = 150; pixels < 167; ++pixels) {
        ASSERT_TRUE(copies(box_of(width, {{channels, {1, pixels}}, {pixels, {channels, 1}}})));
        ASSERT_TRUE(copies(box_of(width, {{pixels, {1, channels}}, {channels, {pixels, 1}}})));
        ASSERT_TRUE(copies(box_of(width, {{channels, {1, -1}}, {pixels, {channels, channels}}})));
        ASSERT_TRUE(copies(box_of(width, {{channels, {1, 1}}, {pixels, {channels, 0}}})));
      }
    }
  }
}

TEST_P(OnTarget, RandomBoxesByEveryMethod) {
  std::map<CopyMethod, int> uses;
  for (int i = 0; i < 6000; ++i) {
    const Box box = random_box();
    ++uses[plan_copy(box).method];
    ASSERT_TRUE(copies(box, draw(0, 63)));
  }
  EXPECT_EQ(uses.size(), 4);
  for (const auto& [method, count] : uses) EXPECT_GT(count, 50) << name_of(method);
}

INSTANTIATE_TEST_SUITE_P(Copier, OnTarget, ::testing::ValuesIn(simd_targets()),
                         [](const auto& test) { return test.param; });

CopyMethod method_for(int width, const CopyAxes& axes) {
  return plan_copy(box_of(width, axes)).method;
}

TEST(CopyPlan, EachKindOfLayoutHasItsMethod) {
  EXPECT_EQ(method_for(2, {{100, {1, 1}}, {50, {100, 107}}}), CopyMethod::runs);
  EXPECT_EQ(method_for(4, {{100, {1, 0}}, {50, {100, 1}}}), CopyMethod::fill);
  EXPECT_EQ(method_for(1, {{100, {1, 50}}, {50, {100, 1}}}), CopyMethod::transpose);
  EXPECT_EQ(method_for(1, {{100, {1, 500}}, {50, {100, -2}}}), CopyMethod::transpose);
  EXPECT_EQ(method_for(1, {{3, {1, 999}}, {999, {3, 1}}}), CopyMethod::shuffle);
  EXPECT_EQ(method_for(4, {{999, {1, -1}}}), CopyMethod::shuffle);
  EXPECT_EQ(method_for(4, {{3, {1, 3}}, {3, {3, 1}}, {99, {9, 9}}}), CopyMethod::shuffle);
  EXPECT_EQ(method_for(4, {{999, {1, 65}}}), CopyMethod::runs);
}

TEST(CopyPlan, ShortRunsBecomeWideElements) {
  const CopyPlan plan = plan_copy(box_of(1, {{4, {1, 1}}, {64, {4, 256}}, {64, {256, 4}}}));
  EXPECT_EQ(plan.method, CopyMethod::transpose);
  EXPECT_EQ(plan.width, 4);
}

}  // namespace
}  // namespace restride::cpu
