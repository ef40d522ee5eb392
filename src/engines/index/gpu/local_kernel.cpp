#include "engines/index/gpu/local_kernel.hpp"

#include "engines/gpu/grid.hpp"
#include "engines/index/gpu/buffers.hpp"
#include "engines/index/gpu/commit_kernel.hpp"
#include "engines/index/gpu/local_plan.hpp"
#include "engines/map/gpu/geometry.hpp"

namespace restride::index {
namespace {

using gpu::Digits;
using lang::Value;

/// Positions, or cells, along the folded axes.
struct Space {
  /// `step` is from one group's box to the next.
  Space(gpu::ArgumentTable& table, const Dims& shape, const Dims& box, const Dims& groups,
        const Dims& step)
      : size(table.add32(map::volume_of(shape))),
        box_size(table.add32(map::volume_of(box))),
        radix(gpu::add_radix(table, box, DType::uint32)),
        inner(form(table, box, {1, 0, 0})),
        along(form(table, box, {0, 1, 0})),
        flat(form(table, box, {1, shape[0], shape[0] * shape[1]})),
        origin(form(table, groups, {step[0], step[1] * shape[0], step[2] * shape[0] * shape[1]})) {}

  static gpu::Form form(gpu::ArgumentTable& table, const Dims& extents, const Dims& strides) {
    return gpu::add_form(table, extents, strides, DType::uint32);
  }

  gpu::Slot size;
  gpu::Slot box_size;
  /// Of a number within the box: its first two coordinates, and what it adds to a flat index.
  gpu::Radix radix;
  gpu::Form inner;
  gpu::Form along;
  gpu::Form flat;
  /// The flat index at which a group's box begins.
  gpu::Form origin;
};

struct Recipe {
  CommitRecipe commit;
  std::int16_t merges;
  gpu::Grid grid;
  gpu::Radix group_radix;
  /// The first two coordinates at which a group's cells begin, and the job's first extent.
  gpu::Form first_inner;
  gpu::Form first_index;
  gpu::Slot inner_extent;

  Space positions;
  Space cells;
  /// A position's cell in shared memory is `line + (index - first_index) * index_step`.
  gpu::Form line;
  gpu::Slot index_step;
  gpu::Slot indices;
  gpu::Slot copies;
  gpu::Slot marks_offset;
};

class Tracer {
 public:
  Tracer(lang::Builder& k, const gpu::TracedTable& table, const PositionReader& reader,
         const Recipe& recipe)
      : k_(k),
        table_(table),
        reader_(reader),
        recipe_(recipe),
        reduction_(recipe.commit.reduction),
        dst_(k.argument(DType::uint64)),
        group_(table, recipe.group_radix, gpu::group_index(k, table, recipe.grid)),
        inner_left_(table[recipe.inner_extent] - group_(recipe.first_inner)),
        first_index_(group_(recipe.first_index)) {}

  void trace(int items) {
    const Value& cells = table_[recipe_.cells.box_size];
    if (!reduction_.assigns()) {
      updater_.emplace(reduction_, dst_, 1, std::nullopt);
      totals_.emplace(*updater_, cells, table_[recipe_.copies]);
    }
    if (recipe_.commit.marked != 0) {
      for_each_in_group(cells, [&](const Value& cell) { k_.store(mark_address(cell), cell * 0); });
    }
    k_.barrier();
    k_.for_range(cells * 0, table_[recipe_.positions.box_size], k_.group_threads() * items,
                 [&](const Value& first) { gather(first, items); });
    k_.barrier();
    for_each_in_group(cells, [&](const Value& cell) { write(cell); });
  }

 private:
  struct Found {
    Digits digits;
    Value flat;
    Value exists;
  };

  [[nodiscard]] Found find(const Space& space, const Value& number) const {
    const Digits digits(table_, space.radix, number);
    const Value flat = group_(space.origin) + digits(space.flat);
    return {digits, flat,
            (number < table_[space.box_size]) & (digits(space.inner) < inner_left_) &
                (flat < table_[space.size])};
  }

  [[nodiscard]] Value mark_address(const Value& cell) const {
    return table_[recipe_.marks_offset] + (cell * 4);
  }

