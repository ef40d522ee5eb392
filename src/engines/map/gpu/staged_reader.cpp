#include "engines/map/gpu/staged_reader.hpp"

#include "engines/map/gpu/staging.hpp"

namespace restride::map {
namespace {

using lang::Value;

/// Loads the aligned vectors that hold some adjacent elements, and shifts these out of them. That
/// takes a fraction of the cycles that loading them one by one would.
Value load_shifted(const Value& address, DType dtype, int lanes, int alignment) {
  lang::Builder& k = address.builder();
  const int bytes = lanes * size_of(dtype);
  const int unit = std::min(bytes, vector_bytes);
  Value words =
      concat(std::array{k.load(address & -unit, DType::uint32, bytes / 4, unit),
                        k.load((address + (bytes - 1)) & -unit, DType::uint32, unit / 4, unit)});
  for (int step = unit / 2; step >= std::max(alignment, 4); step /= 2) {
    const int kept = words.lanes() - (step / 4);
    words = select((address & step) != 0, words.lanes(step / 4, kept), words.lanes(0, kept));
  }
  if (alignment >= 4) return bitcast(words.lanes(0, bytes / 4), dtype);
  std::vector<Value> shifted;
  for (int word = 0; word < bytes / 4; ++word) {
    const Value pair = bitcast(words.lanes(word, 2), DType::uint64);
    shifted.push_back(cast(pair >> ((address & 3) * 8), DType::uint32));
  }
  return bitcast(concat(shifted), dtype);
}

}  // namespace

StagedInput::StagedInput(const gpu::TracedTable& table, const TileRecipe::Input& recipe,
                         DType dtype, const gpu::Digits& tile)
    : table_(&table),
      recipe_(&recipe),
      dtype_(dtype),
      lowest_(tile(recipe.shared.tile) + table[recipe.lowest]),
      target_(table[recipe.base] + (cast(lowest_, DType::uint32) & (vector_bytes - 1))),
      origin_(target_ + table[recipe.lead]) {}

Value StagedInput::placed(const Value& address) const {
  return recipe_->swizzle == no_slot ? address : swizzled(address, (*table_)[recipe_->swizzle]);
}

void StagedInput::stage(const Value& global_address) const {
  lang::Builder& k = global_address.builder();
  const gpu::TracedTable& table = *table_;
  // Where a copy passes through registers, several loads must be issued before the first store.
  const bool is_async = k.capabilities().has_async_copy;
  const int batch = is_async ? 1 : 4;
  const auto copy_batch = [&](const Value& first) {
    const Value numbers = first + (gpu::ramp(k, DType::uint32, batch) * k.group_threads());
    const gpu::Digits pieces(table, recipe_->piece_radix, numbers);
    const Value sources = (lowest_ + pieces(recipe_->piece_source)) & -vector_bytes;
    const Value addresses = global_address + cast(sources, DType::uint64);
    const Value targets = placed((target_ + pieces(recipe_->piece_target)) & -vector_bytes);
    if (is_async) return stage_piece(targets, addresses, sources);
    const Value exists = (numbers < table[recipe_->pieces]) & (sources < table[recipe_->length]);
    std::vector<Value> words;
    words.reserve(batch);
    for (int n = 0; n < batch; ++n) {
      words.push_back(k.load_if(exists.lane(n), addresses.lane(n), DType::uint32, 4));
    }
    for (int n = 0; n < batch; ++n) {
      k.when(exists.lane(n), [&] { k.store(targets.lane(n), words[n]); });
    }
  };
  k.for_range(k.position(lang::Position::thread), table[recipe_->pieces], k.group_threads() * batch,
              copy_batch);
}

void StagedInput::stage_piece(const Value& target, const Value& address,
                              const Value& source) const {
  lang::Builder& k = target.builder();
  const Value& length = (*table_)[recipe_->length];
  const auto whole = [&] {
    k.stage(target, address,
            recipe_->reads_on != 0 ? lang::CacheHint::reads_on : lang::CacheHint::none);
  };
  if (recipe_->short_last_piece == 0) return k.when(source < length, whole);
  k.when(source < (length & -vector_bytes), whole, [&] {
    k.for_range(source, length, 1, [&](const Value& byte) {
      const Value offset = cast(byte - source, DType::uint32);
      k.store(target + offset, k.load(address + cast(offset, DType::uint64), DType::uint8));
    });
  });
}

Value StagedInput::read(const Place& place, const Value& addresses) const {
  lang::Builder& k = addresses.builder();
  const auto [access, chunk_alignment] = recipe_->how;
  const int lanes = is_vector(access) ? place.lanes() : 1;
  const int alignment = std::min<int>(chunk_alignment, lanes * size_of(dtype_));
  const Value lowest =
      placed(addresses - (access == Access::backward ? (lanes - 1) * size_of(dtype_) : 0));
  std::vector<Value> parts;
  parts.reserve(lowest.lanes());
  for (int part = 0; part < lowest.lanes(); ++part) {
    parts.push_back(is_shifted(dtype_, lanes, alignment)
                        ? load_shifted(lowest.lane(part), dtype_, lanes, alignment)
                        : k.load(lowest.lane(part), dtype_, lanes, alignment));
  }
  return place.arranged(access, concat(parts));
}

}  // namespace restride::map
