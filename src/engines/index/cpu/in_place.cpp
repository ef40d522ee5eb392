// Updates go straight to the destination. Each cell gets its own in order, from one thread.
#include "backends/cpu/threads.hpp"
#include "engines/index/cpu/bins.hpp"
#include "engines/index/cpu/check.hpp"
#include "engines/index/cpu/scratch.hpp"
#include "engines/index/cpu/strategies.hpp"

namespace restride::index::host {
namespace {

class InPlace final : public Prepared {
 public:
  InPlace(const Job& job, const Plan& plan)
      : plan_(plan),
        feed_(job, plan),
        layout_(Layout::of(job.dst)),
        width_(size_of(job.dst.walk.dtype)),
        unique_(job.rules.unique),
        access_{plan.far, plan.cold, plan.bin_threads > 0 && job.rules.deterministic},
        update_((plan.by_rows ? row_loop : element_loop)(job.rules.reduce, working_dtype(job))) {
    if (job.rules.bounds == Bounds::raise) check_.emplace(job, plan.task_bytes);
    if (plan.bin_threads > 0) bins_.emplace(job, plan, feed_, layout_, width_);
  }

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    if (bins_ && bins_->pay(bindings)) return run_binned(*bins_, bindings, stream);
    if (check_ && !check_->run(bindings, stream)) return false;
    bindings.begin_writing(stream);
    // A strand is a range of blocks that shares no cell with another.
    const map::lookup::Tiling& tiling = feed_.tiling();
    const std::int64_t strand_blocks = unique_ ? 1 : tiling.panel_blocks();
    const std::int64_t strands = unique_ ? tiling.blocks() : tiling.panels();
    const std::int64_t grain = grain_for(plan_, strands, strand_blocks * feed_.block_work_bytes());
    cpu::parallel_for(strands, grain, [&](std::int64_t begin, std::int64_t end) {
      Arena arena;
      for (std::int64_t number = begin * strand_blocks; number < end * strand_blocks; ++number) {
        arena.reset();
        apply(feed_.read(bindings, tiling[number], layout_, arena), bindings);
      }
    });
    return true;
  }

 private:
  void apply(const Batch& batch, const Bindings& bindings) const {
    update_(batch.cells(bindings.source.out, width_, access_), batch.updates);
  }

  /// If there is one round, sorting it is the check.
  [[nodiscard]] bool run_binned(const Bins& bins, const Bindings& bindings, Stream stream) const {
    if (check_ && bins.rounds() > 1 && !check_->run(bindings, stream)) return false;
    const Scratch scratch(bins.scratch_bytes());
    for (std::int64_t number = 0; number < bins.rounds(); ++number) {
      const Bins::Round round = bins.sort(number, bindings, scratch.data());
      if (check_ && round.strayed) return false;
      if (number == 0) bindings.begin_writing(stream);
      bins.read_all(round, [&](const Batch& batch) { apply(batch, bindings); });
    }
    return true;
  }

  Plan plan_;
  Feed feed_;
  Layout layout_;
  int width_;
  bool unique_;
  Access access_;
  UpdateLoop update_;
  std::optional<Check> check_;
  std::optional<Bins> bins_;
};

}  // namespace

std::unique_ptr<const Prepared> prepare_in_place(const Job& job, const Plan& plan) {
  return std::make_unique<InPlace>(job, plan);
}

}  // namespace restride::index::host
