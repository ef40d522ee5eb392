#include "engines/map/gpu/tile_recipe.hpp"

#include <algorithm>

#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/staging.hpp"
#include "engines/map/gpu/tile_runs.hpp"

namespace restride::map {
namespace {

class RecipeWriter {
 public:
  RecipeWriter(const Job& job, const TilePlan& plan, gpu::KernelSetup& setup)
      : job_(job),
        plan_(plan),
        setup_(setup),
        table_(setup.table),
        index_(plan.wide ? DType::uint64 : DType::uint32),
        last_(plan.run_axes - 1),
        tiles_(tile_digits(job, plan)),
        runs_(across_runs(plan)),
        along_(along_run(plan)) {}

  TileRecipe write(const Capabilities& caps) {
    recipe_.lanes = static_cast<std::int16_t>(plan_.lanes);
    recipe_.element_alignment_bytes = static_cast<std::int16_t>(element_alignment(job_.out));
    recipe_.realigns = static_cast<std::int16_t>(plan_.realign > 1);
    recipe_.short_chunks = static_cast<std::int16_t>(has_short_chunks(job_, plan_));
    recipe_.prefetch = plan_.prefetch;
    const std::int64_t tiles = volume_of(extents_of(tiles_));
    recipe_.grid = gpu::add_grid(table_, tiles, caps, setup_.groups);
    recipe_.tiles = table_.add32(tiles);
    recipe_.tile_radix = gpu::add_radix(table_, extents_of(tiles_), DType::uint32);
    recipe_.run_radix = gpu::add_small_radix(table_, extents_of(runs_));
    recipe_.along = {.rows = rows_of(plan_),
                     .radix = gpu::add_small_radix(table_, extents_of(along_)),
                     .row_length = table_.add32(along_[0].extent)};
    recipe_.out = add_linear(job_.out.strides);
    add_threads();
    add_edges();
    for (std::size_t i = 0; i < job_.inputs.size(); ++i) {
      recipe_.inputs.at(i) = add_input(job_.inputs[i], plan_.inputs[i]);
    }
    for (std::size_t i = 0; i < job_.bands.size(); ++i)
      recipe_.bands.at(i) = add_cut(job_.bands[i]);
    return recipe_;
  }

 private:
  gpu::Form add_form(const DigitList& digits, const Dims& strides) {
    return gpu::add_form(table_, extents_of(digits), strides_of(digits, strides), index_);
  }

  TileRecipe::Linear add_linear(const Dims& strides) {
    return {add_form(tiles_, strides), add_form(runs_, strides), add_form(along_, strides)};
  }

  TileRecipe::Limit add_limit(int axis, std::int64_t unit) {
    Dims strides = Dims::filled(job_.shape.size(), 0);
    strides[axis] = unit;
    return {{add_form(tiles_, strides), add_form(runs_, strides), {}},
            table_.add(index_, job_.shape[axis] * unit)};
  }

  void add_threads() {
    const ThreadLayout layout(plan_);
    recipe_.thread_radix = gpu::add_small_radix(table_, layout.extents);
    recipe_.thread_column =
        gpu::add_form(table_, layout.extents, layout.column_strides, DType::uint32);
    recipe_.thread_run = gpu::add_form(table_, layout.extents, layout.run_strides, DType::uint32);
    recipe_.columns = table_.add32(plan_.columns);
    recipe_.column_step = table_.add32(layout.columns);
    recipe_.runs = table_.add32(volume_of(extents_of(runs_)));
    recipe_.run_step = table_.add32(layout.runs);
  }

