#include "engines/map/cpu_lookup/moves.hpp"

#include <bit>
#include <cstring>

#include "backends/cpu/movers/kernels.hpp"
#include "engines/map/cpu_lookup/short_lines.hpp"

namespace restride::map::lookup {
namespace {

/// Runs up to this long are copied without a call.
constexpr std::int64_t short_run_bytes = 2 * max_width;
/// Rows that one loop works on together, unless they are long and dense.
constexpr std::int64_t rows_abreast = 4;
constexpr std::int64_t long_line = 8;

/// The offset that an index gives.
[[gnu::always_inline]] inline std::int64_t shifted(const Shift& shift, std::int64_t index,
                                                   bool& strayed) {
  if (shift.strays(index)) [[unlikely]] {
    strayed = true;
    return 0;
  }
  return index * shift.pitch;
}

/// A line of a dense block, picked from a dense line by a dense list of indices.
template <std::size_t Width>
[[gnu::always_inline]] inline bool gather_line(std::byte* out, const std::byte* line,
                                               const std::int64_t* indices, std::int64_t count,
                                               std::uint64_t last) {
  constexpr std::int64_t group = cpu::line_bytes / sizeof(*indices);
  const Shift shift{.pitch = Width, .last = last};
  bool strayed = false;
  const auto move = [&](std::int64_t i) {
    std::memcpy(out + (i * Width), line + shifted(shift, indices[i], strayed), Width);
  };
  for (; count >= group; count -= group, indices += group, out += group * Width) {
    prefetch_at(indices, tuning::prefetch_bytes);
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < group; ++i) move(i);
  }
#pragma GCC unroll 1
  for (std::int64_t i = 0; i < count; ++i) move(i);
  return strayed;
}

template <std::size_t Width>
bool gather_lines(const Target to, const Source from, const Extent extent) {
  const Shift shift = from.shift;
  // A line that is about to be read nearly whole comes faster in order.
  const auto line_bytes = static_cast<std::int64_t>((shift.last + 1) * Width);
  const bool sweeps = from.far && from.row_pitch != 0 && line_bytes <= tuning::cached_bytes &&
                      line_bytes <= extent.cols * cpu::line_bytes;
  bool strayed = false;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const std::byte* const line = from.data + (row * from.row_pitch);
    if (sweeps) {
      prefetch_run(address_at(line, tuning::prefetch_bytes / line_bytes, from.row_pitch),
                   line_bytes);
    }
    strayed |= gather_line<Width>(to.data + (row * to.row_pitch), line,
                                  shift.indices.values + (row * shift.indices.row_step),
                                  extent.cols, shift.last);
  }
  return strayed;
}

/// The whole groups of rows, a group at a time, so that a short row does not pay for a loop of its
/// own. With `Alike` they have one list of indices.
template <std::size_t Width, bool Alike>
bool gather_abreast(const Target to, const Source from, const Extent extent) {
  const Shift shift = from.shift;
  const Indices indices = shift.indices;
  bool strayed = false;
  for (std::int64_t row = 0; row + rows_abreast <= extent.rows; row += rows_abreast) {
    std::byte* out = to.data + (row * to.row_pitch);
    const std::byte* in = from.data + (row * from.row_pitch);
    const std::int64_t* index = indices.values + (row * indices.row_step);
    for (std::int64_t left = extent.cols; left > 0; --left) {
      const std::int64_t first = shifted(shift, *index, strayed);
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < rows_abreast; ++i) {
        const std::int64_t offset =
            Alike || i == 0 ? first : shifted(shift, index[i * indices.row_step], strayed);
        std::memcpy(out + (i * to.row_pitch), in + (i * from.row_pitch) + offset, Width);
      }
      out += to.col_pitch;
      in += from.col_pitch;
      index += indices.col_step;
    }
  }
  return strayed;
}

