#include "engines/index/gpu/owner_kernel.hpp"

#include "engines/gpu/grid.hpp"

namespace restride::index {
namespace {

using lang::Value;

struct Recipe {
  std::int16_t route;
  gpu::Grid grid;
  CellRecipe cells;
  TableRecipe winners;
  /// Along the indexed axis: the positions, and the step of the flat position and of the index.
  gpu::Slot length;
  gpu::Slot position_stride;
  gpu::Slot index_stride;
};

/// Visits, in order, the other positions from `first` on that have the entry's index.
void for_each_equal(const gpu::TracedTable& table, const Recipe& recipe,
                    const PositionReader& reader, const PositionReader::Entry& entry,
                    const Value& own, const Value& first,
                    const std::function<void(const Value& other)>& visit) {
  constexpr int batch = 8;
  lang::Builder& k = own.builder();
  const Value& length = table[recipe.length];
  const auto is_equal = [&](const Value& other) {
    const gpu::CheckedIndex index = reader.index_after(
        entry.place, minimum(other, length - 1) - own, table[recipe.index_stride]);
    return index.in_range & (index.position == entry.index.position) & (other != own);
  };
  // A batch's loads overlap, and most batches hold no equal.
  k.for_range(first, length, batch, [&](const Value& start) {
    Value equals = k.constant(DType::uint32, 0);
    for (int i = 0; i < batch; ++i) equals = select(is_equal(start + i), equals | (1 << i), equals);
    k.when(equals != 0, [&] {
      k.for_range(start, minimum(start + batch, length), 1, [&](const Value& other) {
        k.when(((equals >> cast(other - start, DType::uint32)) & 1) != 0, [&] { visit(other); });
      });
    });
  });
}

void trace_owners(lang::Builder& k, const gpu::TracedTable& table, const PositionReader& reader,
                  const PositionRecipe& positions, const Recipe& recipe) {
  const CellWriter cells(k, reader, recipe.cells);
  const Value winners = k.argument(DType::uint64);
  const Reduction& reduction = recipe.cells.reduction;
  const map::ChunkGrid& grid = positions.source.grid;
  for (const PositionReader::Entry& entry :
       reader.read(map::Place::in_batch(table, grid, gpu::group_index(k, table, recipe.grid)))) {
    const map::Place& place = entry.place;
    const Value& index = entry.index.position;
    const Value own = place.at_first(positions.along);
    const TallyVariable tally(reduction.single(entry.value, own));
    const lang::Variable owns(place.exists() & entry.index.in_range);
    const auto meet = [&](const Value& other) {
      // The last of equals assigns; the first reduces them all.
      owns.set(reduction.assigns() ? k.constant(DType::boolean, 0) : owns.get() & (other > own));
      if (reduction.assigns()) return;
      k.when(owns.get(), [&] {
        const Value first = place.first() + ((other - own) * table[recipe.position_stride]);
        const Value value = reader.read(reader.place(first)).value;
        tally.set(reduction.merged(tally.get(), reduction.single(value, other)));
      });
    };
    if (static_cast<Route>(recipe.route) == Route::pairwise) {
      k.when(owns.get(), [&] {
        for_each_equal(table, recipe, reader, entry, own, reduction.assigns() ? own + 1 : own * 0,
                       meet);
      });
    } else if (static_cast<Route>(recipe.route) == Route::winners) {
      const Value cell = reader.first_cell(recipe.winners, place, index);
      owns.set(owns.get() &
               (k.load(gpu::element_address(winners, cell, own.dtype()), own.dtype()) == own + 1));
    }
    k.when(owns.get(), [&] {
      cells.write(place, index, cells.read(place, index, k.constant(DType::boolean, 1)),
                  tally.get());
    });
  }
}

PositionKernel compile(const Job& job, Route route, const Context& context) {
  gpu::KernelSetup setup("scatter_owned", context.threads());
  map::ChunkPlan plan =
      map::plan_chunks(with_index(job), row_lanes(job), context.hints.assume_wide);
  const bool large =
      context.hints.assume_large ||
      job.source.size() / plan.lanes > std::int64_t{context.caps().processors} * 8192;
  if (large && route != Route::pairwise) plan.items = 2;
  const map::ChunkGridWriter writer(setup.table, job.source.shape, plan);
  const PositionRecipe positions(writer, job, plan);
  const auto add = [&](std::int64_t number) { return setup.table.add(writer.dtype(), number); };
  const Recipe recipe{
      static_cast<std::int16_t>(route),
      gpu::add_grid(setup.table, writer.batches(setup.threads), context.caps(), setup.groups),
      {writer, job},
      route == Route::winners ? TableRecipe(writer, scratch_table(job, writer.dtype(), true))
                              : TableRecipe(),
      add(job.length()),
      add(job.source.out.strides[job.axis]),
      add(job.index.strides[job.axis])};
  setup.key << recipe;
  return {job, positions, std::move(setup),
          [&](lang::Builder& k, const gpu::TracedTable& table, const PositionReader& reader) {
            trace_owners(k, table, reader, positions, recipe);
          },
          context.backend()};
}

}  // namespace

OwnerKernel::OwnerKernel(const Job& job, Route route, const Context& context)
    : kernel_(compile(job, route, context)), cells_(job) {}

}  // namespace restride::index