  void add_edges() {
    const std::int64_t inner = volume_of(plan_.extents, last_);
    recipe_.line = add_limit(last_, inner);
    for (const int axis : plan_.across_axes) {
      if (job_.shape[axis] % plan_.extents[axis] == 0) continue;
      recipe_.limits.at(recipe_.limit_count++) = add_limit(axis, 1);
    }
    if (plan_.realign == 1) return;
    recipe_.run_length = table_.add(index_, run_length(plan_));
    recipe_.phase = table_.add32(job_.out.phase_bytes / size_of(job_.out.dtype));
    recipe_.mask = table_.add32(plan_.realign - 1);
    recipe_.reach_back = table_.add(index_, plan_.halo > 0 ? plan_.realign : 0);
    recipe_.halo = table_.add32(plan_.halo * inner);
  }

  gpu::Form add_shared_form(const Staging& staging, const DigitList& digits, Dims extents = {},
                            Dims strides = {}) {
    for (const Digit& digit : digits) {
      extents.push_back(digit.extent);
      strides.push_back(digit.unit * staging.strides[digit.axis]);
    }
    return gpu::add_form(table_, extents, strides, DType::uint32);
  }

  TileRecipe::Input add_input(const Walk& walk, const Staging& staging) {
    Dims bytes;
    for (int axis = 0; axis < job_.shape.size(); ++axis) bytes.push_back(stride_bytes(walk, axis));
    const std::int64_t start = aligned_start(walk);
    const Dims box = staged_box(plan_);
    DigitList rows;
    for (const int axis : staging.row_axes) rows.push_back({axis, box[axis], 1});

    Dims extents = extents_of(rows);
    Dims sources = strides_of(rows, bytes);
    extents.insert(0, staging.row_pieces);
    sources.insert(0, vector_bytes);

    const TileRecipe::Input input{
        .lowest = table_.add(index_, -start - staging.lead_bytes - (plan_.halo * bytes[last_])),
        .length = table_.add(index_, walk.valid.end - start),
        .short_last_piece = (walk.valid.end - start) % vector_bytes != 0,
        .reads_on = staging.reads_on,
        .pieces = table_.add32(volume_of(extents)),
        .piece_radix = gpu::add_small_radix(table_, extents),
        .piece_source = gpu::add_form(table_, extents, sources, index_),
        .piece_target = add_shared_form(staging, rows, {staging.row_pieces}, {vector_bytes}),
        .base = table_.add32(setup_.shared_bytes),
        .lead = table_.add32(staging.lead_bytes),
        .shared = {add_form(tiles_, bytes), add_shared_form(staging, runs_),
                   add_shared_form(staging, along_)},
        .swizzle = staging.swizzle != 0 ? table_.add32(staging.swizzle) : no_slot,
        .how = staging.how};
    setup_.shared_bytes += staging.bytes;
    return input;
  }

  /// Sums are counted from the start of the halo.
  TileRecipe::Cut add_cut(const Band& band) {
    const auto [least, greatest] = range_of(band, staged_box(plan_));
    const std::int64_t halo = plan_.halo * band.steps[last_];
    return {add_linear(band.steps),
            add_range(table_, index_, {band.steps, band.low + halo, band.high + halo}),
            table_.add(index_, least), table_.add(index_, greatest)};
  }

  // NOLINTBEGIN(*-ref-data-members): it lives for one call.
  const Job& job_;
  const TilePlan& plan_;
  gpu::KernelSetup& setup_;
  gpu::ArgumentTable& table_;
  // NOLINTEND(*-ref-data-members)
  DType index_;
  int last_;
  DigitList tiles_;
  DigitList runs_;
  DigitList along_;
  TileRecipe recipe_;
};

}  // namespace

gpu::KernelSetup set_up(const Job& job, const TilePlan& plan, const Capabilities& caps) {
  gpu::KernelSetup setup("map_tiled", plan.threads);
  const TileRecipe recipe = RecipeWriter(job, plan, setup).write(caps);
  const Signature signature(job);
  signature.add_to(setup.key << recipe);
  setup.body = [=](lang::Builder& k, const gpu::TracedTable& table) {
    trace_tiles(k, table, signature, recipe);
  };
  return setup;
}

}  // namespace restride::map
