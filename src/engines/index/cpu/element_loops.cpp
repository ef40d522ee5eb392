// Updates of single cells.
#include <cmath>
#include <functional>
#include <utility>

#include "engines/index/cpu/reductions.hpp"
#include "engines/index/cpu/tuning.hpp"

namespace restride::index::host {
namespace {

using map::lookup::address_at;
using map::lookup::prefetch_at;

/// Updates are taken this many at a time: a cache line of slots.
constexpr std::int64_t group = 8;

/// Two floats that differ are told apart without a branch that depends on which is greater.
template <class Rule, class T = typename Rule::Value>
[[gnu::always_inline]] inline T apply(T earlier, T later) {
  if constexpr (std::floating_point<T>) {
    if (is_extreme(Rule::kind) && std::islessgreater(earlier, later)) [[likely]] {
      return Rule::kind == Reduce::min ? std::min(earlier, later) : std::max(earlier, later);
    }
  }
  return Rule::apply(earlier, later);
}

[[gnu::always_inline]] inline bool all_equal(const std::int64_t* slots) {
  const auto differs = [&](int i) { return slots[0] ^ slots[i]; };
  if ((differs(2) | differs(5) | differs(7)) != 0) [[likely]]
    return false;
  return (differs(1) | differs(3) | differs(4) | differs(6)) == 0;
}

constexpr std::int64_t lead = map::lookup::tuning::max_prefetch_rows;

/// Calls `update(i, its cell in each table)` for the updates from `first` on that do not stray.
/// Gives whether any do.
template <class Update, std::same_as<Cells>... Tables>
[[gnu::always_inline]] inline bool for_each_update(const Updates& updates, std::int64_t first,
                                                   bool far, const Update& update,
                                                   const Tables&... tables) {
  const std::int64_t prefetching = far ? updates.count + updates.ahead - lead : 0;
  bool strayed = false;
#pragma GCC unroll 1
  for (std::int64_t i = first; i < updates.count; ++i) {
    if (i < prefetching) {
      (prefetch_at(address_at(tables.data, i + lead, tables.drift), updates.slots[i + lead],
                   tables.pitch),
       ...);
    }
    const std::int64_t slot = updates.slots[i];
    if (updates.strays(slot)) [[unlikely]] {
      strayed = true;
    } else {
      update(i, (tables.data + (i * tables.drift) + (slot * tables.pitch))...);
    }
  }
  return strayed;
}

/// Calls `run(line, tables...)` for each line. Gives whether any call does.
template <class Run, std::same_as<Cells>... Tables>
[[gnu::always_inline]] inline bool for_each_line(Updates line, const Run& run, Tables... tables) {
  bool strayed = run(line, tables...);
  for (std::int64_t left = line.lines - 1; left > 0; --left) {
    line.slots += line.line_step;
    line.values += line.line_pitch;
    if (line.positions != nullptr) line.positions += line.count;
    ((tables.data += tables.line_pitch), ...);
    strayed |= run(line, tables...);
  }
  return strayed;
}

template <class Rule>
struct ElementLoop {
  using T = typename Rule::Value;
  static constexpr std::int64_t width = sizeof(T);

  template <std::int64_t Count>
  [[gnu::always_inline]] static T merged(const std::byte* values) {
    if constexpr (Count == 1) {
      return load<T>(values);
    } else {
      return apply<Rule>(merged<Count / 2>(values),
                         merged<Count / 2>(values + (Count / 2 * width)));
    }
  }

  /// The whole groups of dense or equal values, into dense cells.
  [[gnu::noinline]] static bool run_groups(const Cells cells, const Updates updates) {
    constexpr std::int64_t stream_lead = tuning::stream_lead_bytes / sizeof(std::int64_t);
    const Access access = cells.access;
    if (access.cold && std::cmp_less(updates.last, updates.count * group)) {
      map::lookup::prefetch_run(cells.data, static_cast<std::int64_t>(updates.last + 1) * width);
    }
    std::array<T, group> repeated;  // NOLINT(*-member-init)
    repeated.fill(load<T>(updates.values));
    const std::byte* values =
        updates.pitch == 0 ? reinterpret_cast<const std::byte*>(&repeated) : updates.values;
    std::array<std::byte*, tuning::lanes> lanes{};
    for (int lane = 0; lane < tuning::lanes; ++lane) {
      lanes[lane] = cells.data + (lane * access.lane_pitch);
    }
    bool strayed = false;
    const auto update = [&](std::byte* lane, std::int64_t slot, T value) {
      if (updates.strays(slot)) [[unlikely]] {
        strayed = true;
      } else {
        store(lane + (slot * width), apply<Rule>(load<T>(lane + (slot * width)), value));
      }
    };

    const std::int64_t* slots = updates.slots;
    const std::int64_t* const end = slots + (updates.count & -group);
    const std::int64_t* const prefetch_end =
        access.far && updates.count > lead ? end - lead : slots;
    for (; slots != end; slots += group, values += group * updates.pitch) {
      prefetch_at(slots, stream_lead, sizeof(*slots));
      prefetch_at(values, stream_lead, width);
      if (all_equal(slots) && !access.in_order) {
        update(cells.data, slots[0], merged<group>(values));
        continue;
      }
      if (slots < prefetch_end) {
#pragma GCC unroll 8
        for (int i = 0; i < group; ++i) prefetch_at(cells.data, slots[lead + i], width);
      }
#pragma GCC unroll 8
      for (int i = 0; i < group; ++i) {
        update(lanes[i % tuning::lanes], slots[i], load<T>(values + (i * width)));
      }
    }
    return strayed;
  }

