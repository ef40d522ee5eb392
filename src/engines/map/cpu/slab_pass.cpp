// A large tile, worked through in slabs. The tile is what is prefetched, in long spans; the slab is
// what is rearranged, in a buffer that stays in L1.
#include "engines/map/cpu/pass.hpp"

namespace restride::map::host {
namespace {

class SlabPass final : public Pass {
 public:
  SlabPass(const PassContext& context, std::unique_ptr<const Pass> inner)
      : inner_(std::move(inner)), forecast_(inner_->forecast()) {
    const Dims& slab = context.tile;
    Dims counts = context.whole_tile;
    for (int axis = 0; axis < slab.size(); ++axis) counts[axis] /= slab[axis];
    forecast_.work_bytes *= elements_in(counts);
    forecast_.cycles *= static_cast<double>(elements_in(counts));
    for (const Operand& operand : context.plan.operands) {
      Dims steps = operand.steps;
      for (int axis = 0; axis < slab.size(); ++axis) steps[axis] *= slab[axis];
      offsets_.push_back(offsets_in(counts, steps));
    }
  }

  void run(const Tile& tile, Worker& worker) const override {
    Tile slab;
    for (std::size_t number = 0; number < offsets_[0].size(); ++number) {
      for (std::size_t i = 0; i < offsets_.size(); ++i) {
        slab.origins[i] = tile.origins[i] + offsets_[i][number];
      }
      inner_->run(slab, worker);
    }
  }

  [[nodiscard]] const Forecast& forecast() const override { return forecast_; }

 private:
  std::unique_ptr<const Pass> inner_;
  Forecast forecast_;
  /// For each operand, where each slab starts.
  std::vector<std::vector<std::int64_t>> offsets_;
};

}  // namespace

std::unique_ptr<const Pass> make_slab_pass(const PassContext& context,
                                           std::unique_ptr<const Pass> inner) {
  return std::make_unique<SlabPass>(context, std::move(inner));
}

}  // namespace restride::map::host
