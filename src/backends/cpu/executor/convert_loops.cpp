// Loops that change a dtype.
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/executor/convert_loops.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include "backends/cpu/executor/chunks-inl.hpp"
#include "backends/cpu/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;

// Before AVX-512, x86 converts 64-bit integers one by one. The next function has no such
// conversion and no branch, so it vectorises.
constexpr bool emulates_wide_integers = HWY_TARGET == HWY_AVX2;

/// Each half becomes the low bits of a float64, exactly, and the one sum rounds.
template <class T>
HWY_INLINE double double_from(T a) {
  constexpr std::uint64_t bias = std::is_signed_v<T> ? 0x80000000 : 0;
  constexpr std::uint64_t low_half = 0xFFFFFFFF;
  const auto bits = static_cast<std::uint64_t>(a);
  const auto high =
      std::bit_cast<double>((std::bit_cast<std::uint64_t>(0x1p84) | bias) ^ (bits >> 32U));
  const auto low = std::bit_cast<double>(std::bit_cast<std::uint64_t>(0x1p52) | (bits & low_half));
  return (high - (0x1p84 + (0x1p32 * bias) + 0x1p52)) + low;
}

template <DType from, DType to>
HWY_INLINE Element<to> convert_lane(Element<from> a) {
  if constexpr (emulates_wide_integers && is_integer(from) && size_of(from) == 8 &&
                lang::is_wide_float(to)) {
    if constexpr (to == DType::float32)
      return static_cast<float>(double_from(lang::held_by<double>(a)));
    if constexpr (to == DType::float64) return double_from(a);
  } else {
    return lang::convert<from, to>(a);
  }
}

/// A conversion to bfloat16, or to an integer whose limits `from` holds, before it is narrowed.
template <DType from, DType to>
HWY_INLINE void convert_to_words(std::int32_t* out, const Element<from>* in) {
  if constexpr (to == DType::bfloat16) {
    const auto round = [](Element<from> a) -> std::int32_t {
      return minifloat::narrow(minifloat::format_of(to), lang::stand_in_bits(a));
    };
    each_lane(out, round, in);
  } else {
    // Compilers take a dozen instructions for these four.
    const hn::ScalableTag<Element<from>> d;
    const auto lowest = hn::Set(d, std::numeric_limits<Element<to>>::min());
    const auto highest = hn::Set(d, std::numeric_limits<Element<to>>::max());
    Chunk<Element<from>> clamped;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < chunk_lanes; i += hn::Lanes(d)) {
      const auto a = hn::LoadU(d, in + i);
      hn::StoreU(hn::Min(hn::Max(hn::IfThenElseZero(hn::Eq(a, a), a), lowest), highest), d,
                 &clamped[i]);
    }
    each_lane(out, [](Element<from> a) { return static_cast<std::int32_t>(a); }, clamped.data());
  }
}

/// Whether a chunk of floats can become 64-bit integers by way of int32, as most can.
template <DType to, class T>
HWY_INLINE bool fits_int32(const T* in) {
  constexpr T below = is_signed(to) ? -0x1p31 : -1;
  hwy::MakeSigned<T> misfits = 0;
#pragma omp simd reduction(| : misfits)
  for (int i = 0; i < chunk_lanes; ++i)
    misfits |= ((in[i] > below) & (in[i] < T{0x1p31})) != 0 ? 0 : -1;
  return misfits == 0;
}

#if HWY_TARGET == HWY_AVX2
/// The low halves of 64-bit integers. GCC's own narrowing to bytes takes 2.7 times as long.
template <class T>
HWY_INLINE Chunk<std::int32_t> low_words(const T* in) {
  constexpr int even_words = 0x88;
  const auto* const words = reinterpret_cast<const float*>(in);
  Chunk<std::int32_t> low;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < chunk_lanes; i += 8) {
    const __m256 mixed = _mm256_shuffle_ps(_mm256_loadu_ps(words + (2 * i)),
                                           _mm256_loadu_ps(words + (2 * i) + 8), even_words);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(&low[i]),
                        _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), in_order));
  }
  return low;
}

/// Whether those halves are the whole numbers, as they mostly are.
template <class T>
HWY_INLINE bool are_low_words(const T* in) {
  constexpr std::uint64_t bias = std::is_signed_v<T> ? 0x80000000 : 0;
  std::uint64_t bits = 0;
#pragma omp simd reduction(| : bits)
  for (int i = 0; i < chunk_lanes; ++i) bits |= static_cast<std::uint64_t>(in[i]) + bias;
  return bits <= INT32_MAX + bias;
}

/// The instruction gives the least int32 for a NaN, and for an overflow either way.
HWY_INLINE void truncate_chunk(std::int32_t* out, const float* in) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < chunk_lanes; i += 8) {
    const __m256 a = _mm256_loadu_ps(in + i);
    const __m256 words = _mm256_xor_ps(_mm256_castsi256_ps(_mm256_cvttps_epi32(a)),
                                       _mm256_cmp_ps(a, _mm256_set1_ps(0x1p31F), _CMP_GE_OQ));
    _mm256_storeu_ps(reinterpret_cast<float*>(out + i),
                     _mm256_and_ps(words, _mm256_cmp_ps(a, a, _CMP_ORD_Q)));
  }
}
#endif

