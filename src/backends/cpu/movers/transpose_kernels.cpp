// Transposes in registers.
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/movers/transpose_kernels.cpp"
#include <hwy/foreach_target.h>
// Everything below is compiled once for each target.
#include "backends/cpu/movers/sweep_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

/// Reads `LoadBytes` of some rows, and writes `StoreBytes` of some columns. Each 16-byte lane turns
/// a square of its own, so no shuffle crosses lanes.
template <int Width, int LoadBytes, int StoreBytes>
class Square {
 public:
  static constexpr int rows = StoreBytes / Width;
  static constexpr int columns = LoadBytes / Width;

  static HWY_INLINE void turn(std::byte* dst, const std::int64_t* dst_columns, const std::byte* src,
                              const std::int64_t* src_rows) {
    Registers values;
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) {
      const Lane low = load_repeated<LoadBytes>(src + src_rows[i % rows]);
      if constexpr (StoreBytes > lane_bytes) {
        const Lane high = load_repeated<LoadBytes>(src + src_rows[i + side]);
        values[i] = hn::Combine(Tag<bytes>(), high, low);
      } else {
        values[i] = low;
      }
    }
    interleave<side>(values);
#pragma GCC unroll 16
    for (int i = 0; i < columns; ++i) {
      if constexpr (StoreBytes < lane_bytes) {
        store<StoreBytes>(hn::LowerHalf(Tag<StoreBytes>(), values[i]), dst + dst_columns[i]);
      } else {
        store<StoreBytes>(values[i], dst + dst_columns[i]);
      }
    }
  }

 private:
  static constexpr int side = lane_bytes / Width;
  static constexpr int bytes = std::max(StoreBytes, lane_bytes);
  using Registers = Vectors<bytes, side>;

  /// log2(side) perfect shuffles make a transpose.
  template <int Left>
  static HWY_INLINE void interleave(Registers& values) {
    if constexpr (Left > 1) {
      const hn::Repartition<hwy::UnsignedFromSize<Width>, Tag<bytes>> elements;
      Registers mixed;
#pragma GCC unroll 8
      for (int i = 0; i < side / 2; ++i) {
        const auto a = hn::BitCast(elements, values[i]);
        const auto b = hn::BitCast(elements, values[i + (side / 2)]);
        mixed[2 * i] = hn::BitCast(Tag<bytes>(), hn::InterleaveLower(elements, a, b));
        mixed[(2 * i) + 1] = hn::BitCast(Tag<bytes>(), hn::InterleaveUpper(elements, a, b));
      }
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i) values[i] = mixed[i];
      interleave<Left / 2>(values);
    }
  }
};

/// Turns a square's height of rows, a line of each at a time. At an odd edge, squares overlap.
template <int Width, class Turner>
HWY_INLINE void turn_strip(const Matrix& matrix, std::byte* dst, const std::byte* src,
                           const std::int64_t* src_rows, const std::int64_t* next_rows,
                           Lookahead& ahead) {
  constexpr std::int64_t line_columns = line_bytes / Width;
  const std::int64_t* const dst_columns = matrix.dst_columns.data();
  const std::int64_t columns = std::ssize(matrix.dst_columns);
  // Crowded rows are first copied side by side, so that each line is fetched once.
  const bool crowded = Width <= 2 && matrix.crowded;
  alignas(line_bytes) std::array<std::byte, Turner::rows * line_bytes> lines;
  std::array<std::int64_t, Turner::rows> rows;
  for (int i = 0; i < Turner::rows; ++i) rows[i] = crowded ? i * line_bytes : src_rows[i];

  for (std::int64_t begin = 0; begin < columns; begin += line_columns) {
    const std::int64_t end = std::min(begin + line_columns, columns);
    const std::byte* from = src;
    std::int64_t first = 0;
    if (crowded) {
      first = end - line_columns;
      for (int i = 0; i < Turner::rows; ++i) {
        for (std::int64_t at = 0; at < line_bytes; at += vector_bytes) {
          store<vector_bytes>(load<vector_bytes>(src + src_rows[i] + (first * Width) + at),
                              lines.data() + (i * line_bytes) + at);
        }
      }
      from = lines.data();
    } else if (ahead.active()) {  // A large tile waits in L2 at best.
      for (int i = 0; i < Turner::rows; ++i)
        __builtin_prefetch(src + next_rows[i] + (begin * Width));
    }
#pragma GCC unroll 1
    for (std::int64_t next = begin; next < end; next += Turner::columns) {
      const std::int64_t column = std::min(next, columns - Turner::columns);
      Turner::turn(dst, dst_columns + column, from + ((column - first) * Width), rows.data());
    }
    ahead.advance((end - begin) * Width * Turner::rows);
  }
}

