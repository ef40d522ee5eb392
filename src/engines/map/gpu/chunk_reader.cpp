#include "engines/map/gpu/chunk_reader.hpp"

#include <algorithm>

#include "engines/gpu/checked_index.hpp"
#include "engines/map/gpu/geometry.hpp"

namespace restride::map {

using lang::Value;

ChunkRecipe::ChunkRecipe(const ChunkGridWriter& writer, const Job& job, const ChunkPlan& plan)
    : grid(writer.grid()) {
  const auto add = [&](std::int64_t number) { return writer.table().add(writer.dtype(), number); };
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const bool read_once = plan.spares_cache && plan.inputs[i].access == Access::forward &&
                           streams(job, i) && !is_indirect(job, i);
    inputs.at(i) = {writer.add_linear(job.inputs[i].strides), plan.inputs[i], read_once,
                    is_shared(job, plan, i)};
  }
  for (std::size_t i = 0; i < job.bands.size(); ++i) {
    const Band& band = job.bands[i];
    bands.at(i) = {writer.add_linear(band.steps), add_range(writer.table(), writer.dtype(), band)};
  }
  for (std::size_t i = 0; i < job.lookups.size(); ++i) {
    const auto& [input, index, fill, bounds, extent, stride] = job.lookups[i];
    lookups.at(i) = {input,       index,      fill, static_cast<std::int16_t>(bounds),
                     add(extent), add(stride)};
  }
}

std::vector<ChunkReader::Item> ChunkReader::read(std::span<const Place> places) const {
  const Signature& signature = call_->signature();
  std::vector<Item> items;
  for (const Place& place : places) {
    items.push_back({place, {}, {}, place.first().builder().constant(DType::boolean, 1)});
    for (int band = 0; band < signature.bands; ++band) {
      const auto& [sum, range] = recipe_->bands.at(band);
      items.back().band_bits.push_back(band_bits(*table_, range, place, band_sums(place, sum, 0)));
    }
  }
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const bool shared = recipe_->inputs.at(i).shared != 0;
    for (Item& item : items) {
      item.loaded.push_back(shared && &item != items.data() ? items[0].loaded[i] : load(i, item));
    }
  }
  return items;
}

Value ChunkReader::load(std::size_t input, Item& item) const {
  const Value& first = item.place.first();
  Value moved = first.builder().constant(first.dtype(), 0);
  std::vector<std::pair<Value, Value>> fills;
  for (const ChunkRecipe::Move& move : recipe_->lookups) {
    if (move.input != static_cast<int>(input)) continue;
    const auto bounds = static_cast<Bounds>(move.bounds);
    const gpu::CheckedIndex index(input_of(item, move.index), (*table_)[move.extent], bounds);
    moved = moved + (index.position * (*table_)[move.stride]);
    if (bounds == Bounds::raise) item.in_range = item.in_range & gpu::all_lanes(index.in_range);
    if (bounds == Bounds::skip && move.fill >= 0) {
      fills.emplace_back(index.in_range,
                         call_->scalar(move.fill, call_->signature().inputs[input]));
    }
  }
  Value loaded = load_at(input, item, moved);
  for (const auto& [in_range, fill] : fills) loaded = select(in_range, loaded, fill);
  return loaded;
}

Value ChunkReader::load_at(std::size_t input, const Item& item, const Value& moved) const {
  lang::Builder& k = moved.builder();
  const Signature& signature = call_->signature();
  const Linear& offset = recipe_->inputs.at(input).offset;
  const ChunkAccess how = recipe_->inputs.at(input).how;
  const DType dtype = signature.inputs[input];
  const Place& place = item.place;
  const int lanes = place.lanes();
  // Nothing is read for lanes, given as bits, that all lie on a side which does not use the input.
  const auto fetch = [&](const Value& at, lang::Operand users, int count) {
    const Value address = gpu::element_address(call_->input(input), at, dtype);
    const int alignment = std::min<int>(how.alignment_bytes, count * size_of(dtype));
    if (!signature.sides || signature.read_inside[input] == signature.read_outside[input]) {
      const bool once = recipe_->inputs.at(input).read_once != 0;
      return k.load(address, dtype, count, alignment,
                    once ? lang::CacheHint::read_once : lang::CacheHint::none);
    }
    const Value& inside = item.band_bits[signature.sides->band];
    const Value needed = signature.read_inside[input] ? inside : ~inside;
    return k.load_if((needed & users) != 0, address, dtype, count, alignment);
  };
  const Value at = place.reads(how.access, offset, 0) + moved;
  if (is_vector(how.access)) {
    return fetch(how.access == Access::backward ? at - (lanes - 1) : at, all_bits(lanes), lanes);
  }
  if (at.lanes() == 1) return fetch(at, all_bits(lanes), 1);
  if (how.access == Access::per_row) {
    const Value first_row = bits_below(place.lanes_in_first_row());
    return concat(std::array{fetch(at.lane(0), first_row, 1),
                             fetch(at.lane(1), first_row ^ all_bits(lanes), 1)});
  }
  std::vector<Value> parts;
  parts.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane) parts.push_back(fetch(at.lane(lane), 1 << lane, 1));
  return concat(parts);
}

Value ChunkReader::input_of(const Item& item, std::size_t input) const {
  return item.place.arranged(recipe_->inputs.at(input).how.access, item.loaded[input]);
}

TracedCall::Chunk ChunkReader::chunk_of(const Item& item) const {
  TracedCall::Chunk chunk{item.place.lanes(), {}, item.band_bits};
  for (std::size_t i = 0; i < item.loaded.size(); ++i) chunk.inputs.push_back(input_of(item, i));
  return chunk;
}

}  // namespace restride::map
