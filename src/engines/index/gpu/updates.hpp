// Values on their way to cells, and how they are merged and applied with atomics.
#pragma once

#include <optional>
#include <span>

#include "engines/index/gpu/tally.hpp"

namespace restride::index {

/// Values for adjacent cells. A complex number is two lanes.
struct Update {
  /// The first cell's offset.
  lang::Value key;
  lang::Value value;
  lang::Value live;
};

inline lang::Value as_parts(const lang::Value& value) {
  return bitcast(value, part_of(value.dtype()));
}

/// No offset is this.
inline lang::Value no_key(lang::Builder& k, DType dtype) {
  return k.constant_bits(dtype, {lang::sign_bit(dtype)});
}

class Updater {
 public:
  /// An update is for `cells` cells at `dst`. With a `weight`, its value is a uint32 count of that.
  Updater(const Reduction& reduction, const lang::Value& dst, int cells,
          std::optional<lang::Value> weight);

  [[nodiscard]] Reduce reduce() const { return reduce_; }
  /// With the dtype and lanes of an update's value.
  [[nodiscard]] const lang::Value& identity() const { return identity_; }
  [[nodiscard]] int cell_parts() const { return is_complex(dtype_) ? 2 : 1; }

  /// Moves each update into the next, if that is for the same cells.
  void merge_neighbours(std::span<Update> updates) const;
  /// Moves each run of threads with one key into its first thread.
  void merge_across_subgroup(Update& update) const;

  /// In global or shared memory.
  void reduce_at(const lang::Value& address, const lang::Value& value) const;
  /// Applies the live ones to the destination. `mostly_loses` is about an extreme.
  void write_through(std::span<const Update> updates, bool mostly_loses = true) const;

 private:
  lang::Builder* k_;
  Reduce reduce_;
  DType dtype_;
  lang::Value dst_;
  std::optional<lang::Value> weight_;
  lang::Value identity_;
};

}  // namespace restride::index
