// What every back end must do with a user's kernel.
#include <cmath>
#include <limits>
#include <thread>

#include "kernel/fixture.hpp"

namespace restride::testing {
namespace {

using enum DType;
using ::testing::Each;
using ::testing::HasSubstr;

using Conformance = KernelTest;
RESTRIDE_TEST_ON(Conformance, plain_configurations());

void copy_flat(Builder& k, const Out& out, const In& in) {
  const Value i = k.global_id();
  k.when(i < out.size(), [&] { out.store(i, cast(in[i], out.dtype())); });
}

TEST_P(Conformance, FourLanesCompareInSixWays) {
  const Kernel compare{"compare", [](Builder&, const Out& out, const In& lhs, const In& rhs) {
                         const Value a = lhs[0];
                         const Value b = rhs[0];
                         int way = 0;
                         for (const Value& result : {a > b, a < b, a >= b, a <= b, a == b, a != b})
                           out.store(way++, result);
                       }};
  const Array out = zeros({6, 4}, uint32);
  compare.launch(groups({1}, {1}), lanes(out, 4), lanes(array({0, 1, 0xffffffff, 42}, uint32), 4),
                 lanes(array({0, 2, 0, 10}, uint32), 4));
  EXPECT_EQ(values_of(out),
            (Ints{0, 0, 1, 1, 0, 1, 0, 0, 1, 0, 1, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 1, 1, 1}));
}

TEST_P(Conformance, AnAtomicByTheFirstThread) {
  const Kernel update{"update", [](Builder& k, const Out& cells, AtomicOp op) {
                        k.when(k.global_id() == 0, [&] { cells.atomic(op, 0, 5); });
                      }};
  for (const DTypeInfo& info : dtypes) {
    if (!is_integer(info.dtype) && (!is_float(info.dtype) || info.bytes == 1)) continue;
    for (const auto& [op, result] :
         {std::pair{AtomicOp::add, 17}, {AtomicOp::min, 5}, {AtomicOp::max, 12}}) {
      const Array cells = array({12, 1}, info.dtype);
      if (atomic_support(capabilities(device()), op, info.dtype) == Support::unsupported) {
        EXPECT_TRUE(
            refuses(ErrorKind::dtype, "has no atomic", [&] { update.launch(over(1), cells, op); }));
        continue;
      }
      update.launch(over(1), cells, op);
      EXPECT_EQ(values_of(cells), (Ints{result, 1})) << name_of(op) << " on " << info.name;
    }
  }
}

TEST_P(Conformance, AtomicsThatGiveTheOldValue) {
  const Kernel kernel{"fetch", [](Builder&, const Out& old, const Out& cell) {
                        old.store(0, cell.fetch_atomic(AtomicOp::exchange, 0, 7));
                        old.store(1, cell.compare_exchange(0, 6, 1));
                        old.store(2, cell.compare_exchange(0, 7, 2));
                        old.store(3, cell.update(0, [](const Value& v) { return v * 21; }));
                        old.store(4, cell.atomic_load(0));
                      }};
  const Array old = zeros({5}, int16);
  kernel.launch(groups({1}, {1}), old, array({3}, int16));
  EXPECT_EQ(values_of(old), (Ints{3, 7, 7, 2, 42}));
}

TEST_P(Conformance, AnyLayoutDtypeAndLanes) {
  const Kernel kernel{"copy", copy_flat};
  for (const DType dtype : {uint8, bfloat16, int64}) {
    const Array source = counting({3, 8, 10}, dtype);
    for (const Array& in :
         {source.slice(2, {0, 8}), source.slice(2, {1, 9}), source.transpose({2, 0, 1}),
          source.select(2, 3).slice(1, {.step = -1}), counting({2, 8}, dtype)}) {
      for (const int count : {1, 4}) {
        const Array out = zeros(in.shape(), int32).slice(-1, {.step = count == 1 ? 1 : -1});
        kernel.launch(over(in.view().size() / count), lanes(out, count), lanes(in, count));
        ASSERT_EQ(values_of(out), values_of(in)) << name_of(dtype) << " in " << count << " lanes";
      }
    }
  }
}

TEST_P(Conformance, ALoadKeepsItsValueAfterAStore) {
  const Kernel swap{"swap", [](Builder& k, const Out& a, const Out& b) {
                      const Value i = k.global_id();
                      const Value first = a[i];
                      a.store(i, b[i]);
                      k.for_range(0, 2, 1, [&](const Value& /*round*/) { b.store(i, first); });
                      const Value second = b[i];
                      k.for_range(0, 2, 1, [&](const Value& /*round*/) { b.store(i, second + 1); });
                    }};
  const Array a = counting({128});
  const Array b = zeros({128});
  swap.launch({.grid = groups({1}, {128}), .checks = Checks::none}, a, b);
  EXPECT_THAT(values_of(a), Each(0));
  EXPECT_EQ(values_of(b), values_of(counting({129}).slice(0, {1})));
}

TEST_P(Conformance, EmptyArraysAndRankZero) {
  const Kernel kernel{"copy", copy_flat};
  kernel.launch(over(0), zeros({0, 3}), zeros({0, 3}));
  const Array one = zeros({});
  kernel.launch(over(1), one, counting({5}).select(0, 4));
  EXPECT_EQ(values_of(one), Ints{4});
}

TEST_P(Conformance, ScalarsCompileNothingAndConstantsSpecialise) {
  int traces = 0;
  const Kernel kernel{
      "affine", [&](Builder& k, const Out& out, const Value& scale, const Value& flag, int offset) {
        ++traces;
        const Value i = k.global_id();
        k.when(i < out.size(),
               [&] { out.store(i, select(flag, (i * cast(scale, int64)) + offset, -1)); });
      }};
  const Array out = zeros({3});
  kernel.launch(over(3), out, 2, true, 10);
  kernel.launch(over(2), out.slice(0, {0, 2}), 5, true, 10);
  EXPECT_EQ(values_of(out), (Ints{10, 15, 14}));
  EXPECT_EQ(traces, 1);
  kernel.launch(over(3), out, {3, float16}, true, 0);
  kernel.launch(over(1), out.slice(0, {0, 1}), {3, float16}, false, 0);
  EXPECT_EQ(values_of(out), (Ints{-1, 3, 6}));
  EXPECT_EQ(traces, 2);
}

TEST_P(Conformance, PositionsInThreeDimensions) {
  const Kernel kernel{
      "positions", [](Builder& k, const Out& flat, const Out& box) {
        using enum Axis;
        flat.store(k.global_id(),
                   (k.group_id() * k.group_size()) + k.thread_id() + k.global_size());
        box.store({k.global_id(z), k.global_id(y), k.global_id(x)},
                  k.global_id(x) +
                      (k.global_size(x) * (k.global_id(y) + (k.global_size(y) * k.global_id(z)))));
      }};
  const Array flat = zeros({6L * 8 * 15});
  const Array box = zeros({6, 8, 15});
  kernel.launch(groups({5, 2, 3}, {3, 4, 2}), flat, box);
  EXPECT_EQ(values_of(box), iota(720));
  EXPECT_EQ(values_of(flat), values_of(counting({1440}).slice(0, {720})));
}

TEST_P(Conformance, AnyAxisMayPassTheDevicesLimit) {
  const Kernel kernel{
      "tall", [](Builder& k, const Out& out) { out.store(k.group_id(Axis::y), k.group_id()); }};
  const Array out = zeros({70000});
  kernel.launch(groups({1, 70000}, {1}), out);
  EXPECT_EQ(values_of(out), iota(70000));
}

TEST_P(Conformance, LoopsWithBreaksAndLocals) {
  const Kernel collatz{
      "collatz", [](Builder& k, const Out& steps, const In& start) {
        const Variable n(start[k.global_id()]);
        const Variable count(k.constant(int64, 0));
        k.loop([&] {
          const Value now = n.get();
          k.break_if(now == 1);
          k.when(now % 2 == 0, [&] { n.set(now / 2); }, [&] { n.set((3 * now) + 1); });
          count.set(count.get() + 1);
        });
        steps.store(k.global_id(), count.get());
      }};
  const Array steps = zeros({4});
  collatz.launch(groups({1}, {4}), steps, array({1, 6, 27, 7}, int32));
  EXPECT_EQ(values_of(steps), (Ints{0, 8, 111, 16}));
}

TEST_P(Conformance, SubgroupsAndGroupsCombine) {
  const Kernel kernel{
      "combine", [](Builder& k, const Out& out) {
        const Value t = k.thread_id();
        int row = 0;
        for (const Value& result :
             {k.subgroup_shuffle(t, k.subgroup_rank() + 1), k.subgroup_reduce(Reduce::max, t),
              k.subgroup_scan(Reduce::sum, t), cast(popcount(k.subgroup_ballot(t % 4 == 0)), int64),
              k.group_reduce(Reduce::mean, t)}) {
          out.store({row++, t}, result);
        }
        k.for_range(0, 2, 1, [&](const Value& i) {
          out.store({row, t}, k.group_reduce(Reduce::sum, t * i));
        });
      }};
  const Array out = zeros({6, 128});
  kernel.launch(groups({1}, {128}), out);
  const Ints found = values_of(out);
  const std::int64_t size = capabilities(device()).subgroup_threads;
  for (std::int64_t t = 0; t < 128; ++t) {
    const std::int64_t first = t / size * size;
    const Ints expected{first + ((t + 1) % size),
                        first + size - 1,
                        (first + t) * (t - first + 1) / 2,
                        size / 4,
                        63,
                        8128};
    for (int row = 0; row < 6; ++row)
      ASSERT_EQ(found[(row * 128) + t], expected[row]) << row << ", thread " << t;
  }
}

TEST_P(Conformance, ElementaryFunctionsAreWithinFourUnitsInTheLastPlace) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> x{0,      -0.0F,  1,       infinity, -infinity, NAN,
                       88.72F, 88.73F, -103.9F, -104.1F,  1e-45F};
  const std::uint64_t stride = (1ULL << 32U) / case_count(1 << 18) | 1U;
  for (std::uint64_t bits = 0; bits < 1ULL << 32U; bits += stride)
    x.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  const Kernel kernel{
      "functions", [](Builder& k, const Out& out, const In& in) {
        const Value i = k.global_id();
        k.when(i < in.size(), [&] {
          out.store(i, concat(std::array{exp(in[i]), log(in[i]), tanh(in[i]), sqrt(in[i])}));
        });
      }};
  const Array out({std::ssize(x), 4}, float32, device());
  kernel.launch(over(std::ssize(x)), lanes(out, 4), array(x));
  const std::vector<float> found = values_of<float>(out);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double a = x[i / 4];
    const double exact = std::array{std::exp(a), std::log(a), std::tanh(a), std::sqrt(a)}[i % 4];
    const auto nearest = static_cast<float>(exact);
    const double unit = std::max(std::ldexp(0x1p-23, std::ilogb(nearest)), 0x1p-149);
    const bool is_right = std::isfinite(nearest)
                              ? std::abs(found[i] - exact) <= (i % 4 == 3 ? 0.5 : 4) * unit
                              : found[i] == nearest || (std::isnan(exact) && std::isnan(found[i]));
    ASSERT_TRUE(is_right) << "function " << i % 4 << " of " << a << " is " << found[i] << ", not "
                          << exact;
  }
}

