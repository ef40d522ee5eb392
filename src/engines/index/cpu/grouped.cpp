// Wide rows, taken in the order of their indices: the source and the destination are each passed
// once, and threads get even shares however skewed the indices are.
//
// The sorted entries are cut into chunks of a fixed size, each moved back to the start of its first
// group. A group that holds the starts of several chunks is long: it is cut at those, and its
// pieces are merged at the end.
#include "backends/cpu/threads.hpp"
#include "engines/index/cpu/commit.hpp"
#include "engines/index/cpu/scratch.hpp"
#include "engines/index/cpu/sort.hpp"
#include "engines/index/cpu/strategies.hpp"

namespace restride::index::host {
namespace {

/// The sorted entries of one call.
struct Groups {
  [[nodiscard]] std::int64_t size() const { return std::ssize(entries); }
  [[nodiscard]] std::int64_t chunks() const { return ceil_div(size(), chunk_rows); }
  [[nodiscard]] std::int64_t key(std::int64_t i) const { return entries[i] >> shift; }
  [[nodiscard]] std::int64_t position(std::int64_t i) const {
    return entries[i] & ((std::int64_t{1} << shift) - 1);
  }

  /// The first entry in [begin, end) with this key or a greater one.
  [[nodiscard]] std::int64_t find(std::int64_t least, std::int64_t begin, std::int64_t end) const {
    return std::lower_bound(entries.data() + begin, entries.data() + end, least << shift) -
           entries.data();
  }
  /// Whether a chunk starts in the same group as the one before.
  [[nodiscard]] bool continues(std::int64_t chunk) const {
    return chunk > 0 && chunk < chunks() &&
           key(chunk * chunk_rows) == key((chunk - 1) * chunk_rows);
  }
  [[nodiscard]] std::int64_t start(std::int64_t chunk) const {
    const std::int64_t nominal = std::min(chunk * chunk_rows, size());
    if (chunk == 0 || nominal == size() || continues(chunk)) return nominal;
    return find(key(nominal), nominal - chunk_rows, nominal);
  }

  void keep_last_of_each() {
    std::size_t kept = 0;
    for (std::int64_t i = 0; i < size(); ++i) {
      const bool last = i + 1 == size() || key(i) != key(i + 1);
      entries[kept] = entries[i];
      kept += last ? 1 : 0;
    }
    entries = entries.first(kept);
  }

  std::span<std::int64_t> entries;
  int shift;
  std::int64_t chunk_rows;
};

class Grouped final : public Prepared {
 public:
  Grouped(const Job& job, const Plan& plan)
      : job_(job),
        plan_(plan),
        in_place_(reduces_in_place(job)),
        // Picks and slots. A row of accumulators must fit an arena too.
        feed_(job, plan, {job.arg ? word_bytes : 0, 2 * word_bytes}),
        sorter_(job, plan),
        accumulators_(job, plan),
        commit_(job, accumulators_, /*all_hit=*/true),
        update_(row_loop(job.rules.reduce, working_dtype(job))),
        row_bytes_(accumulators_.bytes(1, feed_.tiling().extent().cols)),
        chunk_rows_(std::max(tuning::min_chunk_rows, plan.task_bytes / row_bytes_)) {}

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    const std::int64_t panels = feed_.tiling().panels();
    const Scratch scratch(sorter_.scratch_bytes() +
                          (panels * ceil_div(job_.length(), chunk_rows_) * row_bytes_));
    const auto entries = sorter_.sort(bindings.index, scratch.data());
    if (!entries) return false;
    bindings.begin_writing(stream);
    Groups groups{*entries, sorter_.position_bits(), chunk_rows_};
    if (!job_.rules.reduce) groups.keep_last_of_each();

    const std::int64_t chunks = groups.chunks();
    const auto for_each_chunk = [&](void (Grouped::*work)(const Task&, Arena&) const) {
      cpu::parallel_for(panels * chunks, 1, [&](std::int64_t begin, std::int64_t end) {
        Arena arena;
        for (std::int64_t number = begin; number < end; ++number) {
          const Block panel = feed_.tiling()[number / chunks * feed_.tiling().panel_blocks()];
          std::byte* const piece = scratch.data() + sorter_.scratch_bytes() + (number * row_bytes_);
          (this->*work)({bindings, groups, panel, number % chunks,
                         accumulators_.place(piece, 1, panel.extent.cols)},
                        arena);
        }
      });
    };
    for_each_chunk(&Grouped::reduce_chunk);
    for (std::int64_t chunk = 1; chunk < chunks; ++chunk) {
      if (!groups.continues(chunk)) continue;
      for_each_chunk(&Grouped::commit_long_group);
      break;
    }
    return true;
  }

 private:
  struct Task {
    const Bindings& bindings;
    const Groups& groups;
    /// Its first block.
    const Block& panel;
    std::int64_t chunk;
    /// For the chunk's piece of a long group.
    Partial piece;
  };

