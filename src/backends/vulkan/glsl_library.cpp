#include "backends/vulkan/glsl_library.hpp"

#include <array>
#include <cctype>
#include <cstdint>
#include <ranges>
#include <set>

namespace restride::vulkan {
namespace {

/// What holds for a shader.
enum Trait : std::uint8_t {
  has_float64 = 1,
  /// float32 subnormals may be flushed.
  flushes = 2,
  /// It has not asked for fast math.
  is_strict = 4,
  cannot_fuse = 8,
  is_lavapipe = 16,
};

/// An @ stands for 32 and for 64. Of two definitions of one name, the later is used if it applies.
/// A definition calls only earlier ones.
struct Definition {
  std::string_view text;
  /// It applies if the shader has all of these.
  unsigned traits = 0;
};

constexpr auto library = std::to_array<Definition>({
    // GLSL leaves division by zero undefined, and the remainder of negative numbers too.
    {"u@ quotient_u@(u@ a, u@ b) { return a / max(b, u@(1)); }"},
    {"u@ remainder_u@(u@ a, u@ b) { return a % max(b, u@(1)); }"},
    {R"(i@ quotient_i@(i@ a, i@ b) {
  i@ q = i@(quotient_u@(u@(abs(a)), u@(abs(b))));
  return mix(q, -q, (a ^ b) < 0);
})"},
    {"i@ remainder_i@(i@ a, i@ b) { return a - quotient_i@(a, b) * b; }"},
    {"u32 multiply_high32(u32 a, u32 b) { u32 high, low; umulExtended(a, b, high, low); return "
     "high; }"},
    {R"(u64 multiply_high64(u64 a, u64 b) {
  u64 a0 = u32(a), a1 = a >> 32, b0 = u32(b), b1 = b >> 32;
  u64 middle = a1 * b0 + (a0 * b0 >> 32);
  return a1 * b1 + (middle >> 32) + (a0 * b1 + u32(middle) >> 32);
})"},
    {"u32 popcount32(u32 a) { return u32(bitCount(a)); }"},
    {"u64 popcount64(u64 a) { return popcount32(u32(a)) + popcount32(u32(a >> 32)); }"},
    {"u32 leading_zeros32(u32 a) { return u32(31 - findMSB(a)); }"},
    {R"(u64 leading_zeros64(u64 a) {
  u32 high = leading_zeros32(u32(a >> 32));
  return mix(high, 32u + leading_zeros32(u32(a)), high == 32u);
})"},

