// Each part of the indexed axis fills a dense table of its own. Nothing is written to the
// destination before every index has been seen, so a check costs nothing.
#include <atomic>

#include "backends/cpu/threads.hpp"
#include "engines/index/cpu/bins.hpp"
#include "engines/index/cpu/commit.hpp"
#include "engines/index/cpu/scratch.hpp"
#include "engines/index/cpu/strategies.hpp"

namespace restride::index::host {
namespace {

using map::lookup::along;
using map::lookup::dot;
using map::lookup::Tiling;

/// The destination's cells in the order of a table's, with as few axes as the arrays allow.
struct CellGrid {
  CellGrid(const Job& job, bool by_rows) {
    const auto stride = [&](const Table& of, int axis) {
      return axis == job.axis ? of.step : of.walk.strides[axis];
    };
    std::int64_t volume = 1;
    for (int axis = 0; axis < job.source.shape.size(); ++axis) {
      const std::int64_t count = axis == job.axis ? job.extent : job.source.shape[axis];
      const std::int64_t dst_stride = count > 1 ? stride(job.dst, axis) : 0;
      const std::int64_t arg_stride = count > 1 && job.arg ? stride(*job.arg, axis) : 0;
      if (shape.size() > (by_rows ? 1 : 0) &&
          (count == 1 ||
           (dst_stride == dst.back() * shape.back() && arg_stride == arg.back() * shape.back()))) {
        shape.back() *= count;
      } else {
        shape.push_back(count);
        dst.push_back(dst_stride);
        arg.push_back(arg_stride);
        table.push_back(volume);
      }
      volume *= count;
    }
  }

  Dims shape;
  /// Strides.
  Dims dst;
  Dims arg;
  Dims table;
};

class Tables final : public Prepared {
 public:
  Tables(const Job& job, const Plan& plan)
      : plan_(plan),
        feed_(job, plan),
        accumulators_(job, plan),
        commit_(job, accumulators_, /*all_hit=*/false),
        grid_(job, plan.by_rows),
        cell_tiling_(grid_.shape, {}, 0, {1}),
        dst_bytes_(size_of(job.dst.walk.dtype)),
        raises_(job.rules.bounds == Bounds::raise),
        width_(plan.by_rows ? job.source.shape[0] : 1),
        layout_{job.source.shape} {
    for (int axis = 0; axis < job.source.shape.size(); ++axis) {
      const bool within_slot = plan.by_rows && axis == 0;
      layout_.strides[axis] = within_slot || axis == job.axis ? 0 : slots_;
      if (axis == job.axis) layout_.step = slots_;
      if (!within_slot) slots_ *= axis == job.axis ? job.extent : job.source.shape[axis];
    }
    // An odd number of lines keeps a cell's lanes from having the same low address bits.
    table_bytes_ = accumulators_.bytes(slots_, width_) | cpu::line_bytes;
    if (plan.bin_threads > 0)
      bins_.emplace(job, plan, feed_, layout_, ceil_div(table_bytes_, slots_));
  }

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    const Tiling& tiling = feed_.tiling();
    const Bins* const bins = bins_ && bins_->pay(bindings) ? &*bins_ : nullptr;
    const std::int64_t wanted = plan_.fixed_parts ? tuning::many_panels : threads_for(plan_);
    const std::int64_t parts = std::min({bins != nullptr ? 1 : plan_.parts, tiling.panel_blocks(),
                                         ceil_div(wanted, tiling.panels())});
    const std::int64_t bytes = parts * plan_.lanes * table_bytes_;
    const Scratch scratch(bytes + (bins != nullptr ? bins->scratch_bytes() : 0));
    const Parts tables{accumulators_.place(scratch.data(), slots_, width_), parts * plan_.lanes,
                       table_bytes_};
    const bool strayed = bins != nullptr
                             ? fill_binned(*bins, tables, bindings, scratch.data() + bytes)
                             : fill(tables, bindings);
    if (strayed && raises_) return false;
    bindings.begin_writing(stream);
    commit(tables, bindings);
    return true;
  }

 private:
  void clear(const Parts& tables) const {
    const std::int64_t piece = ceil_div(tuning::task_bytes, ceil_div(table_bytes_, slots_));
    const std::int64_t pieces = ceil_div(slots_, piece);
    const std::int64_t tasks = tables.count * pieces;
    cpu::parallel_for(tasks, grain_for(plan_, tasks, table_bytes_ / pieces),
                      [&](std::int64_t begin, std::int64_t end) {
                        for (std::int64_t task = begin; task < end; ++task) {
                          const Partial table = tables.first.shifted(task / pieces * tables.pitch);
                          const std::int64_t first = task % pieces * piece;
                          accumulators_.clear(accumulators_.from(table, first),
                                              std::min(piece, slots_ - first));
                        }
                      });
  }

