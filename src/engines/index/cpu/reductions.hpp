// From a reduction and a dtype to the types that a loop is instantiated for.
#pragma once

#include <cstring>

#include "engines/index/combine.hpp"
#include "engines/index/cpu/loops.hpp"
#include "engines/map/cpu_lookup/moves.hpp"

namespace restride::index::host {

template <class T, Reduce reduce>
struct Reduction {
  using Value = T;
  using Input = T;
  static constexpr Reduce kind = reduce;

  [[gnu::always_inline]] static T apply(T earlier, T later) {
    return combine(reduce, earlier, later);
  }
};

/// Of 16-bit floats, into float32.
template <DType dtype, Reduce reduce>
struct WideningReduction {
  using Value = float;
  using Input = lang::Element<dtype>;
  static constexpr DType narrow = dtype;
  static constexpr Reduce kind = reduce;

  [[gnu::always_inline]] static float apply(float earlier, Input later) {
    return combine(reduce, earlier, lang::convert<dtype, DType::float32>(later));
  }
};

template <std::size_t Width>
struct Assignment {
  using Value = std::array<std::byte, Width>;
  using Input = Value;

  [[gnu::always_inline]] static Value apply(Value /*earlier*/, Value later) { return later; }
};

template <class T>
[[gnu::always_inline]] inline T load(const std::byte* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof(T));
  return value;
}

template <class T>
[[gnu::always_inline]] inline void store(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
}

/// `Loop<Reduction<T, reduce>>::run`. Sums and products of integers do not depend on the sign.
template <template <class> class Loop, Reduce reduce>
auto loop_for(DType dtype) {
  using enum DType;
  constexpr auto of = []<class T>(T) { return &Loop<Reduction<T, reduce>>::run; };
  if constexpr (is_extreme(reduce)) {
    if (dtype == int8) return of(std::int8_t{});
    if (dtype == int16) return of(std::int16_t{});
    if (dtype == int32) return of(std::int32_t{});
    if (dtype == int64) return of(std::int64_t{});
  } else {
    if (dtype == complex64) return of(std::complex<float>{});
    if (dtype == complex128) return of(std::complex<double>{});
  }
  if (is_float(dtype)) return dtype == float32 ? of(float{}) : of(double{});
  if (size_of(dtype) <= 2) return size_of(dtype) == 1 ? of(std::uint8_t{}) : of(std::uint16_t{});
  return size_of(dtype) == 4 ? of(std::uint32_t{}) : of(std::uint64_t{});
}

template <template <class> class Loop>
auto extreme_loop_for(Reduce reduce, DType dtype) {
  return reduce == Reduce::min ? loop_for<Loop, Reduce::min>(dtype)
                               : loop_for<Loop, Reduce::max>(dtype);
}

template <template <class> class Loop>
auto reducing_loop_for(Reduce reduce, DType dtype) {
  if (is_extreme(reduce)) return extreme_loop_for<Loop>(reduce, dtype);
  return reduce == Reduce::prod ? loop_for<Loop, Reduce::prod>(dtype)
                                : loop_for<Loop, Reduce::sum>(dtype);
}

template <template <class> class Loop>
UpdateLoop update_loop_for(std::optional<Reduce> reduce, DType dtype) {
  if (reduce) return reducing_loop_for<Loop>(*reduce, dtype);
  return map::lookup::with_width(size_of(dtype),
                                 []<std::size_t Width>() { return &Loop<Assignment<Width>>::run; });
}

}  // namespace restride::index::host
