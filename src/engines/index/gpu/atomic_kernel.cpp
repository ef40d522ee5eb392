#include "engines/index/gpu/atomic_kernel.hpp"

#include "engines/index/gpu/buffers.hpp"
#include "engines/index/gpu/plan.hpp"

namespace restride::index {
namespace {

using lang::Value;

struct Recipe {
  Reduction reduction;
  AtomicKernel::Addend addend;
  Buffering buffering;
  std::int16_t by_rows;
  std::int16_t merges;
  std::int16_t looks;
  std::int16_t counts;
  std::int16_t raises;
  TableRecipe cells;
  gpu::Slot batches;
  gpu::Slot groups;
  gpu::Slot slots;
  gpu::Slot copies;
  /// The offset of the destination's first cell.
  gpu::Slot lowest;
};

class Tracer {
 public:
  Tracer(lang::Builder& k, const gpu::TracedTable& table, const PositionReader& reader,
         const PositionRecipe& positions, const Recipe& recipe)
      : k_(k),
        table_(table),
        reader_(reader),
        positions_(positions),
        recipe_(recipe),
        updater_(recipe.reduction, k.argument(DType::uint64),
                 recipe.by_rows != 0 ? positions.source.grid.lanes : 1,
                 recipe.counts != 0 ? std::optional(reader.constant()) : std::nullopt),
        alarm_(k.argument(DType::uint64)) {}

  void trace() {
    if (recipe_.buffering == Buffering::table) {
      cells_.emplace(updater_, table_[recipe_.slots], table_[recipe_.copies]);
    } else if (recipe_.buffering != Buffering::none) {
      cache_.emplace(updater_, table_[recipe_.slots], table_[recipe_.copies]);
    }
    if (cells_ || cache_) k_.barrier();

    const map::ChunkGrid& grid = positions_.source.grid;
    const Value& batches = table_[recipe_.batches];
    const Value group = cast(k_.position(lang::Position::group_x), batches.dtype());

    k_.for_range(group, batches, table_[recipe_.groups], [&](const Value& number) {
      // Later positions have larger coordinates: if they come first, most others lose without an
      // atomic.
      const Value batch =
          recipe_.addend == AtomicKernel::Addend::coordinate ? batches - 1 - number : number;
      apply(
          updates_of(reader_.read(map::Place::in_batch(table_, grid, batch)), recipe_.merges != 0));
    });
    map::Place::in_tail(table_, grid, group == 0, [&](const map::Place& place) {
      apply(updates_of({reader_.read(place)}, false));
    });

    if (cells_ || cache_) k_.barrier();
    if (cells_) cells_->flush([&](const Value& cell) { return cell + table_[recipe_.lowest]; });
    if (cache_) cache_->flush();
  }

 private:
  [[nodiscard]] Value addend_of(const PositionReader::Entry& entry) const {
    if (recipe_.counts != 0) return k_.constant(DType::uint32, 1).spread(entry.place.lanes());
    if (recipe_.addend == AtomicKernel::Addend::coordinate)
      return entry.place.at_each(positions_.along, 1);
    return recipe_.reduction.single(entry.value, entry.place.first()).value;
  }

  [[nodiscard]] std::vector<Update> updates_of(const std::vector<PositionReader::Entry>& entries,
                                               bool merges) const {
    std::vector<Update> updates;
    Value in_range = k_.constant(DType::boolean, 1);
    for (const PositionReader::Entry& entry : entries) {
      const map::Place& place = entry.place;
      const Value value = addend_of(entry);
      const Value live = entry.index.in_range & place.exists();
      in_range = in_range & gpu::all_lanes(entry.index.in_range);
      if (recipe_.by_rows != 0) {
        updates.push_back({reader_.first_cell(recipe_.cells, place, entry.index.position),
                           as_parts(value), live});
        continue;
      }
      const Value keys = reader_.each_cell(recipe_.cells, place, entry.index.position);
      for (int lane = 0; lane < place.lanes(); ++lane) {
        updates.push_back(
            {keys.lane(lane), as_parts(value.lane(lane)), live.spread(place.lanes()).lane(lane)});
      }
      if (!merges) continue;
      updater_.merge_neighbours(std::span(updates).last(place.lanes()));
      updater_.merge_across_subgroup(updates.back());
    }
    if (merges && recipe_.by_rows != 0) updater_.merge_neighbours(updates);
    if (recipe_.raises != 0) gpu::sound_alarm_unless(in_range, alarm_);
    return updates;
  }

  void apply(std::vector<Update> updates) const {
    for (Update& update : updates) {
      if (cells_) cells_->add({update.key - table_[recipe_.lowest], update.value, update.live});
      if (cache_) cache_->offer(update);
    }
    if (!cells_) updater_.write_through(updates, recipe_.looks != 0);
  }

  // NOLINTBEGIN(*-ref-data-members): it lives for one call.
  lang::Builder& k_;
  const gpu::TracedTable& table_;
  const PositionReader& reader_;
  const PositionRecipe& positions_;
  const Recipe& recipe_;
  // NOLINTEND(*-ref-data-members)
  Updater updater_;
  Value alarm_;

  std::optional<SharedTable> cells_;
  std::optional<SharedCache> cache_;
};

PositionKernel compile(const Job& job, DType value_dtype, AtomicKernel::Addend addend,
                       const Context& context) {
  const AtomicPlan plan = plan_atomics(job, context.caps(), context.hints, context.tuning);
  gpu::KernelSetup setup("scatter_atomic", plan.threads);
  setup.groups[0] = static_cast<std::uint32_t>(plan.groups);
  setup.shared_bytes = plan.buffer_bytes;
  gpu::ArgumentTable& numbers = setup.table;
  const map::ChunkGridWriter writer(numbers, job.source.shape, plan.chunks);
  Job values = job;
  values.dst.walk.dtype = value_dtype;
  const PositionRecipe positions(writer, values, plan.chunks);
  const Recipe recipe{Reduction(values),
                      addend,
                      plan.buffering,
                      plan.by_rows,
                      plan.merges,
                      plan.looks,
                      plan.counts,
                      job.rules.bounds == Bounds::raise,
                      {writer, job.dst},
                      numbers.add(writer.dtype(), writer.batches(plan.threads)),
                      numbers.add(writer.dtype(), plan.groups),
                      numbers.add32(plan.slots),
                      numbers.add32(plan.copies),
                      numbers.add32(job.dst.walk.valid.begin / size_of(job.dst.walk.dtype))};
  setup.key << recipe;
  return {job, positions, std::move(setup),
          [&](lang::Builder& k, const gpu::TracedTable& table, const PositionReader& reader) {
            Tracer(k, table, reader, positions, recipe).trace();
          },
          context.backend()};
}

}  // namespace

AtomicKernel::AtomicKernel(const Job& job, DType value_dtype, Addend addend, const Context& context)
    : kernel_(compile(job, value_dtype, addend, context)), written_(job.dst.walk.valid) {}

}  // namespace restride::index
