#pragma once

#include "engines/index/gpu/context.hpp"
#include "engines/index/gpu/positions.hpp"

namespace restride::index {

/// The local route: see LocalPlan. It skips bad indices.
class LocalKernel {
 public:
  LocalKernel(const Job& job, const Context& context);

  void launch(const Bindings& bindings, Stream stream) const {
    kernel_.bound(bindings).writes(bindings.source.out, written_).launch(stream);
  }

 private:
  PositionKernel kernel_;
  ByteRange written_;
};

}  // namespace restride::index
