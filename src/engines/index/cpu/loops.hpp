// The inner loops of a scatter. They work on accumulators; no reduction means assignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "restride/dtype.hpp"
#include "restride/index_options.hpp"

namespace restride::index::host {

/// Of a slot or a position.
inline constexpr std::int64_t word_bytes = sizeof(std::int64_t);

struct Access {
  /// Whether the cells are worth prefetching.
  bool far = false;
  /// Whether a short line of them is, when it is first used.
  bool cold = false;
  /// Whether neighbouring updates of one slot must reach it one by one.
  bool in_order = false;
  /// The bytes between tuning::lanes copies of the cells, any of which may take an update.
  std::int64_t lane_pitch = 0;
};

/// Slot s is the row of cells that starts `s * pitch` bytes from `data`.
struct Cells {
  std::byte* data = nullptr;
  std::int64_t pitch = 0;
  Access access;
  /// For a width of 1: each update's cells lie this many bytes past those of the one before.
  std::int64_t drift = 0;
  /// And each line's cells this many past those of the line before.
  std::int64_t line_pitch = 0;
};

/// A `last` under which no slot strays.
inline constexpr std::uint64_t any_slot = UINT64_MAX;

/// Rows of `width` values, and the slot that each goes to.
struct Updates {
  /// A slot past `last`, taken as unsigned, is a stray, and is left out.
  const std::int64_t* slots = nullptr;
  std::uint64_t last = 0;
  std::int64_t count = 0;
  /// Further slots and picks that may be read, for prefetching.
  std::int64_t ahead = 0;
  std::int64_t width = 1;
  const std::byte* values = nullptr;
  /// In bytes, from one row to the next.
  std::int64_t pitch = 0;
  /// If set, update i has the values of row `picks[i]`. Only for loops on rows.
  const std::int64_t* picks = nullptr;
  /// For arg loops: where each update is along the indexed axis, counted from 1.
  const std::int64_t* positions = nullptr;
  /// For a width of 1: there are this many lines of `count` updates. Each has its slots `line_step`
  /// past those of the one before; its values are `line_pitch` bytes on, and its positions follow.
  std::int64_t lines = 1;
  std::int64_t line_step = 0;
  std::int64_t line_pitch = 0;

  [[nodiscard]] bool strays(std::int64_t slot) const {
    return static_cast<std::uint64_t>(slot) > last;
  }
  [[nodiscard]] const std::byte* row(std::int64_t i) const {
    return values + ((picks != nullptr ? picks[i] : i) * pitch);
  }
};

/// Gives whether a slot strayed.
using UpdateLoop = bool (*)(Cells cells, Updates updates);
/// For a width of 1.
UpdateLoop element_loop(std::optional<Reduce> reduce, DType dtype);
/// It also reduces 16-bit floats into float32 cells.
UpdateLoop row_loop(std::optional<Reduce> reduce, DType dtype);

/// For min and max. `winners` has an int64 for each cell: its value's position, or 0 for none yet.
using ArgLoop = bool (*)(Cells cells, Cells winners, Updates updates);
ArgLoop element_arg_loop(Reduce reduce, DType dtype);
ArgLoop row_arg_loop(Reduce reduce, DType dtype);

/// Combines one or more adjacent values.
using FoldLoop = void (*)(std::byte* result, const std::byte* values, std::int64_t count);
FoldLoop fold_loop(Reduce reduce, DType dtype);

}  // namespace restride::index::host
