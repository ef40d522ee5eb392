// The CPU's vector executor on one thread, beside a fused loop compiled for this processor.

#include <cstring>
#include <print>
#include <random>

#include "backends/cpu/executor/block_function.hpp"
#include "core/minifloat.hpp"
#include "restride/buffer.hpp"
#include "timing.hpp"

namespace {

namespace rs = restride;
using rs::lang::Value;
using enum rs::DType;

constexpr std::int64_t most_elements = 1 << 24;

struct Arrays {
  Arrays() {
    std::minstd_rand random;  // NOLINT(*-msc*): the same data in every run.
    for (const rs::Buffer* buffer : {&x, &y}) {
      auto* const numbers = reinterpret_cast<float*>(buffer->data());
      for (std::int64_t i = 0; i < most_elements; ++i) {
        numbers[i] = static_cast<float>(random() % 4096) / 16 + 1;
      }
    }
  }

  static rs::Buffer make() { return {most_elements * sizeof(float), rs::Device::cpu()}; }

  rs::Buffer x = make();
  rs::Buffer y = make();
  rs::Buffer out = make();
  rs::Buffer expected = make();
};

/// `traced` and `plain` compute the same from an element of x, a float of y, and a scalar.
template <class In, class Traced, class Plain>
void report(const Arrays& arrays, std::string_view name, rs::DType dtype, const Traced& traced,
            const Plain& plain) {
  using Out = decltype(plain(In{}, 0.0F, 0.0F));
  const rs::cpu::BlockFunction function(
      std::array<rs::cpu::BlockInput, 3>{{{dtype}, {float32}, {float32, true}}},
      [&](rs::lang::Builder&, std::span<const Value> v) { return traced(v[0], v[1], v[2]); });
  const float scalar = 100.5F;
  const std::array<const std::byte*, 3> inputs{arrays.x.data(), arrays.y.data(),
                                               reinterpret_cast<const std::byte*>(&scalar)};
  const auto fused = [&](std::int64_t count) __attribute__((noinline)) {
    const auto* x = reinterpret_cast<const In*>(arrays.x.data());
    const auto* y = reinterpret_cast<const float*>(arrays.y.data());
    auto* out = reinterpret_cast<Out*>(arrays.expected.data());
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) out[i] = plain(x[i], y[i], scalar);
  };
  std::print("{:<26}", name);
  for (const std::int64_t count : {std::int64_t{64}, std::int64_t{4096}, most_elements}) {
    const bool large = count == most_elements;
    const int calls = large ? 1 : 1000;
    const auto run = [&] { function(arrays.out.data(), inputs.data(), count, {large, large}); };
    const double ours = microseconds_per_call(calls, run, [] {});
    const double theirs = microseconds_per_call(calls, [&] { fused(count); }, [] {});
    std::print("{:>11.3f}{:>6.2f}x", ours, ours / theirs);
  }
  const bool same =
      std::memcmp(arrays.out.data(), arrays.expected.data(), most_elements * sizeof(Out)) == 0;
  std::println("{}", same ? "" : "  WRONG RESULT");
}

template <rs::DType dtype>
std::uint16_t narrowed(float x) {
  return rs::minifloat::narrow(rs::minifloat::format_of(dtype), std::bit_cast<std::uint32_t>(x));
}

template <class T>
T twenty_steps(T x, const T& y, const T& s) {
#pragma GCC unroll 5
  for (int i = 0; i < 5; ++i) x = (((x - s) * y) + y) * s;
  return x;
}

}  // namespace

int main() {
  const Arrays arrays;
  std::println("{:<26}{:>18}{:>18}{:>18}", "us, and over the loop's", "64 elements", "4096", "16M");
  using V = const Value&;
  report<float>(
      arrays, "x > y", float32, [](V x, V y, V) { return cast(x > y, uint8); },
      [](float x, float y, float) -> std::uint8_t { return x > y; });
  report<std::int16_t>(
      arrays, "int16 x < y", int16, [](V x, V y, V) { return cast(x < y, uint8); },
      [](std::int16_t x, float y, float) -> std::uint8_t { return x < y; });
  report<float>(
      arrays, "where(x > s, x, y)", float32, [](V x, V y, V s) { return select(x > s, x, y); },
      [](float x, float y, float s) { return x > s ? x : y; });
  report<std::uint8_t>(
      arrays, "where(mask, s, y)", uint8, [](V x, V y, V s) { return select(x != 0, s, y); },
      [](std::uint8_t x, float y, float s) { return x != 0 ? s : y; });
  report<std::uint8_t>(
      arrays, "uint8 to float32", uint8, [](V x, V, V) { return cast(x, float32); },
      [](std::uint8_t x, float, float) -> float { return x; });
  report<float>(
      arrays, "float32 to uint8", float32, [](V x, V, V) { return cast(x, uint8); },
      [](float x, float, float) -> std::uint8_t { return x > 0 ? std::min(x, 255.0F) : 0; });
  report<float>(
      arrays, "float32 to bfloat16", float32, [](V x, V, V) { return cast(x, bfloat16); },
      [](float x, float, float) { return narrowed<bfloat16>(x); });
  report<float>(
      arrays, "float32 to float16", float32, [](V x, V, V) { return cast(x, float16); },
      [](float x, float, float) { return narrowed<float16>(x); });
  report<std::uint8_t>(
      arrays, "bfloat16((uint8 - s) * s)", uint8,
      [](V x, V, V s) { return cast((cast(x, float32) - s) * s, bfloat16); },
      [](std::uint8_t x, float, float s) { return narrowed<bfloat16>((x - s) * s); });
  report<float>(
      arrays, "clip(x, s, y)", float32, [](V x, V y, V s) { return minimum(maximum(x, s), y); },
      [](float x, float y, float s) { return std::min(std::max(x, s), y); });
  report<float>(arrays, "twenty steps", float32, twenty_steps<Value>,
                [](float x, float y, float s) { return twenty_steps(x, y, s); });
}