TEST_P(Conformance, OnlyFmaAndFastMathFuse) {
  const auto body = [](Builder&, const Out& out, const Value& a) {
    out.store(0, (a * a) - 1);
    out.store(1, fma(a, a, -1));
    out.store(2, log(exp(a)) / sqrt(a * a));
  };
  const Array out = zeros({3}, float32);
  Kernel{"exact", body}.launch(groups({1}, {1}), out, 1 + 0x1p-12F);
  EXPECT_THAT(values_of<float>(out),
              ::testing::ElementsAre(0x1p-11F, 0x1p-11F + 0x1p-24F, ::testing::FloatEq(1)));
  Kernel{"fast", body, {.fast_math = true}}.launch(groups({1}, {1}), out, 1 + 0x1p-12F);
  EXPECT_THAT(values_of<float>(out),
              ::testing::Pointwise(::testing::FloatNear(1e-5), {0x1p-11F, 0x1p-11F, 1.0F}));
}

TEST_P(Conformance, ANumberThatTheDtypeCannotHoldComparesExactly) {
  const Kernel kernel{
      "limits", [](Builder&, const Out& out, const In& in) {
        int i = 0;
        for (const Value& holds : {in[0]<256, in[0]> - 1, in[0] != 261, in[0] < 5.5})
          out.store(i++, holds);
      }};
  const Array out = zeros({4}, boolean);
  const auto launch = [&] { kernel.launch(groups({1}, {1}), out, array({5}, uint8)); };
  if (!unless_float64_is_lacking(device(), launch)) GTEST_SKIP() << "5.5 is a float64";
  EXPECT_THAT(values_of(out), Each(1));
}