  /// Calls `use(updates, slots)` on blocks of the entries. The slots are the keys, and may be
  /// changed.
  template <class Use>
  void read(const Task& task, std::int64_t begin, std::int64_t end, Arena& arena,
            const Use& use) const {
    const Groups groups = task.groups;
    const Extent most = feed_.tiling().extent();
    Block block = task.panel;
    for (; begin < end; begin += most.rows) {
      const std::int64_t rows = std::min(most.rows, end - begin);
      const std::int64_t known = std::min(rows + most.ahead, groups.size() - begin);
      arena.reset();
      auto* const picks = arena.take<std::int64_t>(known);
      auto* const slots = arena.take<std::int64_t>(known);
      for (std::int64_t i = 0; i < known; ++i) {
        picks[i] = groups.position(begin + i);
        slots[i] = groups.key(begin + i);
      }
      block.extent = {task.panel.extent.cols, rows, known - rows};
      block.picks = picks;
      Updates updates{slots, any_slot, rows, known - rows};
      feed_.read_values(updates, task.bindings, block, arena);
      use(updates, std::span(slots, static_cast<std::size_t>(rows)));
    }
  }

  [[nodiscard]] static Rows rows_of(const Table& table, std::byte* origin, const Task& task,
                                    const std::int64_t* keys) {
    const std::int64_t corner = map::lookup::dot(task.panel.corner, table.walk.strides);
    return Rows::at(table, origin + (corner * size_of(table.walk.dtype)), keys, table.step);
  }

  void commit(const Task& task, const Parts& parts, std::span<const std::int64_t> keys,
              Arena& arena) const {
    commit_(parts, rows_of(job_.dst, task.bindings.source.out, task, keys.data()),
            job_.arg ? rows_of(*job_.arg, task.bindings.arg, task, keys.data()) : Rows{},
            {task.panel.extent.cols, std::ssize(keys)}, arena);
  }

  void reduce_chunk(const Task& task, Arena& arena) const {
    const Groups& groups = task.groups;
    std::int64_t begin = groups.start(task.chunk);
    const std::int64_t end = groups.start(task.chunk + 1);
    if (groups.continues(task.chunk) || groups.continues(task.chunk + 1)) {
      const std::int64_t piece_end = groups.find(groups.key(begin) + 1, begin, end);
      accumulators_.clear(task.piece, 1);
      read(task, begin, piece_end, arena, [&](const Updates& updates, auto /*slots*/) {
        accumulators_.add(task.piece, 0, {.updates = updates, .step = 0});
      });
      begin = piece_end;
    }
    if (!in_place_) return reduce_apart(task, begin, end, arena);
    const auto dst = rows_of(job_.dst, task.bindings.source.out, task, nullptr).target;
    read(task, begin, end, arena, [&](const Updates& updates, auto /*slots*/) {
      update_({dst.data, dst.row_pitch, {.far = true}}, updates);
    });
  }

  /// Reduces whole groups in accumulators that stay in the cache, a few groups at a time.
  void reduce_apart(const Task& task, std::int64_t begin, std::int64_t end, Arena& arena) const {
    const Groups& groups = task.groups;
    const std::int64_t cols = task.panel.extent.cols;
    const std::int64_t most = ceil_div(tuning::group_batch_bytes, row_bytes_);
    const auto dst = rows_of(job_.dst, task.bindings.source.out, task, nullptr).target;
    Arena lasting;
    const Partial rows = accumulators_.place(lasting.take(most * row_bytes_), most, cols);
    auto* const keys = lasting.take<std::int64_t>(most);
    while (begin < end) {
      std::int64_t count = 0;
      std::int64_t stop = begin;
      for (; stop < end && count < most; ++count) {
        keys[count] = groups.key(stop);
        map::lookup::prefetch_run(dst.data + (keys[count] * dst.row_pitch), cols * dst.col_pitch);
        while (stop < end && groups.key(stop) == keys[count]) ++stop;
      }
      accumulators_.clear(rows, count);
      std::int64_t group = 0;
      read(task, begin, stop, arena, [&](const Updates& updates, std::span<std::int64_t> slots) {
        for (std::int64_t& slot : slots) slot = group += slot != keys[group] ? 1 : 0;
        accumulators_.add(rows, 0, {updates});
      });
      commit(task, {rows}, {keys, static_cast<std::size_t>(count)}, arena);
      begin = stop;
    }
  }

  void commit_long_group(const Task& task, Arena& arena) const {
    const Groups& groups = task.groups;
    if (groups.continues(task.chunk) || !groups.continues(task.chunk + 1)) return;
    std::int64_t pieces = 2;
    while (groups.continues(task.chunk + pieces)) ++pieces;
    commit(task, {task.piece, pieces, row_bytes_}, std::array{groups.key(task.chunk * chunk_rows_)},
           arena);
  }

  Job job_;
  Plan plan_;
  bool in_place_;
  Feed feed_;
  Sorter sorter_;
  Accumulators accumulators_;
  Committer commit_;
  UpdateLoop update_;
  /// Of one row of accumulators.
  std::int64_t row_bytes_;
  std::int64_t chunk_rows_;
};

}  // namespace

std::unique_ptr<const Prepared> prepare_grouped(const Job& job, const Plan& plan) {
  return std::make_unique<Grouped>(job, plan);
}

}  // namespace restride::index::host
