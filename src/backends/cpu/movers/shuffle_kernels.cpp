// Applies byte-shuffle tables.
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/movers/shuffle_kernels.cpp"
#include <hwy/foreach_target.h>
// Everything below is compiled once for each target.
#include "backends/cpu/movers/sweep_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

/// One piece at every position, so that its tables stay in registers.
template <std::size_t LoadBytes, int Windows>
HWY_NOINLINE void shuffle_piece(const Piece& piece, const Sweep& sweep, std::byte* dst,
                                const std::byte* src, Lookahead& ahead) {
  Vectors<lane_bytes, Windows> picks;
  std::array<std::int64_t, Windows> offsets{};
  for (int i = 0; i < Windows; ++i) {
    picks[i] = hn::LoadU(Tag<lane_bytes>(), piece.windows[i].picks.data());
    offsets[i] = piece.windows[i].src;
  }
  const auto move = [&](std::byte* to, const std::byte* from) HWY_ATTR {
    Lane bytes = hn::Zero(Tag<lane_bytes>());
#pragma GCC unroll 8
    for (int i = 0; i < Windows; ++i) {
      const Lane window = load_repeated<LoadBytes>(from + offsets[i]);
      bytes = hn::Or(bytes, hn::TableLookupBytesOr0(window, picks[i]));
    }
    store<lane_bytes>(bytes, to);
  };
  repeat(sweep, dst + piece.dst, src, ahead, lane_bytes, move);
}

template <std::size_t LoadBytes, int Windows>
HWY_INLINE void shuffle_up_to(const Piece& piece, const Sweep& sweep, std::byte* dst,
                              const std::byte* src, Lookahead& ahead) {
  if (piece.window_count == Windows) {
    shuffle_piece<LoadBytes, Windows>(piece, sweep, dst, src, ahead);
  } else if constexpr (Windows > 1) {
    shuffle_up_to<LoadBytes, Windows - 1>(piece, sweep, dst, src, ahead);
  }
}

template <std::size_t LoadBytes>
void shuffle(const CopyPlan& plan, const Sweep& sweep, std::byte* dst, const std::byte* src,
             Lookahead& ahead) {
  // Windows are only narrow where the whole source is less than two of them.
  constexpr int max_windows = LoadBytes == lane_bytes ? Piece::max_windows : 2;
  for (const Piece& piece : plan.pieces) {
    shuffle_up_to<LoadBytes, max_windows>(piece, sweep, dst, src, ahead);
  }
}

CopyKernel pick_shuffle_kernel(const CopyPlan& plan) {
  constexpr std::array<CopyKernel, 5> kernels{shuffle<1>, shuffle<2>, shuffle<4>, shuffle<8>,
                                              shuffle<lane_bytes>};
  return kernels.at(hwy::Num0BitsBelowLS1Bit_Nonzero64(plan.load_bytes));
}

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cpu {

HWY_EXPORT(pick_shuffle_kernel);

CopyKernel shuffle_kernel(const CopyPlan& plan) {
  return HWY_DYNAMIC_DISPATCH(pick_shuffle_kernel)(plan);
}

}  // namespace restride::cpu
#endif
