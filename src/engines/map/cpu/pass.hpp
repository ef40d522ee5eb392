// A pass compiled for tiles of one shape.
#pragma once

#include <memory>
#include <span>

#include "engines/map/cpu/forecast.hpp"
#include "engines/map/cpu/formula.hpp"

namespace restride::map::host {

class Pass {
 public:
  Pass() = default;
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  virtual ~Pass() = default;

  virtual void run(const Tile& tile, Worker& worker) const = 0;

  [[nodiscard]] virtual const Forecast& forecast() const = 0;

  /// What to prefetch for `tile`, which must outlive the result. A pass for which that differs from
  /// tile to tile builds it in `list`, which has room for listed_stretches().
  [[nodiscard]] virtual cpu::Lookahead look_ahead(const Tile& tile, cpu::Stretch* /*list*/) const {
    return forecast().look_ahead(tile);
  }
  [[nodiscard]] virtual std::int64_t listed_stretches() const { return 0; }
};

/// For a move or an overlay.
std::unique_ptr<const Pass> make_copy_pass(const PassContext& context, ScratchLayout& scratch);

/// To evaluate or to split. `formulas`, one for each root, must outlive the pass.
std::unique_ptr<const Pass> make_row_pass(const PassContext& context, ScratchLayout& scratch,
                                          std::span<const Formula> formulas);

/// Runs `inner`, which has no band, on each slab of a tile.
std::unique_ptr<const Pass> make_slab_pass(const PassContext& context,
                                           std::unique_ptr<const Pass> inner);

}  // namespace restride::map::host
