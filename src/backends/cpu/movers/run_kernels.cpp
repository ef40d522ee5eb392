// Copies and fills of consecutive bytes.
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/movers/run_kernels.cpp"
#include <hwy/foreach_target.h>
// Everything below is compiled once for each target.
#include <hwy/cache_control.h>

#include "backends/cpu/movers/sweep_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

/// Enough streamed runs to take as long as a fetch from memory.
constexpr int edge_lead_runs = 8;
/// From here on `memset` is 5% to 15% faster than a loop, on a Zen 3 and on a Xeon.
constexpr std::int64_t library_fill_bytes = 32 << 10;

/// The source of a copy.
class Consecutive {
 public:
  static constexpr bool fills = false;

  HWY_INLINE Consecutive(const std::byte* src, int /*width*/) : src_(src) {}

  template <std::size_t Bytes>
  [[nodiscard]] HWY_INLINE Vector<Bytes> at(std::int64_t offset) const {
    return load<Bytes>(src_ + offset);
  }

 private:
  const std::byte* src_;
};

/// The source of a fill. Offsets into it are multiples of the element's width.
class Repeated {
 public:
  static constexpr bool fills = true;

  HWY_INLINE Repeated(const std::byte* src, int width) : pattern_(spread(src, width)) {}

  template <std::size_t Bytes>
  [[nodiscard]] HWY_INLINE Vector<Bytes> at(std::int64_t /*offset*/) const {
    if constexpr (Bytes == vector_bytes) {
      return pattern_;
    } else {
      return hn::LowerHalf(Tag<Bytes>(), at<2 * Bytes>(0));
    }
  }

 private:
  static HWY_INLINE Vector<vector_bytes> spread(const std::byte* src, int width) {
    if (width == 4) return load_repeated<4, vector_bytes>(src);
    if (width == 2) return load_repeated<2, vector_bytes>(src);
    if (width == 1) return load_repeated<1, vector_bytes>(src);
    if (width == 8) return load_repeated<8, vector_bytes>(src);
    return load_repeated<lane_bytes, vector_bytes>(src);
  }

  Vector<vector_bytes> pattern_;
};

template <std::int64_t Bytes, class Source>
HWY_INLINE void put(std::byte* dst, const Source& source, std::int64_t offset) {
  if constexpr (Bytes > vector_bytes) {
    put<Bytes / 2>(dst, source, offset);
    put<Bytes / 2>(dst, source, offset + (Bytes / 2));
  } else {
    store<Bytes>(source.template at<Bytes>(offset), dst + offset);
  }
}

/// Writes [begin, end), which has from `Bytes` to twice as many, as two parts that may overlap.
template <std::int64_t Bytes, class Source>
HWY_INLINE void put_ends(std::byte* dst, const Source& source, std::int64_t begin,
                         std::int64_t end) {
  put<Bytes>(dst, source, begin);
  put<Bytes>(dst, source, end - Bytes);
}

/// Writes [begin, end), which has at most twice `Bytes`.
template <std::int64_t Bytes, class Source>
HWY_INLINE void put_short(std::byte* dst, const Source& source, std::int64_t begin,
                          std::int64_t end) {
  if (end - begin >= Bytes) {
    put_ends<Bytes>(dst, source, begin, end);
  } else if constexpr (Bytes > 1) {
    put_short<Bytes / 2>(dst, source, begin, end);
  }
}

HWY_INLINE std::int64_t bytes_to_line(const std::byte* dst) {
  return -address_of(dst) & (line_bytes - 1);
}

/// Writes [begin, end), which is a line long or more, with aligned stores between its ends.
template <class Source>
HWY_INLINE void put_long(std::byte* dst, const Source& source, std::int64_t begin, std::int64_t end,
                         int width) {
  put<line_bytes>(dst, source, begin);
  const std::int64_t head = (bytes_to_line(dst + begin + 1) + 1) & -width;
  for (std::int64_t at = begin + head; at < end - line_bytes; at += line_bytes) {
    put<line_bytes>(dst, source, at);
  }
  put<line_bytes>(dst, source, end - line_bytes);
}

/// Writes a run that is longer than two lines. The C library's copy will not do: on Zen 3, its
/// `rep movsb` is 20 times slower when the two sides start a few bytes apart within their pages.
template <class Source>
HWY_INLINE void write_long(std::byte* dst, const std::byte* src, std::int64_t bytes, int width,
                           Lookahead& ahead) {
  const bool paced = ahead.active();
  if (Source::fills && !paced && bytes >= library_fill_bytes &&
      std::equal(src + 1, src + width, src)) {
    std::memset(dst, std::to_integer<int>(*src), static_cast<std::size_t>(bytes));
    return;
  }
  const Source source(src, width);
  for (std::int64_t begin = 0; begin < bytes;) {
    const std::int64_t end = paced && bytes - begin > 2 * burst_bytes ? begin + burst_bytes : bytes;
    put_long(dst, source, begin, end, width);
    ahead.advance(end - begin);
    begin = end;
  }
}

template <class Source>
void write_run(std::byte* dst, const std::byte* src, std::int64_t bytes, int width,
               Lookahead& ahead) {
  if (bytes > 2 * line_bytes) {
    write_long<Source>(dst, src, bytes, width, ahead);
  } else {
    put_short<line_bytes>(dst, Source(src, width), 0, bytes);
    ahead.advance(bytes);
  }
}

