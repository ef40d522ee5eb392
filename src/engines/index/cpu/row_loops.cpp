// Updates of whole rows, and folds: plain loops that are vectorised for each SIMD target.
#include "backends/cpu/simd.hpp"
#include "engines/index/cpu/reductions.hpp"
#include "engines/index/cpu/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engines/index/cpu/row_loops.cpp"
#include <hwy/foreach_target.h>
// Everything below is compiled once for each target.
#include "backends/cpu/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::index::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using cpu::line_bytes;
using cpu::HWY_NAMESPACE::load_as_floats;
using cpu::HWY_NAMESPACE::loads_as_floats;
using map::lookup::address_at;
using map::lookup::prefetch_at;

/// The bytes of cells for each byte of values.
template <class Rule>
constexpr std::int64_t growth =
    std::int64_t{sizeof(typename Rule::Value)} / std::int64_t{sizeof(typename Rule::Input)};

/// For `Bytes` of values.
template <class Rule, std::int64_t Bytes>
HWY_INLINE void apply_to(std::byte* HWY_RESTRICT cells, const std::byte* HWY_RESTRICT values) {
  if constexpr (requires { requires loads_as_floats<Rule::narrow>; }) {
    const hn::CappedTag<float, Bytes / 2> floats;
    constexpr std::int64_t lanes = hn::MaxLanes(floats);
    const auto* const in = reinterpret_cast<const Rule::Input*>(values);
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < Bytes / 2; i += lanes) {
      std::array<float, lanes> wide;  // NOLINT(*-member-init)
      hn::StoreU(load_as_floats<Rule::narrow>(floats, in + i), floats, wide.data());
      apply_to<Reduction<float, Rule::kind>, sizeof(wide)>(
          cells + (i * sizeof(float)), reinterpret_cast<const std::byte*>(wide.data()));
    }
  } else if constexpr (requires { Rule::kind; }) {
    auto* const out = reinterpret_cast<typename Rule::Value*>(cells);
    const auto* const in = reinterpret_cast<const typename Rule::Input*>(values);
#pragma GCC unroll 1
#pragma GCC ivdep
    for (std::size_t i = 0; i < Bytes / sizeof(*in); ++i) out[i] = Rule::apply(out[i], in[i]);
  } else {
    std::memcpy(cells, values, Bytes);
  }
}

/// For what `bytes` has beyond a multiple of twice `Bytes`.
template <class Rule, std::int64_t Bytes = line_bytes / 2>
HWY_INLINE void apply_to_rest(std::byte* cells, const std::byte* values, std::int64_t bytes) {
  if constexpr (Bytes >= std::int64_t{sizeof(typename Rule::Input)}) {
    const std::int64_t taken = bytes & Bytes;
    if (taken != 0) apply_to<Rule, Bytes>(cells, values);
    apply_to_rest<Rule, Bytes / 2>(cells + (taken * growth<Rule>), values + taken, bytes);
  }
}

struct LaterRow {
  const std::byte* values;
  const std::byte* cells;
  bool cells_are_far;

  template <class Rule>
  HWY_INLINE void prefetch(std::int64_t offset) const {
    prefetch_at(values, offset);
    if (cells_are_far) prefetch_at(cells, offset, growth<Rule>);
  }
};

template <class Rule>
struct RowLoop {
  static constexpr std::int64_t input_bytes = sizeof(typename Rule::Input);

