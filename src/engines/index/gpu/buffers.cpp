#include "engines/index/gpu/buffers.hpp"

namespace restride::index {

using lang::Value;

SharedTable::SharedTable(const Updater& updater, const Value& cells, const Value& copies)
    : updater_(&updater), cells_(cells), copies_(copies) {
  // Every part of a sum or an extreme has the same identity.
  const Value identity = updater.identity().lane(0);
  // An atomic on a narrow cell reads its whole word.
  const int per_word = std::max(4 / size_of(identity.dtype()), 1);
  for_each_in_group(((cells * copies * updater.cell_parts()) + (per_word - 1)) & -per_word,
                    [&](const Value& part) {
                      cells.builder().store(part * size_of(identity.dtype()), identity);
                    });
}

Value SharedTable::address(const Value& cell, int lane, const Value& copy) const {
  return ((((cell * updater_->cell_parts()) + lane) * copies_) + copy) *
         size_of(updater_->identity().dtype());
}

void SharedTable::add(const Update& update) const {
  lang::Builder& k = cells_.builder();
  const Value copy = k.position(lang::Position::thread) & (copies_ - 1);
  k.when(update.live, [&] {
    for (int lane = 0; lane < update.value.lanes(); ++lane) {
      updater_->reduce_at(address(update.key, lane, copy), update.value.lane(lane));
    }
  });
}

Value SharedTable::total(const Value& cell) const {
  lang::Builder& k = cells_.builder();
  const Value identity = updater_->identity().lanes(0, updater_->cell_parts());
  const lang::Variable sum(identity);
  k.for_range(copies_ * 0, copies_, 1, [&](const Value& turn) {
    // Each thread starts at another copy, and so in another bank.
    const Value copy = (turn + cell) & (copies_ - 1);
    std::vector<Value> parts;
    parts.reserve(identity.lanes());
    for (int lane = 0; lane < identity.lanes(); ++lane) {
      parts.push_back(k.load(address(cell, lane, copy), identity.dtype()));
    }
    sum.set(combine(updater_->reduce(), sum.get(), concat(parts)));
  });
  return sum.get();
}

void SharedTable::flush(const std::function<Value(const Value&)>& key_of) const {
  const Value identity = updater_->identity().lanes(0, updater_->cell_parts());
  for_each_in_group(cells_, [&](const Value& cell) {
    const Value sum = total(cell);
    updater_->write_through(std::array{Update{key_of(cell), sum, ~same_bits(sum, identity)}});
  });
}

SharedCache::SharedCache(const Updater& updater, const Value& slots, const Value& copies)
    : updater_(&updater), slots_(slots), copies_(copies) {
  lang::Builder& k = slots.builder();
  const Value& identity = updater.identity();
  for_each_in_group(slots, [&](const Value& slot) {
    k.store(slot * 4, no_key(k, DType::uint32));
    for (int lane = 0; lane < identity.lanes(); ++lane)
      k.store(address(slot, lane), identity.lane(lane));
  });
}

Value SharedCache::address(const Value& slot, int lane) const {
  return (slots_ * 4) + (((slots_ * lane) + slot) * size_of(updater_->identity().dtype()));
}

void SharedCache::offer(Update& update) const {
  constexpr std::int64_t golden_ratio = 0x9E3779B1;
  lang::Builder& k = slots_.builder();
  const Value vacant = no_key(k, DType::uint32);
  const Value copy =
      (k.position(lang::Position::thread) / k.capabilities().subgroup_threads) & (copies_ - 1);
  // The copy is the slot's high part, so that a subgroup's slots fall in all banks.
  const Value share = slots_ / copies_;
  const Value slot = multiply_high(update.key * golden_ratio, share) + (copy * share);
  const lang::Variable owner(k.atomic_load(slot * 4, DType::uint32));
  k.when(update.live & (owner.get() == vacant), [&] {
    const Value earlier = k.compare_exchange(slot * 4, vacant, update.key);
    owner.set(select(earlier == vacant, update.key, earlier));
  });
  const Value hit = update.live & (owner.get() == update.key);
  k.when(hit, [&] {
    for (int lane = 0; lane < update.value.lanes(); ++lane)
      updater_->reduce_at(address(slot, lane), update.value.lane(lane));
  });
  update.live = update.live & ~hit;
}

void SharedCache::flush() const {
  lang::Builder& k = slots_.builder();
  const Value& identity = updater_->identity();
  for_each_in_group(slots_, [&](const Value& slot) {
    const Value key = k.load(slot * 4, DType::uint32);
    std::vector<Value> lanes;
    lanes.reserve(identity.lanes());
    for (int lane = 0; lane < identity.lanes(); ++lane)
      lanes.push_back(k.load(address(slot, lane), identity.dtype()));
    updater_->write_through(
        std::array{Update{key, concat(lanes), key != no_key(k, DType::uint32)}});
  });
}

}  // namespace restride::index