template <DType from, DType to>
HWY_INLINE void convert_chunk(Element<to>* out, const Element<from>* in) {
  const Floats floats;
  if constexpr (emulates_wide_integers && is_float(from) && is_integer(to) && size_of(to) == 8) {
    if (fits_int32<to>(in)) {
      Chunk<std::int32_t> narrow;
      each_lane(narrow.data(), [](Element<from> a) { return static_cast<std::int32_t>(a); }, in);
      std::ranges::copy(narrow, out);
      return;
    }
  }
#if HWY_TARGET == HWY_AVX2
  if constexpr (is_integer(from) && size_of(from) == 8 && size_of(to) < 8) {
    if (is_integer(to) || are_low_words(in)) {
      return convert_chunk<DType::int32, to>(out, low_words(in).data());
    }
  }
  if constexpr (to == DType::bfloat16 || (is_float(from) && is_integer(to) && size_of(to) < 4)) {
    Chunk<std::int32_t> words;
    convert_to_words<from, to>(words.data(), in);
    return pack_chunk(out, words);
  }
  if constexpr (from == DType::float32 && to == DType::int32) return truncate_chunk(out, in);
#endif
  if constexpr (from == DType::float64 && to == DType::int32) {
    convert_to_words<from, to>(out, in);
  } else if constexpr (loads_as_floats<from> && to == DType::float32) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < chunk_lanes; i += hn::Lanes(floats)) {
      hn::StoreU(load_as_floats<from>(floats, in + i), floats, out + i);
    }
  } else if constexpr (to == DType::float16 && has_float16) {
    const hn::Rebind<Element<to>, Floats> bits;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < chunk_lanes; i += hn::Lanes(floats)) {
      const auto halves =
          hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>{}, hn::LoadU(floats, in + i));
      hn::StoreU(hn::BitCast(bits, halves), bits, out + i);
    }
  } else {
    each_lane(out, [](Element<from> a) HWY_ATTR { return convert_lane<from, to>(a); }, in);
  }
}

template <DType from, DType to>
void convert(const Step& step, const Frame& frame) {
  for_each_chunk<Element<to>, Element<from>>(step, frame, convert_chunk<from, to>);
}

/// One of the two dtypes is float32, in which `op` is done.
template <DType from, Op op, DType to>
HWY_INLINE void compute_chunk(Element<to>* out, const Element<from>* a, const float* b) {
  const auto operation = [](float x, float y) { return lang::apply<op, DType::float32>(x, y); };
  Chunk<float> between;
  if constexpr (to == DType::float32) {
    convert_chunk<from, to>(between.data(), a);
    each_lane(out, operation, between.data(), b);
  } else {
    each_lane(between.data(), operation, a, b);
    convert_chunk<from, to>(out, between.data());
  }
}

template <DType from, Op op, DType to>
void compute(const Step& step, const Frame& frame) {
  for_each_chunk<Element<to>, Element<from>, float>(step, frame, compute_chunk<from, op, to>);
}

Loop find_convert_with(DType from, Op op, DType to) {
  using enum DType;
  Loop loop = nullptr;
  with_cheap_op(op, [&]<Op known>() {
    if (from == uint8 && to == float32) loop = compute<uint8, known, float32>;
    if (from == float16) loop = compute<float16, known, float32>;
    if (from == bfloat16) loop = compute<bfloat16, known, float32>;
    if (to == float16) loop = compute<float32, known, float16>;
    if (to == bfloat16) loop = compute<float32, known, bfloat16>;
  });
  return loop;
}

/// Between integers, only the sign of a source that widens matters.
constexpr std::pair<DType, DType> representatives(DType from, DType to) {
  if (from == DType::boolean) from = DType::uint8;
  if (!is_integer(from) || !is_integer(to)) return {from, to};
  return {size_of(from) < size_of(to) ? from : unsigned_of_size(size_of(from)),
          unsigned_of_size(size_of(to))};
}

Loop find_convert(DType source, DType target) {
  const std::pair<DType, DType> wanted = representatives(source, target);
  Loop loop = nullptr;
  lang::with_dtype(wanted.first, [&]<DType from>() {
    lang::with_dtype(wanted.second, [&]<DType to>() {
      constexpr bool exists =
          lang::converts(from, to) || (lang::is_wide_float(from) && is_integer(to));
      if constexpr (exists && representatives(from, to) == std::pair{from, to}) {
        loop = convert<from, to>;
      }
    });
  });
  return loop;
}

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cpu {

HWY_EXPORT(find_convert);
HWY_EXPORT(find_convert_with);

Loop convert_loop(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(find_convert)(from, to); }

Loop convert_with_loop(DType from, lang::Op op, DType to) {
  return HWY_DYNAMIC_DISPATCH(find_convert_with)(from, op, to);
}

}  // namespace restride::cpu
#endif