template <class Source>
HWY_INLINE void stream_run(std::byte* dst, const std::byte* src, std::int64_t bytes, int width,
                           Lookahead& ahead) {
  const std::int64_t head = bytes_to_line(dst);
  const bool lines_split_pattern = Source::fills && (head & (width - 1)) != 0;
  if (bytes < 2 * line_bytes || lines_split_pattern) {
    write_run<Source>(dst, src, bytes, width, ahead);
    return;
  }
  const Source source(src, width);
  const std::int64_t tail = bytes - ((bytes - head) & (line_bytes - 1));
  if (head != 0) put_short<line_bytes / 2>(dst, source, 0, head);
  for (std::int64_t begin = head; begin < tail; begin += burst_bytes) {
    const std::int64_t end = std::min(begin + burst_bytes, tail);
#pragma GCC unroll 2
    for (std::int64_t at = begin; at < end; at += vector_bytes) {
      hn::Stream(source.template at<vector_bytes>(at), Tag<vector_bytes>(),
                 reinterpret_cast<std::uint8_t*>(dst + at));
    }
    ahead.advance(end - begin);
  }
  if (tail != bytes) put_short<line_bytes / 2>(dst, source, tail, bytes);
}

template <std::int64_t Bytes>
void move_elements(const CopyPlan& /*plan*/, const Sweep& sweep, std::byte* dst,
                   const std::byte* src, Lookahead& ahead) {
  repeat(sweep, dst, src, ahead, Bytes,
         [](std::byte* to, const std::byte* from) HWY_ATTR { std::memmove(to, from, Bytes); });
}

template <class Source, std::int64_t Bytes>
void move_short_runs(const CopyPlan& plan, const Sweep& sweep, std::byte* dst, const std::byte* src,
                     Lookahead& ahead) {
  const std::int64_t bytes = plan.store_bytes;
  const int width = plan.width;
  repeat(sweep, dst, src, ahead, bytes, [=](std::byte* to, const std::byte* from) HWY_ATTR {
    put_ends<Bytes>(to, Source(from, width), 0, bytes);
  });
}

template <class Source>
void move_long_runs(const CopyPlan& plan, const Sweep& sweep, std::byte* dst, const std::byte* src,
                    Lookahead& ahead) {
  const std::int64_t bytes = plan.store_bytes;
  const int width = plan.width;
  for_each_position(sweep, dst, src,
                    [&, bytes, width](std::byte* to, const std::byte* from)
                        HWY_ATTR { write_long<Source>(to, from, bytes, width, ahead); });
}

/// A line that a run covers only in part cannot be streamed, and a store that waits for it holds up
/// all later ones. This walks a sweep some runs ahead, and fetches those lines.
class EdgeFetcher {
 public:
  EdgeFetcher(const Sweep& sweep, const std::byte* dst, std::int64_t run_bytes)
      : starts_(sweep.starts), loop_(sweep.loop), dst_(dst), run_bytes_(run_bytes) {
    for (int i = 0; i < edge_lead_runs; ++i) advance();
  }

  HWY_INLINE void advance() {
    if (starts_.empty()) return;
    const std::byte* const run = dst_ + starts_.front().dst + (index_ * loop_.step.dst);
    if (bytes_to_line(run) != 0) __builtin_prefetch(run, 1);
    if (bytes_to_line(run + run_bytes_) != 0) __builtin_prefetch(run + run_bytes_, 1);
    if (++index_ < loop_.extent) return;
    index_ = 0;
    starts_ = starts_.subspan(1);
  }

 private:
  std::span<const Offsets> starts_;
  CopyAxis loop_;
  const std::byte* dst_;
  std::int64_t run_bytes_;
  std::int64_t index_ = 0;
};

template <class Source>
void stream_runs(const CopyPlan& plan, const Sweep& sweep, std::byte* dst, const std::byte* src,
                 Lookahead& ahead) {
  const std::int64_t bytes = plan.store_bytes;
  const int width = plan.width;
  EdgeFetcher edges(sweep, dst, bytes);
  for_each_position(sweep, dst, src, [&](std::byte* to, const std::byte* from) HWY_ATTR {
    edges.advance();
    stream_run<Source>(to, from, bytes, width, ahead);
  });
}

template <class Source, std::int64_t Bytes = 1>
CopyKernel pick_by_length(const CopyPlan& plan) {
  if constexpr (Bytes > line_bytes) {
    return move_long_runs<Source>;
  } else {
    if constexpr (!Source::fills && Bytes <= lane_bytes) {
      if (plan.store_bytes == Bytes) return move_elements<Bytes>;
    }
    if (plan.store_bytes < 2 * Bytes + (Bytes >= lane_bytes ? 1 : 0)) {
      return move_short_runs<Source, Bytes>;
    }
    return pick_by_length<Source, 2 * Bytes>(plan);
  }
}

CopyKernel pick_run_kernel(const CopyPlan& plan, bool stream) {
  const bool fills = plan.method == CopyMethod::fill;
  if (stream && plan.store_bytes >= 2 * line_bytes) {
    return fills ? stream_runs<Repeated> : stream_runs<Consecutive>;
  }
  return fills ? pick_by_length<Repeated>(plan) : pick_by_length<Consecutive>(plan);
}

RunWriter pick_run_writer(bool fills, bool stream) {
  if (stream) return fills ? stream_run<Repeated> : stream_run<Consecutive>;
  return fills ? write_run<Repeated> : write_run<Consecutive>;
}

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cpu {

HWY_EXPORT(pick_run_kernel);
HWY_EXPORT(pick_run_writer);

CopyKernel run_kernel(const CopyPlan& plan, bool stream) {
  return HWY_DYNAMIC_DISPATCH(pick_run_kernel)(plan, stream);
}

RunWriter run_writer(bool fills, bool stream) {
  return HWY_DYNAMIC_DISPATCH(pick_run_writer)(fills, stream);
}

void fence_streams() { hwy::FlushStream(); }

}  // namespace restride::cpu
#endif
