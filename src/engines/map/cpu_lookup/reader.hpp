// The values of a map with lookups, a block at a time.
#pragma once

#include <optional>
#include <vector>

#include "engines/map/cpu/formula.hpp"
#include "engines/map/cpu_lookup/index_reader.hpp"

namespace restride::map::lookup {

/// Blocks that have the same indices, and lie these many bytes apart.
struct Layers {
  std::int64_t count = 1;
  std::int64_t target_pitch = 0;
  std::int64_t table_pitch = 0;
};

/// Many threads may use one at once. It sets Bindings::stray at an index that must raise.
class Reader {
 public:
  /// With `picked`, blocks may have picks.
  Reader(Job job, int row_axis, bool picked);

  [[nodiscard]] const Job& job() const { return job_; }
  /// For either function below, and for one more copy of the values.
  [[nodiscard]] BlockCost cost() const;

  /// Where the values are: in the input itself, if they are a plain one. The result has no shift
  /// but the block's picks.
  [[nodiscard]] Source read(const Bindings& bindings, const Block& block, Arena& arena) const;
  /// Only a plain move with one lookup, which does not stream, may have several layers.
  void write(const Target& to, const Bindings& bindings, const Block& block, Arena& arena,
             const Layers& layers) const;

 private:
  struct Operand {
    /// Those that move it.
    std::vector<Lookup> lookups;
    Variation variation;
    /// Of the sum of its shifts, if there can be several.
    std::optional<Variation> offsets;
    /// Set if it is the index of a lookup.
    std::optional<IndexReader> index;
  };
  class Visit;

  [[nodiscard]] std::vector<Operand> make_operands() const;
  [[nodiscard]] std::vector<host::Feed> make_feeds() const;

  Job job_;
  int row_axis_;
  bool picked_;
  std::vector<Operand> operands_;
  std::vector<host::Feed> feeds_;
  host::Formula formula_;
};

}  // namespace restride::map::lookup
