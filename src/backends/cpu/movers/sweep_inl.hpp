// What the kernels share. Highway compiles it once for each target, hence the unusual guard.
#if defined(RESTRIDE_MOVERS_SWEEP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_MOVERS_SWEEP_INL
#undef RESTRIDE_MOVERS_SWEEP_INL
#else
#define RESTRIDE_MOVERS_SWEEP_INL
#endif

#include "backends/cpu/simd.hpp"
// Highway comes after the choice of targets.
#include <hwy/highway.h>

#include <cstring>

#include "backends/cpu/movers/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <std::size_t Bytes>
using Tag = hn::FixedTag<std::uint8_t, Bytes>;
template <std::size_t Bytes>
using Vector = hn::Vec<Tag<Bytes>>;
using Lane = Vector<lane_bytes>;
/// On Arm, std::array cannot construct vectors: its code is not compiled for their target.
template <std::size_t Bytes, int Count>
using Vectors = Vector<Bytes>[Count];

inline constexpr std::int64_t vector_bytes = HWY_MAX_BYTES;

/// How much a loop moves between two reports to its Lookahead.
inline constexpr std::int64_t burst_bytes = 512;

template <std::size_t Bytes>
HWY_INLINE Vector<Bytes> load(const std::byte* src) {
  return hn::LoadU(Tag<Bytes>(), reinterpret_cast<const std::uint8_t*>(src));
}

template <std::size_t Bytes>
HWY_INLINE void store(Vector<Bytes> bytes, std::byte* dst) {
  hn::StoreU(bytes, Tag<Bytes>(), reinterpret_cast<std::uint8_t*>(dst));
}

/// `Bytes` bytes, 16 at most, repeated over a vector of `Total`.
template <std::size_t Bytes, std::size_t Total = lane_bytes>
HWY_INLINE Vector<Total> load_repeated(const std::byte* src) {
  if constexpr (Bytes == lane_bytes) {
    return hn::LoadDup128(Tag<Total>(), reinterpret_cast<const std::uint8_t*>(src));
  } else {
    using Word = hwy::UnsignedFromSize<Bytes>;
    Word word = 0;
    std::memcpy(&word, src, Bytes);
    return hn::BitCast(Tag<Total>(), hn::Set(hn::Repartition<Word, Tag<Total>>(), word));
  }
}

/// Calls `move(dst, src)` at each position of a sweep: for long moves, which report progress.
template <class Move>
HWY_INLINE void for_each_position(const Sweep& sweep, std::byte* dst, const std::byte* src,
                                  const Move& move) {
  const CopyAxis loop = sweep.loop;
  for (const Offsets start : sweep.starts) {
    for (std::int64_t i = 0; i < loop.extent; ++i) {
      move(dst + start.dst + (i * loop.step.dst), src + start.src + (i * loop.step.src));
    }
  }
}

/// The same for a short move of about `bytes`, whose progress is reported here.
template <class Move>
HWY_INLINE void repeat(const Sweep& sweep, std::byte* dst, const std::byte* src, Lookahead& ahead,
                       std::int64_t bytes, const Move& move) {
  const CopyAxis loop = sweep.loop;
  const bool paced = ahead.active();
  const std::int64_t burst = paced ? std::max<std::int64_t>(1, burst_bytes / bytes) : loop.extent;
  for (const Offsets start : sweep.starts) {
    std::byte* to = dst + start.dst;
    const std::byte* from = src + start.src;
    for (std::int64_t left = loop.extent; left > 0; left -= burst) {
      const std::int64_t count = std::min(left, burst);
#pragma GCC unroll 2
      for (std::int64_t i = count; i > 0; --i) {
        move(to, from);
        to += loop.step.dst;
        from += loop.step.src;
      }
      if (paced) ahead.advance(count * bytes);
    }
  }
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