  /// Rows of at least `Bytes`, and less than twice that.
  template <std::int64_t Bytes>
  static bool run_short(const Cells cells, const Updates updates) {
    const std::int64_t bytes = updates.width * input_bytes;
    if constexpr (Bytes > input_bytes) {
      if (bytes < Bytes) return run_short<Bytes / 2>(cells, updates);
    }
    constexpr std::int64_t lead = map::lookup::tuning::max_prefetch_rows;
    const std::int64_t prefetching = cells.access.far ? updates.count + updates.ahead - lead : 0;
    const std::byte* values = updates.values;
    bool strayed = false;
    for (std::int64_t i = 0; i < updates.count; ++i, values += updates.pitch) {
      prefetch_at(values, tuning::stream_lead_bytes);
      if (i < prefetching) {
        const std::byte* const later = address_at(cells.data, updates.slots[i + lead], cells.pitch);
        prefetch_at(later, 0);
        prefetch_at(later, (bytes * growth<Rule>)-1);
      }
      const std::int64_t slot = updates.slots[i];
      if (updates.strays(slot)) [[unlikely]] {
        strayed = true;
        continue;
      }
      std::byte* const row = cells.data + (slot * cells.pitch);
      apply_to<Rule, Bytes>(row, values);
      if (bytes != Bytes)
        apply_to_rest<Rule, Bytes / 2>(row + (Bytes * growth<Rule>), values + Bytes, bytes);
    }
    return strayed;
  }

  static bool run(const Cells cells, const Updates updates) {
    const std::int64_t bytes = updates.width * input_bytes;
    if (bytes < line_bytes && updates.picks == nullptr)
      return run_short<line_bytes / 2>(cells, updates);
    const std::int64_t whole = bytes & -line_bytes;
    const std::int64_t lead = map::lookup::lead_rows(bytes);
    const std::int64_t last_known = updates.count + updates.ahead - 1;
    bool strayed = false;
    for (std::int64_t i = 0; i < updates.count; ++i) {
      const std::int64_t slot = updates.slots[i];
      if (updates.strays(slot)) [[unlikely]] {
        strayed = true;
        continue;
      }
      std::byte* const row = cells.data + (slot * cells.pitch);
      const std::byte* const values = updates.row(i);
      // Each line that is done asks for that line of a later row.
      const std::int64_t later = std::min(i + lead, last_known);
      const LaterRow next{
          address_at(updates.values, updates.picks != nullptr ? updates.picks[later] : i + lead,
                     updates.pitch),
          address_at(cells.data, updates.slots[later], cells.pitch), cells.access.far};
      for (std::int64_t at = 0; at < whole; at += line_bytes) {
        next.prefetch<Rule>(at);
        apply_to<Rule, line_bytes>(row + (at * growth<Rule>), values + at);
      }
      next.prefetch<Rule>(bytes - 1);
      if (whole == bytes) continue;
      next.prefetch<Rule>(whole);
      apply_to_rest<Rule>(row + (whole * growth<Rule>), values + whole, bytes);
    }
    return strayed;
  }
};

template <class Rule>
struct RowArgLoop {
  using T = typename Rule::Value;
  static constexpr std::int64_t piece = 256;

  /// Two loops with no branch, which compilers vectorise where they would not the one.
  static HWY_INLINE void contest(T* HWY_RESTRICT best, std::int64_t* HWY_RESTRICT winners,
                                 const T* HWY_RESTRICT values, std::int64_t count,
                                 std::int64_t position) {
    std::array<hwy::MakeUnsigned<T>, piece> changes;  // NOLINT(*-member-init)
    for (std::int64_t i = 0; i < count; ++i) {
      const T better = Rule::apply(best[i], values[i]);
      changes[i] = steps::bits_of(better) ^ steps::bits_of(best[i]);
      best[i] = better;
    }
    for (std::int64_t i = 0; i < count; ++i) {
      const std::uint64_t change = changes[i];
      const auto wins = -static_cast<std::int64_t>((change | -change) >> 63U);
      winners[i] ^= (winners[i] ^ position) & wins;
    }
  }

