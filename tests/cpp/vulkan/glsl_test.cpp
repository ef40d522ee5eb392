// The GLSL printer, for devices that are not at hand.
#include "backends/vulkan/glsl.hpp"

#include <gmock/gmock.h>

#include "backends/vulkan/spirv.hpp"
#include "core/profiles.hpp"
#include "lang/rig.hpp"
#include "support/refusal.hpp"

namespace restride::testing {
namespace {

using lang::Builder;
using lang::Value;
using ::testing::HasSubstr;
using enum DType;

lang::Program traced(const std::function<Value(Builder&, const Value&)>& body, DType dtype) {
  Capabilities caps = profiles::weakest();
  caps.has_float64 = false;
  Builder k("mine", caps, 64);
  const Value address = k.argument(uint64);
  k.store(address, body(k, k.load(address, dtype, 2)));
  return k.finish();
}

std::string printed(DType dtype, const std::function<Value(const Value&, const Value&)>& body) {
  return vulkan::print_glsl(
      traced([&](Builder& /*k*/, const Value& x) { return body(x.lane(0), x.lane(1)); }, dtype),
      {});
}

TEST(Glsl, WithoutFloat64OnlyComputingInItIsRefused) {
  const auto needs_none = ::testing::Not(::testing::ContainsRegex("(real|bits)64\\("));
  EXPECT_THAT(printed(complex128,
                      [](const Value& a, const Value& b) { return select(a == b, conj(a), -b); }),
              needs_none);
  EXPECT_THAT(printed(float64, [](const Value& a, const Value& b) { return maximum(abs(a), b); }),
              needs_none);
  EXPECT_THAT(
      printed(float32, [](const Value& a, const Value& b) { return a / b < bitcast(b, int32); }),
      needs_none);
  EXPECT_THAT(printed(complex64, [](const Value& a, const Value& b) { return abs(a * b); }),
              needs_none);
  EXPECT_TRUE(
      refuses(ErrorKind::dtype, "mine: this device has no float64, so it cannot do arithmetic",
              [] { printed(float64, [](const Value& a, const Value& b) { return a + b; }); }));
  EXPECT_TRUE(refuses(ErrorKind::dtype, "no float64, so it cannot cast", [] {
    printed(int8, [](const Value& a, const Value& /*b*/) { return cast(a, float64); });
  }));
}

TEST(Glsl, TheRichestDialectCompilesAndKeepsWideAccessesWide) {
  constexpr vulkan::FloatControls all{true, true, true};
  const vulkan::Dialect richest{.has_float64 = true,
                                .fuses = true,
                                .aliases_shared = true,
                                .reconverges = true,
                                .fills_subgroups = true,
                                .floats = {all, all, all}};
  Capabilities caps = profiles::weakest();
  caps.native_conversions.insert(float16);
  Builder k("any text */ \n#error", caps, 64);
  const Value address = k.argument(uint64);
  k.store(thread_of(k) * 16, k.load(address, uint8, 16));
  k.barrier();
  const Value half = k.shuffle(k.load(thread_of(k) * 2, float16), k.subgroup_lane() + 1);
  k.atomic_reduce(AtomicOp::add, thread_of(k) * 4, cast(half * half, float32));
  const std::string glsl = vulkan::print_glsl(k.finish(), richest);
  EXPECT_THAT(glsl, HasSubstr("global_uvec4("));
  EXPECT_THAT(glsl, HasSubstr("shared_uvec4["));
  EXPECT_THAT(glsl, HasSubstr("gl_SubgroupID"));
  EXPECT_FALSE(vulkan::compile_spirv(glsl, {.shared_bytes = 1024}).empty());
}

TEST(Glsl, WhatAGroupPassesThroughGlobalMemoryIsCoherent) {
  const auto load_barrier_store = [](bool loops) {
    Builder k("mine", profiles::weakest(), 64);
    const Value address = k.argument(uint64);
    const auto step = [&](const Value& i) {
      const Value word = k.load(address, uint32, 2);
      k.barrier();
      k.store(address + 8, word.lane(1) + i);
    };
    loops ? k.for_range(thread_of(k), 100, 1, step) : step(thread_of(k));
    return vulkan::print_glsl(k.finish(), {});
  };
  EXPECT_THAT(load_barrier_store(false), ::testing::Not(HasSubstr("coherent")));
  const std::string glsl = load_barrier_store(true);
  EXPECT_THAT(glsl, ::testing::AllOf(HasSubstr("coherent_uvec2("), HasSubstr("coherent_u32(")));
  EXPECT_FALSE(vulkan::compile_spirv(glsl, {}).empty());
}

}  // namespace
}  // namespace restride::testing
