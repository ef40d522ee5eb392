#include "engines/index/gpu/positions.hpp"

#include "engines/map/trace.hpp"

namespace restride::index {

using lang::Value;

namespace {

map::Linear add_coordinate(const map::ChunkGridWriter& writer, const Job& job) {
  Dims unit = Dims::filled(job.source.shape.size(), 0);
  unit[job.axis] = 1;
  return writer.add_linear(unit);
}

gpu::Kernel compile(const Job& job, const PositionRecipe& recipe, gpu::KernelSetup setup,
                    const PositionKernel::Body& body, Backend& backend) {
  const map::Signature signature(with_index(job));
  signature.add_to(setup.key << recipe);
  setup.body = [&](lang::Builder& k, const gpu::TracedTable& table) {
    body(k, table, PositionReader(k, table, signature, recipe));
  };
  return {std::move(setup), backend};
}

}  // namespace

map::Job with_index(const Job& job) {
  map::Job positions = job.source;
  positions.inputs.push_back(job.index);
  return positions;
}

PositionRecipe::PositionRecipe(const map::ChunkGridWriter& writer, const Job& job,
                               const map::ChunkPlan& plan)
    : source(writer, with_index(job), plan),
      along(add_coordinate(writer, job)),
      extent(writer.table().add(writer.dtype(), job.extent)),
      bounds(static_cast<std::int16_t>(job.rules.bounds)),
      trusted(is_unsigned(job.index.dtype) && size_of(job.index.dtype) < 4 &&
              job.extent >> (8 * size_of(job.index.dtype)) > 0),
      dtype(static_cast<std::int16_t>(map::storage_of(job.dst.walk.dtype))) {}

PositionRecipe single_positions(gpu::ArgumentTable& table, const Job& job, bool wide) {
  const map::ChunkPlan plan = map::plan_chunks(with_index(job), 1, wide);
  return {{table, job.source.shape, plan}, job, plan};
}

PositionReader::PositionReader(lang::Builder& k, const gpu::TracedTable& table,
                               const map::Signature& signature, const PositionRecipe& recipe)
    : table_(&table), recipe_(&recipe), call_(k, signature), reader_(table, call_, recipe.source) {}

gpu::CheckedIndex PositionReader::checked(const Value& index) const {
  const Value& extent = (*table_)[recipe_->extent];
  if (recipe_->trusted != 0) return {index, extent.dtype()};
  return {index, extent, static_cast<Bounds>(recipe_->bounds)};
}

std::vector<PositionReader::Entry> PositionReader::read(std::span<const map::Place> places) const {
  std::vector<Entry> entries;
  for (const map::ChunkReader::Item& item : reader_.read(places)) {
    entries.push_back(
        {item.place, checked(reader_.input_of(item, index_input())),
         bitcast(call_.evaluate(reader_.chunk_of(item)), static_cast<DType>(recipe_->dtype))});
  }
  return entries;
}

gpu::CheckedIndex PositionReader::index_after(const map::Place& place, const Value& steps,
                                              const Value& stride) const {
  const DType dtype = call_.signature().inputs.back();
  const Value offset =
      place.at_first(recipe_->source.inputs.at(index_input()).offset) + (steps * stride);
  return checked(
      steps.builder().load(gpu::element_address(call_.input(index_input()), offset, dtype), dtype));
}

Value PositionReader::constant() const {
  return bitcast(call_.evaluate({1, {}, {}}), static_cast<DType>(recipe_->dtype));
}

PositionKernel::PositionKernel(const Job& job, const PositionRecipe& recipe, gpu::KernelSetup setup,
                               const Body& body, Backend& backend)
    : kernel_(compile(job, recipe, std::move(setup), body, backend)),
      binder_(with_index(job), false),
      source_inputs_(job.source.inputs.size()) {}

gpu::Kernel::Call PositionKernel::bound(const Bindings& bindings) const {
  SmallVector<const std::byte*, map::max_inputs + 1> inputs(
      bindings.source.inputs.first(source_inputs_));
  inputs.push_back(bindings.index);
  gpu::Kernel::Call call(kernel_);
  binder_.bind(call, {nullptr, inputs, bindings.source.scalars});
  return call;
}

}  // namespace restride::index
