// The frame of every loop, compiled once for each Highway target.
#if defined(RESTRIDE_EXECUTOR_CHUNKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_EXECUTOR_CHUNKS_INL
#undef RESTRIDE_EXECUTOR_CHUNKS_INL
#else
#define RESTRIDE_EXECUTOR_CHUNKS_INL
#endif

#include "backends/cpu/simd.hpp"
// After the choice of targets.
#include <hwy/highway.h>

#include <algorithm>
#include <utility>

#include "backends/cpu/executor/loops.hpp"
#include "lang/semantics.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using lang::Element;
using lang::Op;

/// The one dtype that stands for those whose bits an operation treats alike.
constexpr DType representative(Op op, DType dtype) {
  if (is_float(dtype) || (dtype == DType::boolean && op == Op::bit_not)) return dtype;
  const bool heeds_sign = (op >= Op::divide && op <= Op::maximum) || op == Op::shift_right ||
                          op == Op::less || op == Op::less_equal;
  return heeds_sign ? dtype : unsigned_of_size(size_of(dtype));
}

/// Calls `visit.operator()<op, dtype>()` with the representative of a dtype that `op` accepts.
template <Op first, Op last, class Visit>
void with_operation(Op op, DType dtype, const Visit& visit) {
  lang::with_constant<last>(op, [&]<Op known>() {
    if constexpr (known >= first) {
      lang::with_constant<DType::float64>(representative(op, dtype), [&]<DType type>() {
        if constexpr (lang::accepts(known, type) && representative(known, type) == type) {
          visit.template operator()<known, type>();
        }
      });
    }
  });
}

/// The operations that cost less than a pass over a block.
template <class Visit>
void with_cheap_op(Op op, const Visit& visit) {
  lang::with_constant<Op::multiply>(op, [&]<Op known>() {
    if constexpr (known >= Op::add) visit.template operator()<known>();
  });
}

HWY_INLINE void stream_line(std::byte* to, const std::byte* from) {
  const hn::CappedTag<std::uint32_t, line_bytes / 4> d;
  for (std::size_t i = 0; i < line_bytes; i += 4 * hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const std::uint32_t*>(from + i)), d,
               reinterpret_cast<std::uint32_t*>(to + i));
  }
}

/// The compiler keeps one in registers, where it passes between two parts of a loop's body.
template <class T>
using Chunk = std::array<T, chunk_lanes>;

#if HWY_TARGET == HWY_AVX2
/// Sorts the quarters of a vector that was packed from two, half by half.
inline constexpr int in_order = 0xD8;

/// Narrows a chunk of integers that all fit 8 or 16 bits. Saturating packs take a third of the
/// instructions that compilers find.
template <class Out, class In>
HWY_INLINE void pack_chunk(Out* out, const Chunk<In>& in) {
  const auto words = [&](std::size_t i) {
    const hn::ScalableTag<In> d;
    const __m256i first = hn::LoadU(d, &in[i]).raw;
    if constexpr (sizeof(In) == 4) return first;
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(first, hn::LoadU(d, &in[i + 4]).raw),
                                    in_order);
  };
  const auto halves = [&](std::size_t i) {
    return std::is_signed_v<Out> ? _mm256_packs_epi32(words(i), words(i + 8))
                                 : _mm256_packus_epi32(words(i), words(i + 8));
  };
#pragma GCC unroll 4
  for (std::size_t i = 0; i < chunk_lanes; i += 32 / sizeof(Out)) {
    auto* const to = reinterpret_cast<__m256i*>(out + i);
    if constexpr (sizeof(Out) == 2) {
      _mm256_storeu_si256(to, _mm256_permute4x64_epi64(halves(i), in_order));
    } else {
      const __m256i bytes = std::is_signed_v<Out> ? _mm256_packs_epi16(halves(i), halves(i + 16))
                                                  : _mm256_packus_epi16(halves(i), halves(i + 16));
      _mm256_storeu_si256(
          to, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
  }
}
#endif

/// An operand of a running loop.
template <class T>
class Source {
 public:
  HWY_INLINE Source(Place place, const Frame& frame)
      : data_(reinterpret_cast<const T*>(frame.start_of(place)) +
              (place.kind == Place::Kind::array ? frame.first : 0)),
        lane_mask_(place.kind == Place::Kind::uniform ? 0 : -1),
        prefetch_lanes_(place.kind == Place::Kind::array ? frame.prefetch_lanes : 0) {}

  [[nodiscard]] HWY_INLINE const T* chunk(std::int64_t lane) const {
    return data_ + (lane & lane_mask_);
  }

  HWY_INLINE void prefetch(std::int64_t lane) const {
    if (prefetch_lanes_ == 0) return;
    const auto* ahead = reinterpret_cast<const std::byte*>(data_ + lane + prefetch_lanes_);
    for (std::size_t line = 0; line < sizeof(T); ++line) {
      __builtin_prefetch(ahead + (line * line_bytes));
    }
  }

 private:
  const T* data_;
  std::int64_t lane_mask_;
  std::int64_t prefetch_lanes_;
};

template <class Out, class Compute, class... In>
HWY_INLINE void sweep(Place result, const Frame& frame, const Compute& compute,
                      const Source<In>... sources) {
  const bool is_array = result.kind == Place::Kind::array;
  Out* const out = reinterpret_cast<Out*>(frame.start_of(result)) + (is_array ? frame.first : 0);
  const bool stream = is_array && frame.stream;
  const std::int64_t end = frame.lanes;
  const std::int64_t last = end - chunk_lanes;
  alignas(line_bytes) Chunk<Out> staged;
  for (std::int64_t lane = 0;;) {
    (sources.prefetch(lane), ...);
    compute(stream ? staged.data() : out + lane, sources.chunk(lane)...);
    if (stream) {
      for (std::size_t i = 0; i < sizeof(staged); i += line_bytes) {
        stream_line(reinterpret_cast<std::byte*>(out + lane) + i,
                    reinterpret_cast<const std::byte*>(staged.data()) + i);
      }
    }
    lane += chunk_lanes;
    if (lane <= last) [[likely]]
      continue;
    if (lane >= end) return;
    lane = last;
  }
}

template <class Out, class... In, class Compute, std::size_t... i>
HWY_INLINE void sweep_operands(const Step& step, const Frame& frame, const Compute& compute,
                               std::index_sequence<i...> /*positions*/) {
  sweep<Out>(step.result, frame, compute, Source<In>(step.operands[i], frame)...);
}

/// Calls `compute(out, operands...)` on each chunk of the block.
template <class Out, class... In, class Compute>
HWY_INLINE void for_each_chunk(const Step& step, const Frame& frame, const Compute& compute) {
  sweep_operands<Out, In...>(step, frame, compute, std::index_sequence_for<In...>{});
}

/// A chunk's loop has a fixed length and independent lanes, so the compiler vectorises all of it.
template <class Out, class Function, class... In>
HWY_INLINE void each_lane(Out* out, const Function& function, const In*... operands) {
#pragma omp simd
  for (int i = 0; i < chunk_lanes; ++i) out[i] = function(operands[i]...);
}

template <class Function>
struct EachLane {
  template <class Out, class... In>
  HWY_INLINE void operator()(Out* out, const In*... operands) const {
    each_lane(out, function, operands...);
  }

  Function function;
};

/// result = function(operands...) in each lane of the block.
template <class... In, class Function>
HWY_INLINE void for_each_lane(const Step& step, const Frame& frame, const Function& function) {
  using Out = decltype(function(In{}...));
  for_each_chunk<Out, In...>(step, frame, EachLane<Function>{function});
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
