// The direct strategy's kernel: see DirectPlan.
#include "engines/gpu/checked_index.hpp"
#include "engines/gpu/grid.hpp"
#include "engines/map/gpu/chunk_reader.hpp"
#include "engines/map/gpu/chunk_writer.hpp"
#include "engines/map/gpu/geometry.hpp"
#include "engines/map/gpu/plan.hpp"

namespace restride::map {
namespace {

using lang::Value;

struct Recipe {
  ChunkRecipe source;
  gpu::Grid grid;
  Linear out;
  std::int16_t element_alignment_bytes;
  std::int16_t raises;
  /// If the output has ragged gaps: the positions since the last one, and from one to the next.
  Linear since_gap;
  gpu::Slot between_gaps = no_slot;
};

/// Whether `condition` holds in a thread whose chunk shares this one's sector.
Value in_sector(const Value& condition, int chunk_bytes) {
  lang::Builder& k = condition.builder();
  const int threads = std::min(sector_bytes / chunk_bytes, k.capabilities().subgroup_threads);
  return ((k.ballot(condition) >> (k.subgroup_lane() & -threads)) & all_bits(threads)) != 0;
}

void trace_direct(lang::Builder& k, const gpu::TracedTable& table, const Signature& signature,
                  const Recipe& recipe) {
  const Value out = k.argument(DType::uint64);
  const TracedCall call(k, signature);
  const Value alarm = recipe.raises != 0 ? k.argument(DType::uint64) : Value();
  const ChunkReader reader(table, call, recipe.source);
  const DType dtype = signature.out();
  const auto address_of = [&](const Place& place) {
    return gpu::element_address(out, place.at_first(recipe.out), dtype);
  };
  const auto stores = [&](const ChunkReader::Item& item) {
    return item.place.exists() & writes_any(signature, item.band_bits, item.place.lanes(), k);
  };
  const auto finish = [&](const ChunkReader::Item& item, const Value& condition) {
    k.when(condition, [&] {
      const Value address = address_of(item.place);
      const int alignment = recipe.element_alignment_bytes;
      k.store(address, result_of(call, reader.chunk_of(item), address, alignment),
              item.place.lanes() * alignment);
      if (recipe.raises != 0) gpu::sound_alarm_unless(item.in_range, alarm);
    });
  };
  const Value group = gpu::group_index(k, table, recipe.grid);
  const std::vector<ChunkReader::Item> items =
      reader.read(Place::in_batch(table, recipe.source.grid, group));
  const int lanes = recipe.source.grid.lanes;
  const int chunk_bytes = lanes * size_of(dtype);
  for (const ChunkReader::Item& item : items) {
    if (recipe.between_gaps == no_slot) break;
    const Value since_gap = item.place.at_first(recipe.since_gap);
    prefetch_beside_gap(address_of(item.place), chunk_bytes, stores(item) & (since_gap == 0),
                        stores(item) & (since_gap + lanes == table[recipe.between_gaps]));
  }
  for (const ChunkReader::Item& item : items) {
    // A sector is written whole or not at all.
    const bool follows_sector = signature.keeps() && lanes > 1;
    finish(item, follows_sector ? item.place.exists() & in_sector(stores(item), chunk_bytes)
                                : stores(item));
  }
  Place::in_tail(table, recipe.source.grid, group == 0, [&](const Place& place) {
    const ChunkReader::Item item = reader.read(place);
    finish(item, stores(item));
  });
}

}  // namespace

gpu::KernelSetup set_up(const Job& job, const DirectPlan& plan, const Capabilities& caps) {
  gpu::KernelSetup setup("map_direct", plan.threads);
  const ChunkGridWriter writer(setup.table, job.shape, plan.chunks);
  Recipe recipe{{writer, job, plan.chunks},
                gpu::add_grid(setup.table, writer.batches(plan.threads), caps, setup.groups),
                writer.add_linear(job.out.strides),
                static_cast<std::int16_t>(element_alignment(job.out)),
                job.raises()};
  if (plan.prefetches) {
    Dims dense = job.out.strides;
    std::fill(dense.begin() + leading_axes(job.out, job.shape, 1), dense.end(), 0);
    recipe.since_gap = writer.add_linear(dense);
    recipe.between_gaps = setup.table.add(writer.dtype(), dense_length(job));
  }
  const Signature signature(job);
  signature.add_to(setup.key << recipe);
  setup.body = [=](lang::Builder& k, const gpu::TracedTable& table) {
    trace_direct(k, table, signature, recipe);
  };
  return setup;
}

}  // namespace restride::map