/// Row by row. With `far`, elements are prefetched: within a long row, and else some rows ahead.
template <std::size_t Width>
bool gather_in_order(const Target to, const Source from, const Extent extent, bool far) {
  constexpr std::int64_t lead = tuning::max_prefetch_rows;
  const Shift shift = from.shift;
  const std::int64_t step = shift.indices.col_step;
  const std::int64_t lead_cols = extent.cols >= 4 * lead ? lead : 0;
  const std::int64_t lead_rows = lead_cols > 0 ? 0 : ceil_div(lead, extent.cols);
  const std::int64_t lead_bytes = (lead_cols * from.col_pitch) + (lead_rows * from.row_pitch);
  const std::int64_t lead_indices = (lead_cols * step) + (lead_rows * shift.indices.row_step);
  bool strayed = false;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    std::byte* out = to.data + (row * to.row_pitch);
    const std::byte* in = from.data + (row * from.row_pitch);
    const std::int64_t* index = shift.indices.values + (row * shift.indices.row_step);
    const auto move = [&] {
      std::memcpy(out, in + shifted(shift, *index, strayed), Width);
      out += to.col_pitch;
      in += from.col_pitch;
      index += step;
    };
    std::int64_t left = extent.cols;
    for (; far && left > lead_cols && row + lead_rows < extent.rows; --left) {
      prefetch_at(in + lead_bytes, index[lead_indices], shift.pitch);
      move();
    }
#pragma GCC unroll 4
    for (; left > 0; --left) move();
  }
  return strayed;
}

/// With no shift.
template <std::size_t Width>
void copy_elements(const Target to, const Source from, const Extent extent) {
  constexpr auto width = static_cast<std::int64_t>(Width);
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    std::byte* const out = to.data + (row * to.row_pitch);
    const std::byte* const in = from.data + (row * from.row_pitch);
    const auto copy = [&](std::int64_t out_pitch, std::int64_t in_pitch) {
#pragma GCC unroll 4
      for (std::int64_t col = 0; col < extent.cols; ++col) {
        std::memcpy(out + (col * out_pitch), in + (col * in_pitch), Width);
      }
    };
    // With constants, a reversal is vectorised.
    if (to.col_pitch == width && from.col_pitch == -width) {
      copy(width, -width);
    } else {
      copy(to.col_pitch, from.col_pitch);
    }
  }
}

/// Leaves out a block's first rows. False if there are no others.
bool skip_rows(Target& to, Source& from, Extent& extent, std::int64_t count) {
  if (count == extent.rows) return false;
  extent.rows -= count;
  to.data += count * to.row_pitch;
  from.data += count * from.row_pitch;
  from.shift.indices.values += count * from.shift.indices.row_step;
  return true;
}

/// Each element has its own index.
template <std::size_t Width>
bool gather_elements(Target to, Source from, Extent extent) {
  const Shift shift = from.shift;
  if (shift.indices.values == &Indices::zero) {
    copy_elements<Width>(to, from, extent);
    return false;
  }
  const bool alike = shift.indices.row_step == 0;
  const bool in_lines = shift.indices.col_step == 1 && shift.pitch == Width &&
                        to.col_pitch == Width && from.col_pitch == 0 &&
                        shift.last < tuning::near_bytes / Width;
  const bool far =
      from.far && shift.pitch != 0 &&
      shift.last >= static_cast<std::uint64_t>(tuning::cached_bytes / std::abs(shift.pitch));
  bool strayed = false;
  if (!far && extent.rows >= rows_abreast && (alike || !in_lines || extent.cols < long_line)) {
    strayed = alike ? gather_abreast<Width, true>(to, from, extent)
                    : gather_abreast<Width, false>(to, from, extent);
    if (!skip_rows(to, from, extent, extent.rows & -rows_abreast)) return strayed;
  }
  return (in_lines ? gather_lines<Width>(to, from, extent)
                   : gather_in_order<Width>(to, from, extent, far)) ||
         strayed;
}

/// Each row has one index. Calls `move(to, from, later)` for each, where `later` is a row that is
/// worth prefetching, or null.
template <class Move>
bool gather_rows(const Target to, const Source from, const Extent extent, std::int64_t run_bytes,
                 const Move& move) {
  const Shift shift = from.shift;
  const std::int64_t lead = lead_rows(run_bytes);
  const std::int64_t prefetching = from.far ? extent.rows + extent.ahead - lead : 0;
  bool strayed = false;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const std::byte* const in = from.data + (row * from.row_pitch);
    const std::byte* const later =
        row < prefetching
            ? address_at(in + (lead * from.row_pitch), shift.indices.at(row + lead, 0), shift.pitch)
            : nullptr;
    move(to.data + (row * to.row_pitch), in + shifted(shift, shift.indices.at(row, 0), strayed),
         later);
  }
  return strayed;
}