  static bool run(const Cells cells, const Cells winners, const Updates updates) {
    const std::int64_t bytes = updates.width * std::int64_t{sizeof(T)};
    const std::int64_t lead = map::lookup::lead_rows(bytes);
    bool strayed = false;
    for (std::int64_t i = 0; i < updates.count; ++i) {
      const std::int64_t slot = updates.slots[i];
      if (updates.strays(slot)) {
        strayed = true;
        continue;
      }
      if (i + lead < updates.count + updates.ahead) {
        map::lookup::prefetch_run(updates.row(i + lead), bytes);
      }
      T* const best = reinterpret_cast<T*>(cells.data + (slot * cells.pitch));
      auto* const winner = reinterpret_cast<std::int64_t*>(winners.data + (slot * winners.pitch));
      const T* const row = reinterpret_cast<const T*>(updates.row(i));
      const std::int64_t position = updates.positions[i];
      // The first to come gives each cell of the row its position, even with the identity.
      if (winner[0] == 0) std::fill_n(winner, updates.width, position);
      for (std::int64_t col = 0; col < updates.width; col += piece) {
        contest(best + col, winner + col, row + col, std::min(piece, updates.width - col),
                position);
      }
    }
    return strayed;
  }
};

template <class Rule>
struct Fold {
  using T = typename Rule::Value;

  static void run(std::byte* result, const std::byte* values, std::int64_t count) {
    constexpr std::int64_t width = sizeof(T);
    constexpr std::int64_t batch = 4 * line_bytes;
    const std::int64_t bytes = count * width;
    alignas(line_bytes) std::array<std::byte, batch> totals;  // NOLINT(*-member-init)
    std::memcpy(totals.data(), values, static_cast<std::size_t>(std::min(bytes, batch)));
    std::int64_t at = batch;
    for (; at + batch <= bytes; at += batch) {
      for (std::int64_t line = 0; line < batch; line += line_bytes) {
        prefetch_at(values, at + line + tuning::stream_lead_bytes);
        apply_to<Rule, line_bytes>(totals.data() + line, values + at + line);
      }
    }
    T total = load<T>(totals.data());
    for (std::int64_t i = width; i < std::min(bytes, batch); i += width) {
      total = Rule::apply(total, load<T>(totals.data() + i));
    }
    for (; at < bytes; at += width) total = Rule::apply(total, load<T>(values + at));
    store(result, total);
  }
};

template <DType dtype>
UpdateLoop widening_loop(Reduce reduce) {
  if (reduce == Reduce::min) return RowLoop<WideningReduction<dtype, Reduce::min>>::run;
  if (reduce == Reduce::max) return RowLoop<WideningReduction<dtype, Reduce::max>>::run;
  if (reduce == Reduce::prod) return RowLoop<WideningReduction<dtype, Reduce::prod>>::run;
  return RowLoop<WideningReduction<dtype, Reduce::sum>>::run;
}

UpdateLoop pick_row_loop(std::optional<Reduce> reduce, DType dtype) {
  if (reduce && dtype == DType::float16) return widening_loop<DType::float16>(*reduce);
  if (reduce && dtype == DType::bfloat16) return widening_loop<DType::bfloat16>(*reduce);
  return update_loop_for<RowLoop>(reduce, dtype);
}

ArgLoop pick_row_arg_loop(Reduce reduce, DType dtype) {
  return extreme_loop_for<RowArgLoop>(reduce, dtype);
}

FoldLoop pick_fold_loop(Reduce reduce, DType dtype) {
  return reducing_loop_for<Fold>(reduce, dtype);
}

}  // namespace
}  // namespace restride::index::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::index::host {

HWY_EXPORT(pick_row_loop);
HWY_EXPORT(pick_row_arg_loop);
HWY_EXPORT(pick_fold_loop);

UpdateLoop row_loop(std::optional<Reduce> reduce, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(pick_row_loop)(reduce, dtype);
}

ArgLoop row_arg_loop(Reduce reduce, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(pick_row_arg_loop)(reduce, dtype);
}

FoldLoop fold_loop(Reduce reduce, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(pick_fold_loop)(reduce, dtype);
}

}  // namespace restride::index::host
#endif
