// Loads of narrow numbers as float32, compiled once for each Highway target.
#if defined(RESTRIDE_CPU_FLOATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_CPU_FLOATS_INL
#undef RESTRIDE_CPU_FLOATS_INL
#else
#define RESTRIDE_CPU_FLOATS_INL
#endif

#include "backends/cpu/simd.hpp"
// After the choice of targets.
#include <hwy/highway.h>

#include "lang/semantics.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Elsewhere Highway emulates float16, and not exactly.
inline constexpr bool has_float16 =
    HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

template <DType from>
inline constexpr bool loads_as_floats =
    (is_integer(from) && size_of(from) < 4) || from == DType::bfloat16 ||
    (from == DType::float16 && has_float16);

/// Compilers load whole vectors and unpack them, where one widening load would do.
template <DType from, class Floats>
  requires loads_as_floats<from>
HWY_INLINE auto load_as_floats(Floats floats, const lang::Element<from>* in) {
  const hn::RebindToSigned<Floats> integers;
  const auto narrow = hn::LoadU(hn::Rebind<lang::Element<from>, Floats>{}, in);
  if constexpr (from == DType::float16) {
    return hn::PromoteTo(floats, hn::BitCast(hn::Rebind<hwy::float16_t, Floats>{}, narrow));
  } else if constexpr (from == DType::bfloat16) {
    return hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(integers, narrow)));
  } else {
    return hn::ConvertTo(floats, hn::PromoteTo(integers, narrow));
  }
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
