#include "engines/index/gpu/updates.hpp"

namespace restride::index {

using lang::Value;

Updater::Updater(const Reduction& reduction, const Value& dst, int cells,
                 std::optional<Value> weight)
    : k_(&dst.builder()),
      reduce_(reduction.reduce()),
      dtype_(reduction.tallied()),
      dst_(dst),
      weight_(std::move(weight)),
      identity_(weight_ ? k_->constant(DType::uint32, 0)
                        : as_parts(reduction.empty(*k_, cells, DType::uint32).value)) {}

void Updater::merge_neighbours(std::span<Update> updates) const {
  for (std::size_t i = 1; i < updates.size(); ++i) {
    Update& earlier = updates[i - 1];
    Update& later = updates[i];
    const Value same = earlier.live & later.live & (earlier.key == later.key);
    later.value = select(same, combine(reduce_, earlier.value, later.value), later.value);
    earlier.live = earlier.live & ~same;
  }
}

void Updater::merge_across_subgroup(Update& update) const {
  const int width = k_->capabilities().subgroup_threads;
  const Value lane = k_->subgroup_lane();
  const Value key = select(update.live, update.key, no_key(*k_, update.key.dtype()));
  const Value leads = (lane == 0) | (k_->shuffle(key, lane - 1) != key);
  const Value followers = k_->ballot(~leads);
  const lang::Variable value(update.value);
  k_->when(followers != 0, [&] {
    const Value after = followers >> lane >> 1;
    for (int distance = 1; distance < width; distance *= 2) {
      const Value own = value.get();
      const Value other = k_->shuffle(own, lane + distance);
      value.set(select((~after & ((std::int64_t{1} << distance) - 1)) == 0,
                       combine(reduce_, own, other), own));
    }
  });
  update = {update.key, value.get(), update.live & leads};
}

void Updater::reduce_at(const Value& address, const Value& value) const {
  if (reduce_ == Reduce::prod) {
    for (int lane = 0; lane < value.lanes(); ++lane) {
      k_->atomic_update(address + (lane * size_of(value.dtype())), value.dtype(),
                        [&](const Value& old) { return combine(reduce_, old, value.lane(lane)); });
    }
  } else if (is_extreme(reduce_)) {
    k_->atomic_reduce(reduce_ == Reduce::min ? AtomicOp::min : AtomicOp::max, address, value);
  } else {
    k_->atomic_reduce(AtomicOp::add, address, value);
  }
}

void Updater::write_through(std::span<const Update> updates, bool mostly_loses) const {
  // A read that shows an extreme to lose is cheaper than an atomic; a stale read only
  // lets a needless one through. A single float's atomic takes that look itself.
  const bool looks =
      is_extreme(reduce_) && (is_float(dtype_) ? updates.front().value.lanes() > 1 : mostly_loses);
  std::vector<Value> addresses;
  std::vector<Value> seen;
  for (const auto& [key, value, live] : updates) {
    addresses.push_back(gpu::element_address(dst_, key, dtype_));
    if (looks) seen.push_back(k_->load_if(live, addresses.back(), dtype_, value.lanes()));
  }
  for (std::size_t i = 0; i < updates.size(); ++i) {
    const Value& live = updates[i].live;
    const Value value = weight_ ? cast(updates[i].value, dtype_) * *weight_ : updates[i].value;
    if (!looks) {
      k_->when(live, [&] { reduce_at(addresses[i], value); });
      continue;
    }
    const Value wins = live & beats(reduce_, value, seen[i]);
    for (int lane = 0; lane < value.lanes(); ++lane) {
      k_->when(wins.lane(lane),
               [&] { reduce_at(addresses[i] + (lane * size_of(dtype_)), value.lane(lane)); });
    }
  }
}

}  // namespace restride::index