TEST_P(Conformance, AStrayAccessTouchesNothingAndIsReportedOnce) {
  const int line = __LINE__ + 2;
  const Kernel kernel{"stray", [](Builder& k, const Out& out, const In& in, const Value& shift) {
                        out.store({k.thread_id() + shift, 1}, in[k.thread_id()]);
                      }};
  const Array whole = zeros({6, 2});
  const auto run = [&](std::int64_t inputs, int shift) {
    return [=, &kernel] {
      const Array in = counting({inputs + 1}).slice(0, {1});
      kernel.launch(groups({1}, {4}), whole.slice(0, {1, 5}), in, shift);
      synchronize(device());
    };
  };
  EXPECT_TRUE(
      refuses(ErrorKind::index, "stray: index 3 is outside [0, 3) in argument 1, at ", run(3, 0)));
  EXPECT_EQ(values_of(whole.select(1, 1)), (Ints{0, 1, 2, 3, 0, 0}));
  EXPECT_TRUE(
      refuses(ErrorKind::index, "index -1 is outside [0, 4) in axis 0 of argument 0", run(4, -1)));
  EXPECT_TRUE(refuses(ErrorKind::index, "conformance_test.cpp:" + std::to_string(line), run(4, 1)));
  EXPECT_EQ(values_of(whole.select(1, 1)), (Ints{0, 2, 1, 2, 3, 0}));
  EXPECT_NO_THROW(run(4, 0)());
}

