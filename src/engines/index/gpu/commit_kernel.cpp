#include "engines/index/gpu/commit_kernel.hpp"

#include "engines/gpu/grid.hpp"

namespace restride::index {
namespace {

using lang::Value;

map::Linear add_line(const map::ChunkGridWriter& writer, const Job& job) {
  Dims strides = job.source.out.strides;
  strides[job.axis] = 0;
  return writer.add_linear(strides);
}

PositionKernel compile(const Job& job, const std::optional<Table>& totals,
                       const std::optional<Table>& marks, const Context& context) {
  gpu::KernelSetup setup("scatter_commit", context.threads());
  const PositionRecipe positions = single_positions(setup.table, job, context.hints.assume_wide);
  const map::ChunkGridWriter writer(setup.table, cell_shape(job),
                                    {.wide = context.hints.assume_wide});
  const CommitRecipe recipe(writer, job);
  const auto add_table = [&](const std::optional<Table>& cells) {
    return cells ? writer.add_linear(with_step(*cells, job.axis).strides) : map::Linear();
  };
  const gpu::Grid grid =
      gpu::add_grid(setup.table, writer.batches(setup.threads), context.caps(), setup.groups);
  const std::array offsets{add_table(totals), add_table(marks)};
  setup.key << recipe << grid << offsets;
  const auto body = [&](lang::Builder& k, const gpu::TracedTable& table,
                        const PositionReader& reader) {
    const map::Place cell =
        map::Place::in_batch(table, recipe.cells, gpu::group_index(k, table, grid)).front();
    const Value dst = k.argument(DType::uint64);
    const auto load_next = [&](bool exists, const map::Linear& offset, DType dtype) {
      const Value base = k.argument(DType::uint64);
      return exists ? k.load(gpu::element_address(base, cell.at_first(offset), dtype), dtype)
                    : Value();
    };
    const Value total = load_next(totals.has_value(), offsets[0], recipe.reduction.tallied());
    const Value mark = load_next(marks.has_value(), offsets[1], writer.dtype());
    k.when(cell.exists(), [&] { commit(table, recipe, reader, dst, cell, total, mark); });
  };
  return {job, positions, std::move(setup), body, context.backend()};
}

}  // namespace

CommitRecipe::CommitRecipe(const map::ChunkGridWriter& writer, const Job& job)
    : reduction(job),
      marked(static_cast<std::int16_t>(needs_marks(job.rules))),
      cells(writer.grid()),
      dst(writer.add_linear(with_step(job.dst, job.axis).strides)),
      line(add_line(writer, job)),
      position_stride(writer.table().add(writer.dtype(), job.source.out.strides[job.axis])) {}

void commit(const gpu::TracedTable& table, const CommitRecipe& recipe, const PositionReader& reader,
            const Value& dst, const map::Place& cell, const Value& total, const Value& mark) {
  lang::Builder& k = dst.builder();
  const Reduction& reduction = recipe.reduction;
  const Value landed = recipe.marked != 0
                           ? mark != 0
                           : ~same_bits(total, reduction.empty(k, 1, DType::uint32).value);
  k.when(landed, [&] {
    const Value address = gpu::element_address(dst, cell.at_first(recipe.dst), reduction.stored());
    const Value old = k.load(address, reduction.stored(), 1, reduction.alignment_bytes(1));
    if (!reduction.assigns()) return reduction.write(address, old, {total, mark, {}});
    const Value winner = cell.at_first(recipe.line) + ((mark - 1) * table[recipe.position_stride]);
    reduction.write(address, old, {reader.read(reader.place(winner)).value, {}, {}});
  });
}

CommitKernel::CommitKernel(const Job& job, const std::optional<Table>& totals,
                           const std::optional<Table>& marks, const Context& context)
    : kernel_(compile(job, totals, marks, context)), written_(job.dst.walk.valid) {}

}  // namespace restride::index