    // Floats are compared as integers, whatever a driver does to subnormals and NaN. A NaN's rank
    // lies beyond the infinities'.
    {"i@ rank@(u@ a) { return i@(mix(a, SIGN@ - a, a >= SIGN@)); }"},
    {R"(bool less@(u@ a, u@ b) {
  i@ x = rank@(a), y = rank@(b);
  return x < y && x >= -i@(INF@) && y <= i@(INF@);
})"},
    {R"(bool less_equal@(u@ a, u@ b) {
  i@ x = rank@(a), y = rank@(b);
  return x <= y && x >= -i@(INF@) && y <= i@(INF@);
})"},
    {R"(bool equal@(u@ a, u@ b) {
  u@ x = a & ~SIGN@, both = (a | b) << 1;
  return (a == b || both == 0) && x <= INF@;
})"},

    {"f@ nan_to_zero@(u@ a) { return real@(mix(a, u@(0), (a & ~SIGN@) > INF@)); }"},
    {R"(u32 i32_of_float@(u@ a) {
  f@ x = nan_to_zero@(a);
  return mix(u32(i32(max(x, f@(-2147483648.0)))), ~SIGN32, x >= f@(2147483648.0));
})"},
    {R"(u32 u32_of_float@(u@ a) {
  f@ x = nan_to_zero@(a);
  return mix(u32(max(x, f@(0))), ~0u, x >= f@(4294967296.0));
})"},
    {R"(u64 i64_of_float@(u@ a) {
  f@ x = nan_to_zero@(a);
  return mix(u64(i64(max(x, f@(-9223372036854775808.0)))), ~SIGN64, x >= f@(9223372036854775808.0));
})"},
    {R"(u64 u64_of_float@(u@ a) {
  f@ x = nan_to_zero@(a);
  return mix(u64(max(x, f@(0))), ~0ul, x >= f@(18446744073709551616.0));
})"},

    {"u32 widen16(u32 a) { return bits32(f32(uint16BitsToFloat16(uint16_t(a)))); }"},
    // The sign goes its own way, or NVIDIA's compiler drops a narrowing that is widened again.
    {R"(u32 narrow16(u32 a) {
  return (u32(float16BitsToUint16(float16_t(real32(a)))) & 0x7fffu) | (a >> 16 & 0x8000u);
})"},
    {"u64 widen32(u32 a) { return bits64(f64(real32(a))); }"},
    {"u32 narrow32(u64 a) { return bits32(f32(real64(a))); }"},
    // The last place of 2^-97 in float64 is that of a float32 subnormal.
    {R"(u64 widen32(u32 a) {
  const u64 aligner = 0x39e0000000000000ul;
  precise f64 small = real64(aligner | (a & ~SIGN32)) - real64(aligner);
  return mix(bits64(f64(real32(a))), bits64(small) | u64(a & SIGN32) << 32, (a & INF32) == 0u);
})",
     has_float64 | flushes},
    {R"(u32 narrow32(u64 a) {
  const u64 aligner = 0x39e0000000000000ul;
  precise f64 small = real64(a & ~SIGN64) + real64(aligner);
  u32 high = u32(a >> 32);
  return mix(bits32(f32(real64(a))), u32(bits64(small)) | (high & SIGN32), (high & ~SIGN32) < 0x38100000u);
})",
     has_float64 | flushes},

    {"u32 round_even32(u32 a) { return bits32(roundEven(real32(a))) | (a & SIGN32); }"},
    // Lavapipe rounds halves away from zero in vectors wider than the processor's.
    {R"(u32 round_even32(u32 a) {
  precise float r = real32(a & ~SIGN32) + 8388608.0 - 8388608.0;
  return mix(a, bits32(r) | (a & SIGN32), (a & ~SIGN32) < 0x4b000000u);
})",
     is_lavapipe},
    // Lavapipe's own is wrong for float64. The last place of 2^52 is one.
    {R"(u64 round_even64(u64 a) {
  const u64 aligner = 0x4330000000000000ul;
  precise f64 r = real64(a & ~SIGN64) + real64(aligner) - real64(aligner);
  return mix(a, bits64(r) | (a & SIGN64), (a & ~SIGN64) < aligner);
})"},
    {"u@ add@(u@ a, u@ b) { precise f@ r = real@(a) + real@(b); return bits@(r); }"},
    {"u@ multiply@(u@ a, u@ b) { precise f@ r = real@(a) * real@(b); return bits@(r); }"},
    // A driver may take a division by a constant zero for undefined.
    {R"(u@ divide@(u@ a, u@ b) {
  precise f@ r = real@(a) / real@(b);
  return mix(bits@(r), multiply@(a, b | INF@), b << 1 == 0);
})"},
    {"u@ square_root@(u@ a) { precise f@ r = sqrt(real@(a)); return bits@(r); }"},
    {R"(u@ fused_multiply_add@(u@ a, u@ b, u@ c) {
  precise f@ r = fma(real@(a), real@(b), real@(c));
  return bits@(r);
})"},
    {"u32 exp2_estimate32(u32 a) { return bits32(exp2(real32(a))); }"},
    {"u32 log2_estimate32(u32 a) { return bits32(log2(real32(a))); }"},

    // A float64 result has digits enough to round to the right float32, even if its last are off.
    {"u32 divide32(u32 a, u32 b) { return narrow32(divide64(widen32(a), widen32(b))); }",
     has_float64 | is_strict},
    {"u32 square_root32(u32 a) { return narrow32(square_root64(widen32(a))); }",
     has_float64 | is_strict},
    // Beside an addend of 2^-95 or more a subnormal is lost in rounding, and no sum is subnormal.
    {R"(u32 add32(u32 a, u32 b) {
  precise f32 r = real32(a) + real32(b);
  u32 sum = bits32(r);
  [[dont_flatten]] if (((a | b) & ~SIGN32) - 1u < 0x0fffffffu) sum = narrow32(add64(widen32(a), widen32(b)));
  return sum;
})",
     has_float64 | flushes | is_strict},
    // Flushing turns a product into zero, or beside an infinity into NaN.
    {R"(u32 multiply32(u32 a, u32 b) {
  precise f32 r = real32(a) * real32(b);
  u32 product = bits32(r), least = min(a << 1, b << 1);
  [[dont_flatten]] if ((product << 1) - 1u >= INF32 << 1 && least != 0u) product = narrow32(multiply64(widen32(a), widen32(b)));
  return product;
})",
     has_float64 | flushes | is_strict},

    // What the rounding of a + b to `sum` has lost (Knuth).
    {R"(u@ sum_error@(u@ a, u@ b, u@ sum) {
  precise f@ x = real@(a), y = real@(b), s = real@(sum), part = s - x;
  precise f@ error = (x - (s - part)) + (y - part);
  return bits@(error);
})"},
    // Rounded to odd, so that rounding it again to fewer digits is like rounding once.
    {R"(u@ odd_sum@(u@ a, u@ b) {
  u@ sum = add@(a, b), error = sum_error@(a, b, sum);
  return error << 1 == 0 || (sum & INF@) == INF@ ? sum : sum - ((sum ^ error) >> @ - 1) | 1;
})"},
    // Boldo and Melquiond's method, on Dekker's product. It is exact unless a * b overflows, or
    // its rounding error is subnormal.
    {R"(u@ fused_multiply_add@(u@ a, u@ b, u@ c) {
  const u@ middle = @ == 32 ? 0x1000u : 0x8000000u;
  u@ product = multiply@(a, b), sum = add@(product, c);
  precise f@ a1 = real@(a + middle / 2 & -middle), a0 = real@(a) - a1;
  precise f@ b1 = real@(b + middle / 2 & -middle), b0 = real@(b) - b1;
  precise f@ lost = a1 * b1 - real@(product) + a1 * b0 + a0 * b1 + a0 * b0;
  u@ rest = odd_sum@(sum_error@(product, c, sum), bits@(lost));
  return rest << 1 == 0 || (rest & INF@) == INF@ ? sum : add@(sum, rest);
})",
     cannot_fuse | is_strict},
    {R"(u32 multiply_add_in_float64(u32 a, u32 b, u32 c) {
  return narrow32(odd_sum64(multiply64(widen32(a), widen32(b)), widen32(c)));
})"},
    {R"(u32 fused_multiply_add32(u32 a, u32 b, u32 c) {
  precise f32 r = fma(real32(a), real32(b), real32(c));
  u32 result = bits32(r), least = min(min((a << 1) - 1u, (b << 1) - 1u), (c << 1) - 1u);
  bool vanished = result << 1 == 0u && min(a << 1, b << 1) != 0u;
  [[dont_flatten]] if (vanished || least < 0x00ffffffu) result = multiply_add_in_float64(a, b, c);
  return result;
})",
     has_float64 | flushes | is_strict},
    {"u32 fused_multiply_add32(u32 a, u32 b, u32 c) { return multiply_add_in_float64(a, b, c); }",
     has_float64 | cannot_fuse | is_strict},
});