TEST_P(Conformance, StrayAtomicsAndSharedAccessesAreReportedOnTheirStream) {
  const Kernel kernel{
      "stray", [](Builder& k, const Out& out, bool in_shared) {
        (in_shared ? k.shared(int32, {2}) : out).atomic(AtomicOp::add, k.constant(uint64, -1), 1);
      }};
  const Array out = zeros({2}, int32);
  const OwnedStream stream(device());
  for (const bool in_shared : {false, true}) {
    const std::string text = std::string("index 18446744073709551615 is outside [0, 2) in ") +
                             (in_shared ? "a shared array" : "argument 0");
    EXPECT_TRUE(refuses(ErrorKind::index, text, [&] {
      kernel.launch({.grid = over(5000), .stream = stream}, out, in_shared);
      EXPECT_NO_THROW(synchronize(device(), Stream{}));
      Event(device(), stream).wait();
    }));
  }
  EXPECT_THAT(values_of(out), Each(0));
}

TEST_P(Conformance, EventsOrderAndTimeStreams) {
  const Kernel kernel{"copy", copy_flat};
  const std::array<OwnedStream, 2> streams{OwnedStream(device()), OwnedStream(device())};
  const Array in = counting({1 << 16});
  const Array between = zeros({1 << 16});
  const Array out = zeros({1 << 16});
  const Event start(device(), streams[0]);
  kernel.launch({.grid = over(1 << 16), .stream = streams[0]}, between, in);
  Event(device(), streams[0]).hold_back(streams[1]);
  kernel.launch({.grid = over(1 << 16), .stream = streams[1], .checks = Checks::none}, out,
                between);
  EXPECT_GT(Event(device(), streams[1]).seconds_since(start), 0);
  EXPECT_EQ(values_of(out), iota(1 << 16));
}

TEST_P(Conformance, ManyThreadsLaunchOneKernel) {
  const Kernel kernel{"copy", copy_flat};
  std::vector<std::thread> threads;
  for (const DType dtype : {int16, int16, int32, float32}) {
    threads.emplace_back([&, dtype] {
      const Array out = zeros({300}, dtype);
      kernel.launch(over(300), out, counting({300}));
      EXPECT_EQ(values_of(out), iota(300));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_P(Conformance, ShowsItsCode) {
  const Array x = zeros({4});
  const KernelText text =
      Kernel{"copy", copy_flat}.text({.grid = over(4), .checks = Checks::none}, x, x);
  EXPECT_THAT(text.ir, HasSubstr("store uint64"));
  EXPECT_THAT(text.ir, ::testing::Not(HasSubstr("atomic")));
  if (device().kind == DeviceKind::cuda) {
    EXPECT_THAT(text.code, HasSubstr("st.global"));
  }
}

}  // namespace
}  // namespace restride::testing
