// Control flow, memory and subgroups, on every device.
#include <gmock/gmock.h>

#include <bit>
#include <numeric>

#include "lang/rig.hpp"
#include "restride/runtime.hpp"
#include "support/devices.hpp"

namespace restride::testing {
namespace {

using lang::Builder;
using lang::Value;
using lang::Variable;
using Words = std::vector<std::uint32_t>;
using enum DType;

class Kernels : public OnDevice {
 protected:
  static constexpr std::uint32_t threads = 96;

  /// Each thread stores what `traced` gives it.
  static void expect_each(const std::function<Value(Builder&, const Value&)>& traced,
                          const std::function<std::uint32_t(std::uint32_t)>& expected) {
    Rig rig(device());
    rig.add(Words(threads));
    rig.run({.threads = threads, .shared_bytes = 4 * threads}, [&](Builder& k, auto arrays) {
      k.store(at(arrays[0], thread_of(k)), traced(k, thread_of(k)));
    });
    const Words results = rig.read<std::uint32_t>(0);
    for (std::uint32_t t = 0; t < threads; ++t)
      ASSERT_EQ(results[t], expected(t)) << "thread " << t;
  }

  static std::uint32_t subgroup() {
    return static_cast<std::uint32_t>(capabilities(device()).subgroup_threads);
  }
};
RESTRIDE_TEST_ON(Kernels, plain_configurations());

TEST_P(Kernels, NestedBranches) {
  expect_each(
      [](Builder& k, const Value& t) {
        const Variable result(t);
        k.when(
            t % 2 == 0,
            [&] { k.when(t > 1000, [&] { result.set(t * 0); }, [&] { result.set(t + 100); }); },
            [&] { k.when(t < 9, [&] { result.set(result.get() * 3); }); });
        return result.get();
      },
      [](std::uint32_t t) { return t % 2 == 0 ? t + 100 : t * (t < 9 ? 3 : 1); });
}

TEST_P(Kernels, LoopsThatThreadsLeaveAtDifferentTimes) {
  expect_each(
      [](Builder& k, const Value& t) {
        const Value zero = t * 0;
        const Value weight = t * 7;
        const Variable sum(zero);
        k.for_range(zero, t % 5, 1, [&](const Value& i) {
          k.for_range(i, 50, 3, [&](const Value& j) {
            k.when(j > 4, [&] { k.break_if((j + t) % 4 == 0); });
            sum.set(sum.get() + (j ^ weight));
          });
        });
        return sum.get();
      },
      [](std::uint32_t t) {
        std::uint32_t sum = 0;
        for (std::uint32_t i = 0; i < t % 5; ++i) {
          for (std::uint32_t j = i; j <= 4 || (j + t) % 4 != 0; j += 3) sum += j ^ (t * 7);
        }
        return sum;
      });
}

TEST_P(Kernels, AReadKeepsItsValueAfterAnAssignment) {
  expect_each(
      [](Builder& /*k*/, const Value& t) {
        const Variable variable(t);
        const Value before = variable.get();
        variable.set(t + 5);
        return before * variable.get();
      },
      [](std::uint32_t t) { return t * (t + 5); });
}

TEST_P(Kernels, SharedMemoryCrossesABarrier) {
  expect_each(
      [](Builder& k, const Value& t) {
        k.store(t * 4, t * t);
        k.barrier();
        return k.load_if(t > 0, (t - 1) * 4, uint32);
      },
      [](std::uint32_t t) { return t > 0 ? (t - 1) * (t - 1) : 0; });
}

TEST_P(Kernels, DividingByZeroInAnUnusedLaneIsHarmless) {
  expect_each(
      [](Builder& /*k*/, const Value& t) { return select(t == 0, 0, (1000 / t) + (1000 % t)); },
      [](std::uint32_t t) { return t == 0 ? 0 : (1000 / t) + (1000 % t); });
}

TEST_P(Kernels, CountsBits) {
  expect_each(
      [](Builder& /*k*/, const Value& t) {
        const Value wide = cast(t, uint64) << 30;
        return popcount(~wide) + (leading_zeros(wide) << 8) + (leading_zeros(t) << 16) +
               (multiply_high(t, 0xf0000000U) << 24);
      },
      [](std::uint32_t t) {
        const std::uint64_t wide = std::uint64_t{t} << 30U;
        return std::popcount(~wide) + (std::countl_zero(wide) << 8) + (std::countl_zero(t) << 16) +
               ((t * 15 / 16) << 24U);
      });
}

TEST_P(Kernels, Ballot) {
  expect_each([](Builder& k,
                 const Value& t) { return popcount(k.ballot(t % 3 == 0) >> k.subgroup_lane()); },
              [](std::uint32_t t) {
                std::uint32_t votes = 0;
                for (auto u = t; u / subgroup() == t / subgroup(); ++u) votes += u % 3 == 0 ? 1 : 0;
                return votes;
              });
}

TEST_P(Kernels, ShufflesEveryWidth) {
  for (const DType dtype : {boolean, int8, bfloat16, float32, int64, complex128}) {
    if (dtype == complex128 && !capabilities(device()).has_float64) continue;
    expect_each(
        [&](Builder& k, const Value& t) {
          const auto lanes_of = [&](const Value& u) {
            return cast(concat(std::array{u % 2, u % 3, u}), dtype);
          };
          const Value source = t - k.subgroup_lane() + ((t + 5) % subgroup());
          const Value right = k.shuffle(lanes_of(t), t + 5) == lanes_of(source);
          return cast(right.lane(0) & right.lane(1) & right.lane(2), uint32);
        },
        [](std::uint32_t /*t*/) { return 1; });
  }
}

TEST_P(Kernels, EveryGroupOfAGridRunsOnce) {
  Rig rig(device());
  rig.add(Words(700UL * 3 * 2));
  rig.run({.threads = 1, .groups = {700, 3, 2}}, [](Builder& k, auto arrays) {
    using enum lang::Position;
    const Value group =
        k.position(group_x) + (700 * (k.position(group_y) + (3 * k.position(group_z))));
    k.store(at(arrays[0], group), k.load(at(arrays[0], group), uint32) + group);
  });
  Words expected(700UL * 3 * 2);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(rig.read<std::uint32_t>(0), expected);
}

TEST_P(Kernels, AccessesOfEveryLengthAndAlignment) {
  std::vector<std::uint8_t> source(64);
  std::iota(source.begin(), source.end(), 1);
  for (const int alignment : {1, 2, 4, 8, 16}) {
    for (const int lanes : {1, 3, 8, 23}) {
      Rig rig(device());
      rig.add(source, false);
      rig.add(std::vector<std::uint8_t>(64));
      rig.run({.threads = 1}, [&](Builder& k, auto arrays) {
        k.store(arrays[1] + 16, k.load(arrays[0] + alignment, uint8, lanes, alignment).reversed(),
                16);
      });
      std::vector<std::uint8_t> expected(64);
      std::reverse_copy(&source[alignment], &source[alignment + lanes], &expected[16]);
      EXPECT_EQ(rig.read<std::uint8_t>(1), expected) << lanes << " lanes aligned to " << alignment;
    }
  }
}

TEST_P(Kernels, StagesAndPrefetches) {
  Rig rig(device());
  rig.add(Words{1, 2, 3, 4, 5, 6, 7, 8}, false);
  rig.add(Words(6));
  rig.run({.threads = 6, .shared_bytes = 32}, [](Builder& k, auto arrays) {
    const Value t = thread_of(k);
    k.when(t < 2, [&] { k.stage(t * 16, at(arrays[0], t, 16)); });
    k.prefetch(at(arrays[1], t));
    k.barrier();
    k.store(at(arrays[1], t), k.load((5 - t) * 4, uint32));
  });
  EXPECT_EQ(rig.read<std::uint32_t>(1), (Words{6, 5, 4, 3, 2, 1}));
}

}  // namespace
}  // namespace restride::testing