unsigned traits_of(const Dialect& dialect, bool fast_math) {
  const auto flag = [](bool holds, unsigned trait) { return holds ? trait : 0; };
  return flag(dialect.has_float64, has_float64) |
         flag(!dialect.floats[1].keeps_subnormals, flushes) | flag(!fast_math, is_strict) |
         flag(!dialect.fuses, cannot_fuse) | flag(dialect.has_faulty_loops, is_lavapipe);
}

std::string replaced(std::string_view text, std::string_view old, std::string_view with) {
  std::string result(text);
  for (auto at = result.find(old); at != std::string::npos;
       at = result.find(old, at + with.size())) {
    result.replace(at, old.size(), with);
  }
  return result;
}

using Names = std::set<std::string, std::less<>>;

/// The name before the parenthesis at `open`.
std::string_view name_before(std::string_view code, std::size_t open) {
  std::size_t first = open;
  while (first > 0 &&
         (std::isalnum(code[first - 1]) != 0 || code[first - 1] == '_' || code[first - 1] == '@'))
    --first;
  return code.substr(first, open - first);
}

void add_calls(Names& names, std::string_view code) {
  for (auto open = code.find('('); open != std::string_view::npos;
       open = code.find('(', open + 1)) {
    if (const auto name = name_before(code, open); !names.contains(name)) names.emplace(name);
  }
}

}  // namespace

std::string_view glsl_vocabulary() {
  return R"(#define u32 uint
#define u64 uint64_t
#define i32 int
#define i64 int64_t
#define f32 float
#define f64 double
#define real32 uintBitsToFloat
#define real64 uint64BitsToDouble
#define bits32 floatBitsToUint
#define bits64 doubleBitsToUint64
#define SIGN32 0x80000000u
#define SIGN64 0x8000000000000000ul
#define INF32 0x7f800000u
#define INF64 0x7ff0000000000000ul
)";
}

std::string glsl_functions_for(std::string_view code, const Dialect& dialect, bool fast_math) {
  const unsigned traits = traits_of(dialect, fast_math);
  Names called;
  Names defined;
  add_calls(called, code);
  std::string functions;
  for (const auto& [pattern, needed] : library | std::views::reverse) {
    if ((needed & ~traits) != 0) continue;
    for (const std::string_view bits : {"32", "64"}) {
      const std::string name = replaced(name_before(pattern, pattern.find('(')), "@", bits);
      if (!called.contains(name) || !defined.insert(name).second) continue;
      std::string text = replaced(pattern, "@", bits);
      if (fast_math) text = replaced(text, "precise f32", "f32");
      add_calls(called, text);
      functions.insert(0, text + "\n");
    }
  }
  return functions;
}

}  // namespace restride::vulkan