  void gather(const Value& first, int items) const {
    std::vector<Found> found;
    std::vector<map::Place> places;
    for (int item = 0; item < items; ++item) {
      found.push_back(find(recipe_.positions, first + k_.position(lang::Position::thread) +
                                                  (item * k_.group_threads())));
      places.push_back(reader_.place(select(found.back().exists, found.back().flat, 0)));
    }
    const std::vector<PositionReader::Entry> entries = reader_.read(places);
    for (int item = 0; item < items; ++item) {
      const Digits& digits = found[item].digits;
      const Value index = entries[item].index.position - first_index_;
      const Value cell = digits(recipe_.line) + (index * table_[recipe_.index_step]);
      const Value live =
          found[item].exists & entries[item].index.in_range & (index < table_[recipe_.indices]);
      if (recipe_.commit.marked != 0)
        k_.when(live, [&] { mark(cell, digits(recipe_.positions.along)); });
      if (!updater_ || !totals_) continue;
      Update update{cell, as_parts(reduction_.single(entries[item].value, cell).value), live};
      if (recipe_.merges != 0) updater_->merge_across_subgroup(update);
      totals_->add(update);
    }
  }

  void mark(const Value& cell, const Value& coordinate) const {
    if (reduction_.assigns())
      return k_.atomic_reduce(AtomicOp::max, mark_address(cell), coordinate + 1);
    k_.atomic_reduce(AtomicOp::add, mark_address(cell), k_.constant(DType::uint32, 1));
  }

  /// No position marks, or adds to, a cell that does not exist.
  void write(const Value& cell) const {
    const Value total = totals_ ? bitcast(totals_->total(cell), reduction_.tallied()) : Value();
    const Value mark =
        recipe_.commit.marked != 0 ? k_.load(mark_address(cell), DType::uint32) : Value();
    const map::Place place(table_, recipe_.commit.cells, find(recipe_.cells, cell).flat, 1);
    commit(table_, recipe_.commit, reader_, dst_, place, total, mark);
  }

  // NOLINTBEGIN(*-ref-data-members): it lives for one call.
  lang::Builder& k_;
  const gpu::TracedTable& table_;
  const PositionReader& reader_;
  const Recipe& recipe_;
  const Reduction& reduction_;
  // NOLINTEND(*-ref-data-members)
  Value dst_;
  Digits group_;
  Value inner_left_;
  Value first_index_;
  std::optional<Updater> updater_;
  std::optional<SharedTable> totals_;
};

PositionKernel compile(const Job& job, const Context& context) {
  const LocalPlan plan = plan_local(job, context.caps(), context.tuning);
  gpu::KernelSetup setup("scatter_local", plan.threads);
  setup.shared_bytes = plan.shared_bytes;
  gpu::ArgumentTable& table = setup.table;
  const Dims& box = plan.box;
  const Dims cells = folded_shape(job, job.extent);
  const Dims lines{box[0], job.length(), box[2]};
  const Dims groups{ceil_div(cells[0], box[0]), ceil_div(cells[1], box[1]),
                    ceil_div(cells[2], box[2])};
  const PositionRecipe positions = single_positions(table, job, false);
  const Recipe recipe{
      .commit = {{table, cell_shape(job), {}}, job},
      .merges = static_cast<std::int16_t>(box[0] == 1),
      .grid = gpu::add_grid(table, map::volume_of(groups), context.caps(), setup.groups),
      .group_radix = gpu::add_radix(table, groups, DType::uint32),
      .first_inner = Space::form(table, groups, {box[0], 0, 0}),
      .first_index = Space::form(table, groups, {0, box[1], 0}),
      .inner_extent = table.add32(cells[0]),
      .positions = {table, folded_shape(job, job.length()), lines, groups, {box[0], 0, box[2]}},
      .cells = {table, cells, box, groups, box},
      .line = Space::form(table, lines, {1, 0, box[0] * box[1]}),
      .index_step = table.add32(box[0]),
      .indices = table.add32(box[1]),
      .copies = table.add32(plan.copies),
      .marks_offset = table.add32(plan.marks_offset_bytes)};
  setup.key << recipe;
  return {job, positions, std::move(setup),
          [&](lang::Builder& k, const gpu::TracedTable& numbers, const PositionReader& reader) {
            Tracer(k, numbers, reader, recipe).trace(context.tuning.local_items);
          },
          context.backend()};
}

}  // namespace

LocalKernel::LocalKernel(const Job& job, const Context& context)
    : kernel_(compile(job, context)), written_(job.dst.walk.valid) {}

}  // namespace restride::index