  /// The whole groups of lines of dense cells, a group at a time, so that a short line does not pay
  /// for a loop of its own and an update need not wait for the one before. With `Alike` they have
  /// one list of slots.
  template <bool Alike>
  [[gnu::noinline]] static bool run_abreast(const Cells table, const Updates updates) {
    constexpr std::int64_t abreast = tuning::lanes;
    bool strayed = false;
    for (std::int64_t line = 0; line + abreast <= updates.lines; line += abreast) {
      const std::int64_t* slots = updates.slots + (line * updates.line_step);
      const std::byte* values = updates.values + (line * updates.line_pitch);
      std::byte* const cells = table.data + (line * table.line_pitch);
      for (const std::int64_t* const end = slots + updates.count; slots != end;
           ++slots, values += updates.pitch) {
        const std::int64_t first = *slots;
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < abreast; ++i) {
          const std::int64_t slot = Alike || i == 0 ? first : slots[i * updates.line_step];
          if (updates.strays(slot)) [[unlikely]] {
            strayed = true;
            continue;
          }
          std::byte* const cell = cells + (i * table.line_pitch) + (slot * width);
          store(cell, apply<Rule>(load<T>(cell), load<T>(values + (i * updates.line_pitch))));
        }
      }
    }
    return strayed;
  }

  /// Short lines that have one list of slots: each slot is one loop over all the lines.
  [[gnu::noinline]] static bool run_across(const Cells table, const Updates updates) {
    const auto update = [&](std::int64_t i, std::byte* cell) {
      const std::byte* value = updates.values + (i * updates.pitch);
#pragma GCC unroll 4
      for (std::int64_t left = updates.lines; left > 0; --left) {
        store(cell, apply<Rule>(load<T>(cell), load<T>(value)));
        cell += table.line_pitch;
        value += updates.line_pitch;
      }
    };
    return for_each_update(updates, 0, false, update, table);
  }

  static bool run(Cells table, Updates updates) {
    if (updates.line_step == 0 && updates.count < std::min(updates.lines, tuning::short_line)) {
      return run_across(table, updates);
    }
    // Long lists of slots come twice as fast from memory one after the other. With few cells,
    // though, each update would wait for the last.
    const bool long_lists =
        updates.line_step != 0 && updates.count >= tuning::long_line && updates.last >= group;
    if (updates.lines < tuning::lanes || long_lists || table.access.far || table.pitch != width ||
        table.drift != 0) {
      return run_lines(table, updates);
    }
    const bool strayed = updates.line_step == 0 ? run_abreast<true>(table, updates)
                                                : run_abreast<false>(table, updates);
    const std::int64_t done = updates.lines & -tuning::lanes;
    if (done == updates.lines) return strayed;
    updates.lines -= done;
    updates.slots += done * updates.line_step;
    updates.values += done * updates.line_pitch;
    table.data += done * table.line_pitch;
    return run_lines(table, updates) || strayed;
  }

  [[gnu::flatten]] static bool run_lines(const Cells table, const Updates updates) {
    const bool dense = updates.count >= tuning::long_line && table.pitch == width &&
                       table.drift == 0 && (updates.pitch == width || updates.pitch == 0);
    const auto run_from = [](std::int64_t first, const Updates& line, const Cells& cells) {
      const auto update = [&](std::int64_t i, std::byte* cell) {
        store(cell, apply<Rule>(load<T>(cell), load<T>(line.values + (i * line.pitch))));
      };
      return for_each_update(line, first, cells.access.far, update, cells);
    };
    const auto run_dense = [&](const Updates& line, const Cells& cells) {
      const bool strayed = run_groups(cells, line);
      return run_from(line.count & -group, line, cells) || strayed;
    };
    return dense ? for_each_line(updates, run_dense, table)
                 : for_each_line(updates, std::bind_front(run_from, 0), table);
  }
};

template <class Rule>
struct ElementArgLoop {
  using T = typename Rule::Value;

  static bool run_line(const Updates updates, const Cells cells, const Cells winners) {
    const auto update = [&](std::int64_t i, std::byte* cell, std::byte* winner) {
      const T old = load<T>(cell);
      const T best = apply<Rule>(old, load<T>(updates.values + (i * updates.pitch)));
      const auto position = load<std::int64_t>(winner);
      // A mask, since a branch on who wins would often be mispredicted.
      const std::int64_t wins =
          -std::int64_t{(steps::bits_of(best) != steps::bits_of(old)) | (position == 0)};
      store(cell, best);
      store(winner, position ^ ((position ^ updates.positions[i]) & wins));
    };
    return for_each_update(updates, 0, cells.access.far, update, cells, winners);
  }

  static bool run(const Cells cells, const Cells winners, const Updates updates) {
    return for_each_line(updates, run_line, cells, winners);
  }
};

}  // namespace

UpdateLoop element_loop(std::optional<Reduce> reduce, DType dtype) {
  return update_loop_for<ElementLoop>(reduce, dtype);
}

ArgLoop element_arg_loop(Reduce reduce, DType dtype) {
  return extreme_loop_for<ElementArgLoop>(reduce, dtype);
}

}  // namespace restride::index::host
