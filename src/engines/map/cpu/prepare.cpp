// Compiles a plan's passes, and deals its tiles out to threads.
#include "engines/map/cpu/prepare.hpp"

#include <algorithm>

#include "backends/cpu/threads.hpp"
#include "backends/cpu/workspace.hpp"
#include "engines/map/cpu/axis_order.hpp"
#include "engines/map/cpu/grid.hpp"
#include "engines/map/cpu/pass.hpp"
#include "engines/map/cpu/tiling.hpp"
#include "engines/map/cpu/tuning.hpp"

namespace restride::map {
namespace host {
namespace {

/// The passes for tiles of one shape.
struct Variant {
  /// In the order of Plan::passes. A skip is null.
  std::vector<std::unique_ptr<const Pass>> passes;
  /// The root band's least and greatest sums in a tile, less the first element's.
  std::pair<std::int64_t, std::int64_t> sums;
};

class Tiled final : public Prepared {
 public:
  Tiled(const Job& job, const Plan& plan, const Hints& hints)
      : grid_(job, plan),
        prefetches_(plan.residence == Residence::memory),
        streams_(std::ranges::any_of(plan.passes, &PassPlan::streams)) {
    if (job.sides) {
      band_position_ = job.sides->band;
      band_ = job.bands[band_position_];
    }
    for (const PassPlan& pass : plan.passes) {
      std::vector<Formula>& formulas = formulas_.emplace_back();
      if (!works_by_rows(pass.kind)) continue;
      for (const int root : pass.roots) formulas.emplace_back(job.function, root, pass.feeds);
    }
    double tile_cycles = 1;
    for (const Dims& tile : grid_.variants()) {
      Variant& variant = variants_.emplace_back();
      const Dims slab = fitted_slab(plan.slab, tile);
      if (job.sides) variant.sums = range_of(band_, tile);
      for (std::size_t i = 0; i < plan.passes.size(); ++i) {
        const PassContext context{job, plan, plan.passes[i], slab, tile};
        const auto& pass = variant.passes.emplace_back(make_pass(context, formulas_[i]));
        if (!pass) continue;
        tile_cycles = std::max(tile_cycles, pass->forecast().cycles);
        if (can_prefetch(pass.get()))
          max_stretches_ = std::max(max_stretches_, pass->listed_stretches());
      }
    }
    if (!hints.assume_large) {
      grain_ = ceil_div(tuning::thread_cycles, static_cast<std::int64_t>(tile_cycles));
      if (2 * grid_.tile_count() <= 3 * grain_)
        grain_ = grid_.tile_count();  // Too little to share.
      // Each range starts without prefetching, and stages again what its tiles share.
      grain_ =
          std::max(grain_, std::min(grid_.tile_count() / tuning::ranges, tuning::max_range_tiles));
    }
  }

  void run(const Bindings& bindings, Stream /*stream*/) const override {
    cpu::parallel_for(grid_.tile_count(), grain_, [&](std::int64_t begin, std::int64_t end) {
      run_tiles(bindings, begin, end);
    });
  }

 private:
  /// Bounds the workspace. Only a split of very short rows passes it, and few tiles are such.
  static constexpr std::int64_t stretch_limit = 4096;

  [[nodiscard]] bool can_prefetch(const Pass* pass) const {
    return prefetches_ && pass != nullptr && pass->listed_stretches() <= stretch_limit;
  }

  std::unique_ptr<const Pass> make_pass(const PassContext& context,
                                        std::span<const Formula> formulas) {
    if (context.pass.kind == PassKind::skip) return nullptr;
    ScratchLayout scratch;
    auto pass = works_by_rows(context.pass.kind) ? make_row_pass(context, scratch, formulas)
                                                 : make_copy_pass(context, scratch);
    scratch_bytes_ = std::max(scratch_bytes_, scratch.bytes());
    if (context.tile == context.whole_tile) return pass;
    return make_slab_pass(context, std::move(pass));
  }

  [[nodiscard]] const Pass* pass_for(const Tile& tile) const {
    const Variant& variant = variants_[tile.variant];
    if (variant.passes.size() == 1) return variant.passes[0].get();
    const std::int64_t least = tile.sums[band_position_] + variant.sums.first;
    const std::int64_t greatest = tile.sums[band_position_] + variant.sums.second;
    if (greatest < band_.low || band_.high < least) return variant.passes[2].get();
    return variant.passes[band_.low <= least && greatest <= band_.high ? 1 : 0].get();
  }

  void run_tiles(const Bindings& bindings, std::int64_t begin, std::int64_t end) const {
    const cpu::Workspace space(scratch_bytes_ + (max_stretches_ * sizeof(cpu::Stretch)));
    Worker worker;
    worker.scratch = space.data();
    auto* const stretches = reinterpret_cast<cpu::Stretch*>(worker.scratch + scratch_bytes_);
    worker.bindings = &bindings;
    worker.in_place = std::ranges::contains(bindings.inputs, bindings.out);
    worker.staged_by = nullptr;

    std::array<Tile, 2> tiles;
    Tile* tile = &tiles.front();
    Tile* next = &tiles.back();
    grid_.locate(begin, bindings, *tile);
    for (std::int64_t number = begin; number < end; ++number, std::swap(tile, next)) {
      const bool has_next = number + 1 < (prefetches_ ? grid_.tile_count() : end);
      if (has_next) grid_.locate(number + 1, bindings, *next);
      const Pass* const pass = pass_for(*tile);
      if (pass == nullptr) continue;
      if (prefetches_) {
        const Pass* const next_pass = has_next ? pass_for(*next) : nullptr;
        worker.ahead =
            can_prefetch(next_pass) ? next_pass->look_ahead(*next, stretches) : cpu::Lookahead();
      }
      pass->run(*tile, worker);
    }
    if (streams_) cpu::fence_streams();
  }

  Grid grid_;
  bool prefetches_;
  bool streams_;
  int band_position_ = 0;
  Band band_;
  std::vector<std::vector<Formula>> formulas_;
  std::vector<Variant> variants_;
  std::int64_t scratch_bytes_ = 0;
  std::int64_t max_stretches_ = 0;
  /// How many tiles a thread takes at once.
  std::int64_t grain_ = 1;
};

}  // namespace
}  // namespace host

std::unique_ptr<const Prepared> prepare_cpu(const Job& job, const Capabilities& capabilities,
                                            const Hints& hints, std::optional<int> shifted_axis) {
  const Job ordered = host::in_cheapest_order(job);
  return std::make_unique<host::Tiled>(
      ordered, host::make_plan(ordered, capabilities, hints, shifted_axis), hints);
}

}  // namespace restride::map