/// For rows shorter than a line, where a strip would cost more to set up than its few squares do:
/// each column of squares, from top to bottom.
template <int Width, class Turner>
HWY_INLINE void turn_narrow(const Matrix& matrix, std::byte* dst, const std::byte* src,
                            Lookahead& ahead) {
  constexpr std::int64_t burst_rows = 2 * burst_bytes / lane_bytes;
  const std::int64_t* const src_rows = matrix.src_rows.data();
  const std::int64_t rows = std::ssize(matrix.src_rows);
  const std::int64_t columns = std::ssize(matrix.dst_columns);
  for (std::int64_t begin = 0; begin < rows; begin += burst_rows) {
    const std::int64_t end = std::min(begin + burst_rows, rows);
    for (std::int64_t next = 0; next < columns; next += Turner::columns) {
      const std::int64_t column = std::min(next, columns - Turner::columns);
      std::array<std::int64_t, Turner::columns> targets;
      std::copy_n(&matrix.dst_columns[column], Turner::columns, targets.begin());
#pragma GCC unroll 1
      for (std::int64_t at = begin; at < end; at += Turner::rows) {
        const std::int64_t row = std::min(at, rows - Turner::rows);
        Turner::turn(dst + (row * Width), targets.data(), src + (column * Width), src_rows + row);
      }
    }
    ahead.advance((end - begin) * columns * Width);
  }
}

template <int Width, int LoadBytes, int StoreBytes>
void transpose(const CopyPlan& plan, const Sweep& sweep, std::byte* dst, const std::byte* src,
               Lookahead& ahead) {
  using Turner = Square<Width, LoadBytes, StoreBytes>;
  const std::int64_t* const src_rows = plan.matrix.src_rows.data();
  const std::int64_t rows = std::ssize(plan.matrix.src_rows);
  const bool narrow = std::ssize(plan.matrix.dst_columns) * Width < line_bytes;
  for_each_position(sweep, dst, src, [&](std::byte* to, const std::byte* from) HWY_ATTR {
    if (narrow) return turn_narrow<Width, Turner>(plan.matrix, to, from, ahead);
    for (std::int64_t next = 0; next < rows; next += Turner::rows) {
      const std::int64_t row = std::min(next, rows - Turner::rows);
      const std::int64_t next_row = std::min(next + Turner::rows, rows - Turner::rows);
      turn_strip<Width, Turner>(plan.matrix, to + (row * Width), from, src_rows + row,
                                src_rows + next_row, ahead);
    }
  });
}

template <int Width, int LoadBytes>
CopyKernel pick_by_store(const CopyPlan& plan) {
  if constexpr (vector_bytes > lane_bytes) {
    if (plan.store_bytes > lane_bytes) return transpose<Width, LoadBytes, 2 * lane_bytes>;
  }
  if constexpr (Width < lane_bytes / 2) {
    if (plan.store_bytes < lane_bytes) return transpose<Width, LoadBytes, lane_bytes / 2>;
  }
  return transpose<Width, LoadBytes, lane_bytes>;
}

template <int Width>
CopyKernel pick_by_width(const CopyPlan& plan) {
  if constexpr (Width < lane_bytes) {
    if (plan.width > Width) return pick_by_width<2 * Width>(plan);
  }
  if constexpr (Width < lane_bytes / 2) {
    if (plan.load_bytes < lane_bytes) return pick_by_store<Width, lane_bytes / 2>(plan);
  }
  return pick_by_store<Width, lane_bytes>(plan);
}

CopyKernel pick_transpose_kernel(const CopyPlan& plan) { return pick_by_width<1>(plan); }

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cpu {

HWY_EXPORT(pick_transpose_kernel);

CopyKernel transpose_kernel(const CopyPlan& plan) {
  return HWY_DYNAMIC_DISPATCH(pick_transpose_kernel)(plan);
}

}  // namespace restride::cpu
#endif
