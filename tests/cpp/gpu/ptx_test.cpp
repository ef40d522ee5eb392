// The printed PTX assembles for each generation of card.
#include "backends/cuda/ptx.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <print>

#include "core/profiles.hpp"
#include "core/text.hpp"
#include "engines/map/gpu/plan.hpp"
#include "gpu/jobs.hpp"

namespace restride::testing {
namespace {

using lang::Value;

class Ptx : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (std::string_view(RESTRIDE_PTXAS).empty()) GTEST_SKIP() << "ptxas is not installed";
  }

  [[nodiscard]] const Capabilities& caps() const { return caps_; }

  static void expect_assembles(const lang::Program& program) {
    const std::string command = formatted("'{}' --warning-as-error -O1 -arch sm_{} -o /dev/null -",
                                          RESTRIDE_PTXAS, GetParam());
    FILE* const ptxas = popen(command.c_str(), "w");  // NOLINT(bugprone-command-processor)
    ASSERT_NE(ptxas, nullptr);
    std::print(ptxas, "{}", cuda::print_ptx(program, GetParam()));
    EXPECT_EQ(pclose(ptxas), 0) << program.name;
  }

 private:
  Capabilities caps_ = profiles::cuda(GetParam());
};

INSTANTIATE_TEST_SUITE_P(Sm, Ptx, ::testing::Values(75, 80, 89, 90, 120),
                         ::testing::PrintToStringParamName());

TEST_P(Ptx, EveryStrategy) {
  for (const map::Job& job :
       {permuted({512, 512}, {1, 0}, DType::uint8), permuted({511, 513}, {1, 0}, DType::float16),
        permuted({9, 64, 64, 3}, {0, 3, 1, 2}, DType::uint8, DType::bfloat16),
        strided({300, 301}, {-400, -1}, 1 << 20, DType::complex128),
        upper({7, 101, 101}, DType::boolean, false), upper({7, 128, 128}, DType::float64, true),
        binary(map::NodeOp::less, {512, 512}, {512, 1}, DType::int64, {512}, DType::float32)}) {
    for (const map::Strategy strategy : {map::Strategy::direct, map::Strategy::tiled}) {
      for (const bool wide : {false, true}) {
        const gpu::KernelSetup setup =
            std::visit([&](const auto& plan) { return set_up(job, plan, caps()); },
                       map::plan_gpu(job, caps(), {strategy, true, wide}));
        expect_assembles(setup.trace(caps()));
      }
    }
  }
}

TEST_P(Ptx, EveryOperationOnEveryDtype) {
  for (const auto& [dtype, name, kind, bytes] : dtypes) {
    lang::Builder k(std::string(name), caps(), 32);
    const Value address = k.argument(DType::uint64);
    const Value a = k.load(address, dtype);
    const Value b = k.load(address + 16, dtype);
    int results = 0;
    const auto keep = [&](const Value& result) { k.store(address + (16 * results++), result); };
    keep(select(a == b, a, b));
    for (const DTypeInfo& other : dtypes) {
      if (!is_complex(dtype) || is_complex(other.dtype)) keep(cast(a, other.dtype));
      if (!is_complex(dtype) && !is_complex(other.dtype)) keep(a <= k.load(address, other.dtype));
    }
    if (is_integer(dtype) || (kind != DTypeKind::boolean && bytes > 1)) {
      for (const Value& result : {a + b, a - b, a * b, a / b, -a, abs(a)}) keep(result);
    }
    if (is_float(dtype) && bytes > 1) keep(round_even(minimum(a, b)));
    if (is_integer(dtype)) {
      for (const Value& result : {a % b, ~a, (a & b) | (a ^ 5), a << 3, a >> 3, maximum(a, b)}) {
        keep(result);
      }
    }
    expect_assembles(k.finish());
  }
}

TEST_P(Ptx, AtomicsSubgroupsHintsAndFastMath) {
  lang::Builder k("atomics", caps(), 64);
  k.allow_fast_math();
  const Value global = k.argument(DType::uint64);
  for (const Value& address : {global, k.position(lang::Position::thread) * 16}) {
    for (const DTypeInfo& info : dtypes) {
      const Value value = k.shuffle(k.load(global, info.dtype), k.subgroup_lane() + 1);
      for (std::size_t i = 0; i < atomic_op_names.size(); ++i) {
        const auto op = static_cast<AtomicOp>(i);
        if (atomic_support(caps(), op, info.dtype) == Support::unsupported) continue;
        if (op == AtomicOp::load) {
          k.store(global, k.atomic_load(address, info.dtype));
        } else if (op == AtomicOp::compare_exchange) {
          k.store(global, k.compare_exchange(address, value, value));
        } else {
          k.atomic_reduce(op, address, k.atomic(op, address, value));
        }
      }
    }
    for (const int lanes : {2, 4}) {
      k.atomic_reduce(AtomicOp::add, address, k.load(global, DType::float32, lanes));
    }
  }
  const Value real = k.load(global, DType::float32, 1, 0, lang::CacheHint::read_once);
  k.store(global, exp(real) + log(real) + tanh(real) + sqrt(real));
  k.stage(k.subgroup_lane() * 16, global, lang::CacheHint::reads_on);
  k.prefetch(global);
  k.store(global, popcount(k.ballot(global > 7)) + leading_zeros(global));
  expect_assembles(k.finish());
}

TEST_P(Ptx, AVectorAddOfKnownZeros) {
  lang::Builder k("zeros", caps(), 32);
  k.atomic_reduce(AtomicOp::add, k.argument(DType::uint64),
                  k.constant(DType::float32, 0).spread(4));
  expect_assembles(k.finish());
}

TEST_P(Ptx, AnyNameStaysAName) {
  lang::Builder k("x() { trap; }\n// \xc3\xa9 {}", caps(), 32);
  const lang::Program program = k.finish();
  EXPECT_THAT(cuda::entry_name(program), ::testing::MatchesRegex("[a-z_]+"));
  expect_assembles(program);
}

}  // namespace
}  // namespace restride::testing