  [[nodiscard]] Access access(const Parts& tables) const {
    return {plan_.far, plan_.cold, plan_.bin_threads > 0 && plan_.fixed_parts,
            plan_.lanes > 1 ? tables.pitch : 0};
  }

  /// Gives whether an index strayed.
  [[nodiscard]] bool fill(const Parts& tables, const Bindings& bindings) const {
    const Tiling& tiling = feed_.tiling();
    const std::int64_t parts = tables.count / plan_.lanes;
    // A thread that has a table to itself clears it, which brings it into that thread's cache.
    const bool clears_own = parts > 1 && tiling.panels() == 1;
    if (!clears_own) clear(tables);
    std::atomic<bool> strayed = false;
    const auto fill_part = [&](std::int64_t part, std::int64_t panel, Arena& arena) {
      const Partial table = tables.first.shifted(part * plan_.lanes * tables.pitch);
      for (std::int64_t lane = 0; clears_own && lane < plan_.lanes; ++lane) {
        accumulators_.clear(table.shifted(lane * tables.pitch), slots_);
      }
      const auto [first, last] = share_of(tiling.panel_blocks(), part, parts);
      bool stray = false;
      for (std::int64_t number = first; number < last; ++number) {
        const Block block = tiling[(panel * tiling.panel_blocks()) + number];
        arena.reset();
        const Batch batch = feed_.read(bindings, block, layout_, arena);
        const std::int64_t col = plan_.by_rows ? block.corner[0] : 0;
        stray = accumulators_.add(table, col, batch, access(tables)) || batch.strayed || stray;
      }
      if (stray) strayed = true;
    };

    const std::int64_t tasks = parts * tiling.panels();
    const std::int64_t task_bytes = tiling.panel_blocks() / parts * feed_.block_work_bytes();
    const std::int64_t grain = parts > 1 ? 1 : grain_for(plan_, tasks, task_bytes);
    cpu::parallel_for(tasks, grain, [&](std::int64_t begin, std::int64_t end) {
      Arena arena;
      for (; begin < end; ++begin)
        fill_part(begin / tiling.panels(), begin % tiling.panels(), arena);
    });
    return strayed;
  }

  /// The same for one table that all threads share.
  [[nodiscard]] bool fill_binned(const Bins& bins, const Parts& table, const Bindings& bindings,
                                 std::byte* scratch) const {
    clear(table);
    bool strayed = false;
    for (std::int64_t number = 0; number < bins.rounds(); ++number) {
      const Bins::Round round = bins.sort(number, bindings, scratch);
      strayed = strayed || round.strayed;
      bins.read_all(round, [&](const Batch& batch) {
        accumulators_.add(table.first, 0, batch, access(table));
      });
    }
    return strayed;
  }

  void commit(const Parts& tables, const Bindings& bindings) const {
    const std::int64_t blocks = cell_tiling_.blocks();
    const std::int64_t block_bytes = cell_tiling_.extent().size() * dst_bytes_ * (tables.count + 1);
    const auto commit_block = [&](const Block& block, Arena& arena) {
      const auto rows = [&](std::byte* origin, const Dims& strides, std::int64_t bytes) {
        return Rows{{origin + (dot(block.corner, strides) * bytes), strides[0] * bytes,
                     along(strides, 1) * bytes}};
      };
      const std::int64_t cell = dot(block.corner, grid_.table);
      commit_({accumulators_.from(tables.first, cell / width_, cell % width_), tables.count,
               tables.pitch},
              rows(bindings.source.out, grid_.dst, dst_bytes_),
              rows(bindings.arg, grid_.arg, sizeof(std::int64_t)), block.extent, arena);
    };
    cpu::parallel_for(blocks, grain_for(plan_, blocks, block_bytes),
                      [&](std::int64_t begin, std::int64_t end) {
                        Arena arena;
                        for (; begin < end; ++begin) commit_block(cell_tiling_[begin], arena);
                      });
  }

  Plan plan_;
  Feed feed_;
  Accumulators accumulators_;
  Committer commit_;
  CellGrid grid_;
  Tiling cell_tiling_;
  int dst_bytes_;
  bool raises_;
  /// A table has `slots_` rows of `width_` cells.
  std::int64_t width_;
  std::int64_t slots_ = 1;
  Layout layout_;
  std::int64_t table_bytes_;
  std::optional<Bins> bins_;
};

}  // namespace

std::unique_ptr<const Prepared> prepare_tables(const Job& job, const Plan& plan) {
  return std::make_unique<Tables>(job, plan);
}

}  // namespace restride::index::host
