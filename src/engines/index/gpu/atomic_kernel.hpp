// Reduces a job's values straight into its destination: see AtomicPlan.
#pragma once

#include "engines/index/gpu/context.hpp"

#include "engines/index/gpu/positions.hpp"

namespace restride::index {

class AtomicKernel {
 public:
  /// What each position brings to its cell: its value, or one more than its coordinate.
  enum class Addend : std::int16_t { value, coordinate };

  /// The destination has the dtype of the reduction's accumulator; values are cast to it from
  /// `value_dtype`. Bad indices are skipped, and with Bounds::raise they sound the alarm.
  AtomicKernel(const Job& job, DType value_dtype, Addend addend, const Context& context);

  void launch(const Bindings& bindings, Stream stream) const {
    kernel_.bound(bindings)
        .writes(bindings.source.out, written_)
        .writes(bindings.source.stray)
        .launch(stream);
  }

 private:
  PositionKernel kernel_;
  ByteRange written_;
};

}  // namespace restride::index
