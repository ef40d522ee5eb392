// Flat indices as coordinates, without a division.
//
// An index i into extents (n0, n1, ...), the first fastest, has the quotients q0 = i, q1 = i / n0,
// q2 = i / (n0 n1), ... Any linear function of its coordinates is a linear function of these, so
// the coordinates themselves are never computed.
#pragma once

#include "engines/gpu/argument_table.hpp"
#include "restride/view.hpp"

namespace restride::gpu {

/// The divisors for some extents.
struct Radix {
  Slot first = 0;
  std::int16_t digits = 0;
  /// Whether each multiplier has a shift.
  std::int16_t shifts = 0;
};

/// A linear function of a radix's coordinates.
struct Form {
  Slot first = 0;
  std::int16_t terms = 0;
};

/// For indices of `dtype`, uint32 or uint64, whose top bit is clear. The last extent is not used.
Radix add_radix(ArgumentTable& table, const Dims& extents, DType dtype);
/// A cheaper one, for uint32 indices and volumes up to max_small_index.
Radix add_small_radix(ArgumentTable& table, const Dims& extents);
inline constexpr std::int64_t max_small_index = 46340;

/// sum(coordinate[d] * strides[d]), wrapping in `dtype`.
Form add_form(ArgumentTable& table, const Dims& extents, const Dims& strides, DType dtype);

/// An index, with any number of lanes, taken apart.
class Digits {
 public:
  Digits(const TracedTable& table, Radix radix, const lang::Value& index);

  [[nodiscard]] lang::Value operator()(Form form) const;
  /// The index divided by the first extent.
  [[nodiscard]] const lang::Value& row() const { return quotients_.at(1); }

 private:
  const TracedTable* table_;
  std::vector<lang::Value> quotients_;
};

/// The lanes 0, 1, ... count - 1.
lang::Value ramp(lang::Builder& k, DType dtype, int count);

/// A uint32 or uint64 that has wrapped if it is negative, as that number.
lang::Value as_signed(const lang::Value& value);

/// The address of an element. `offset` is unsigned, and has wrapped if it is negative.
lang::Value element_address(const lang::Value& base, const lang::Value& offset, DType dtype);

}  // namespace restride::gpu
