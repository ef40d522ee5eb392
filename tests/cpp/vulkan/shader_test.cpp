// What the back end adds to GLSL: arguments, shared memory, rounding and loops.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "lang/arguments.hpp"
#include "runtime/backend.hpp"
#include "support/refusal.hpp"
#include "vulkan/fixture.hpp"

namespace restride::testing {
namespace {

using lang::Builder;
using lang::Value;
using Words = std::vector<std::uint32_t>;
using enum DType;

using Shaders = OnDevice;
RESTRIDE_TEST_ON(Shaders, vulkan_configurations());

TEST_P(Shaders, ArgumentsOfEverySize) {
  Backend& backend = backend_of(device());
  for (const int count : {30, 31, 62, 63, lang::Arguments::max_words - 2}) {
    Builder k("arguments", backend.capabilities(), 1);
    const Value out = k.argument(uint64);
    Value hash = k.constant(uint32, 0);
    for (int i = 0; i < count; ++i) hash = (hash * 31) + k.argument(uint32);
    k.store(out, hash);
    const auto kernel = backend.compile(k.finish());

    // Enough launches to fill a batch's share of the argument buffer.
    Words expected(100);
    const Buffer results(expected.size() * 4, device());
    for (std::size_t launch = 0; launch < expected.size(); ++launch) {
      lang::Arguments arguments;
      arguments.push(results.data() + (launch * 4));
      for (int i = 0; i < count; ++i) {
        const auto number = static_cast<std::uint32_t>(launch * i) + 1;
        arguments.push(uint32, number);
        expected[launch] = (expected[launch] * 31) + number;
      }
      kernel->launch({.arguments = arguments.words()}, {});
    }
    Words found(expected.size());
    download(std::as_writable_bytes(std::span(found)), results.data(), device());
    EXPECT_EQ(found, expected) << count << " words";
  }
}

TEST_P(Shaders, ABarrierPublishesStoresToGlobalMemory) {
  constexpr int threads = 64;
  Backend& backend = backend_of(device());
  Builder k("rotate", backend.capabilities(), threads);
  const Value words = k.argument(uint64);
  const auto word = [&](const Value& i) { return words + cast(i % threads * 4, uint64); };
  k.store(word(thread_of(k)), thread_of(k));
  k.for_range(k.constant(uint32, 0), 3, 1, [&](const Value& /*turn*/) {
    k.barrier();
    const Value theirs = k.load(word(thread_of(k) + 11), uint32);
    k.barrier();
    k.store(word(thread_of(k)), theirs);
  });
  Words found(threads);
  const Buffer buffer(found.size() * 4, device());
  lang::Arguments arguments;
  arguments.push(buffer.data());
  backend.compile(k.finish())->launch({.arguments = arguments.words()}, {});
  download(std::as_writable_bytes(std::span(found)), buffer.data(), device());
  for (int i = 0; i < threads; ++i) EXPECT_EQ(found[i], (i + 33) % threads);
}

TEST_P(Shaders, SharedMemoryTakesEveryWidthUpToItsLastByte) {
  constexpr int threads = 32;
  const int most = capabilities(device()).max_shared_bytes;
  const bool has_wide =
      atomic_support(capabilities(device()), AtomicOp::add, uint64) == Support::native;
  std::vector<std::uint8_t> source(16UL * threads);
  std::iota(source.begin(), source.end(), 1);
  for (const int stored : {1, 2, 4, 8, 16}) {
    // A 64-bit atomic changes the words that shared memory is made of.
    for (const bool wide : {false, has_wide}) {
      Rig rig(device());
      rig.add(source);
      rig.add(std::vector<std::uint8_t>(source.size()));
      rig.run({threads, {1, 1, 1}, most}, [&](Builder& k, auto arrays) {
        const auto copy = [&](const Value& to, const Value& from, int bytes) {
          k.for_range(thread_of(k) * bytes, source.size(), threads * bytes, [&](const Value& i) {
            k.store(to + cast(i, to.dtype()), k.load(from + cast(i, from.dtype()), uint8, bytes));
          });
        };
        const Value shared = k.constant(uint32, most - std::ssize(source));
        copy(shared, arrays[0], stored);
        if (wide) k.atomic_reduce(AtomicOp::add, shared - 8, k.constant(uint64, 1));
        k.barrier();
        copy(arrays[1], shared, 16 / stored);
      });
      EXPECT_EQ(rig.read<std::uint8_t>(1), source) << stored << " bytes";
    }
  }
}

/// Mostly pairs whose sum or product is near the subnormals, or cancels.
template <class Real>
std::vector<Real> hard_triples(std::size_t count, int least_exponent) {
  std::mt19937_64 random(test_seed());
  const auto number = [&](int lowest, int choices) {
    const auto bits = static_cast<std::int64_t>(random()) >> (random() % 2 == 0 ? 0 : 60);
    const auto digits = static_cast<Real>(bits);
    return bits == 0 ? digits
                     : std::ldexp(digits, lowest + static_cast<int>(random() % choices) -
                                              std::ilogb(digits));
  };
  std::vector<Real> numbers;
  while (numbers.size() < 3 * count) {
    const Real a = number(least_exponent, 60);
    const Real b = random() % 2 == 0 ? number(-30, 60) : number(least_exponent, 60);
    numbers.insert(numbers.end(),
                   {a, b, random() % 2 == 0 ? -(a * b) : number(least_exponent, 90)});
  }
  return numbers;
}

template <class Real, class Bits>
void expect_rounds_as_the_host(Device device, DType dtype, int least_exponent) {
  constexpr std::uint32_t groups = 256;
  constexpr int results = 5;
  const std::vector<Real> numbers = hard_triples<Real>(groups * 64, least_exponent);
  Rig rig(device);
  rig.add(numbers);
  rig.add(std::vector<Real>(std::size_t{groups} * 64 * results));
  rig.run({64, {groups, 1, 1}}, [&](Builder& k, auto arrays) {
    const Value x = k.load(at(arrays[0], global_thread_of(k), 3 * sizeof(Real)), dtype, 3);
    const auto [a, b, c] = std::tuple(x.lane(0), x.lane(1), x.lane(2));
    k.store(at(arrays[1], global_thread_of(k), results * sizeof(Real)),
            concat(std::array{a + b, a * b, fma(a, b, c), a / b, sqrt(abs(a))}));
  });
  const std::vector<Real> found = rig.read<Real>(1);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Real* const x = &numbers[i / results * 3];
    const Real expected = std::array{x[0] + x[1], x[0] * x[1], std::fma(x[0], x[1], x[2]),
                                     x[0] / x[1], std::sqrt(std::abs(x[0]))}[i % results];
    if (std::isnan(expected) && std::isnan(found[i])) continue;
    ASSERT_EQ(std::bit_cast<Bits>(found[i]), std::bit_cast<Bits>(expected))
        << "result " << i % results << " of " << std::hexfloat << x[0] << ", " << x[1] << ", "
        << x[2];
  }
}

TEST_P(Shaders, ArithmeticRoundsAsOnTheHostDownToSubnormals) {
  if (!capabilities(device()).has_float64) GTEST_SKIP() << "this is promised only with float64";
  expect_rounds_as_the_host<float, std::uint32_t>(device(), float32, -149);
  expect_rounds_as_the_host<double, std::uint64_t>(device(), float64, -40);
}

TEST_P(Shaders, ALongLoopRunsToItsEndOrIsReported) {
  constexpr std::uint32_t turns = 100000;
  Rig rig(device());
  rig.add(Words{turns, 0});
  const auto run = [&] {
    rig.run({.threads = 1}, [](Builder& k, auto arrays) {
      k.for_range(thread_of(k), k.load(arrays[0], uint32), 1,
                  [&](const Value& i) { k.store(arrays[0] + 4, i + 1); });
    });
  };
  const bool reported = refuses(ErrorKind::device, "ended a kernel's loops early", run);
  EXPECT_EQ(reported, rig.read<std::uint32_t>(0)[1] != turns);
}

}  // namespace
}  // namespace restride::testing