/// Rows that are consecutive bytes, or with `fills` one element, and that a library loop writes.
bool write_runs(const Target& to, const Source& from, Extent extent, int width, bool fills) {
  const std::int64_t bytes = extent.cols * width;
  const std::int64_t read_bytes = fills ? width : bytes;
  if (!fills && !to.stream && bytes < tuning::library_copy_bytes) {
    return gather_rows(to, from, extent, bytes,
                       [bytes](std::byte* out, const std::byte* in, const std::byte* later) {
                         if (later != nullptr) prefetch_run(later, bytes);
                         // GCC would turn a memcpy of bounded length into a slow `rep movs`.
                         std::memmove(out, in, static_cast<std::size_t>(bytes));
                       });
  }
  const cpu::RunWriter write = cpu::run_writer(fills, to.stream);
  if (read_bytes < tuning::long_row_bytes) {
    cpu::Lookahead idle;
    return gather_rows(to, from, extent, read_bytes,
                       [=, &idle](std::byte* out, const std::byte* in, const std::byte* later) {
                         if (later != nullptr) prefetch_run(later, read_bytes);
                         write(out, in, bytes, width, idle);
                       });
  }
  const std::array whole{cpu::Stretch{.bytes = static_cast<std::int32_t>(bytes)}};
  return gather_rows(to, from, extent, bytes,
                     [&](std::byte* out, const std::byte* in, const std::byte* later) {
                       cpu::Lookahead ahead;
                       if (later != nullptr)
                         ahead = {whole, &later, (bytes / cpu::line_bytes) + 1, bytes};
                       write(out, in, bytes, width, ahead);
                     });
}

/// Each row is two pieces, which may overlap.
bool gather_short_runs(const Target& to, const Source& from, Extent extent, std::int64_t bytes) {
  const auto half = std::bit_floor(static_cast<std::uint64_t>(std::min(bytes, max_width)));
  return with_width(static_cast<std::int64_t>(half), [&]<std::size_t Half>() {
    return gather_rows(to, from, extent, bytes,
                       [bytes](std::byte* out, const std::byte* in, const std::byte* later) {
                         if (later != nullptr) prefetch_at(later, 0);
                         std::memcpy(out, in, Half);
                         std::memcpy(out + bytes - Half, in + bytes - Half, Half);
                       });
  });
}

void transpose(Target& to, Source& from, Extent& extent) {
  std::swap(to.col_pitch, to.row_pitch);
  std::swap(from.col_pitch, from.row_pitch);
  std::swap(from.shift.indices.col_step, from.shift.indices.row_step);
  extent = {extent.rows, extent.cols};
}

}  // namespace

bool copy_block(Target to, Source from, Extent extent, int width) {
  const std::int64_t bytes = extent.cols * width;
  if (from.shift.indices.col_step == 0 && to.col_pitch == width && extent.cols > 1) {
    if (from.col_pitch == 0 && bytes >= max_width) return write_runs(to, from, extent, width, true);
    if (from.col_pitch == width) {
      if (bytes > short_run_bytes) return write_runs(to, from, extent, width, false);
      if (bytes > max_width || !std::has_single_bit(static_cast<std::uint64_t>(bytes))) {
        return gather_short_runs(to, from, extent, bytes);
      }
      width = static_cast<int>(bytes);
      extent.cols = 1;
    }
  }
  if (!skip_rows(to, from, extent, shuffle_short_lines(to, from, extent, width))) return false;
  // The inner loop should be long, and should follow a source that lies across a buffer.
  const bool is_short =
      extent.cols < std::min<std::int64_t>(extent.rows, from.col_pitch == 0 ? 2 : 8);
  const bool lies_across = from.row_pitch != 0 && std::abs(from.row_pitch) < cpu::line_bytes &&
                           std::abs(from.col_pitch) >= cpu::line_bytes && to.row_pitch == bytes &&
                           from.shift.indices.row_step == 0 && extent.rows >= 8;
  if (is_short || lies_across) transpose(to, from, extent);
  return with_width(width,
                    [&]<std::size_t Width>() { return gather_elements<Width>(to, from, extent); });
}

const std::byte* densely(const Source& from, Extent extent, int width, Arena& arena) {
  if (from.is_list(extent, width)) return from.data;
  std::byte* const buffer = arena.take(extent.size() * width);
  copy_block(Target::dense(buffer, extent, width), from, extent, width);
  return buffer;
}

}  // namespace restride::map::lookup
