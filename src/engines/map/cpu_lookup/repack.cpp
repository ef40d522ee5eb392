#include "engines/map/cpu_lookup/repack.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engines/map/cpu_lookup/tuning.hpp"
#include "engines/map/input_places.hpp"
#include "engines/map/snapshot.hpp"
#include "restride/buffer.hpp"

namespace restride::map::lookup {
namespace {

class Repacked final : public Prepared {
 public:
  Repacked(Job job, const Preparer& prepare)
      : position_(job.lookups[0].input), dtype_(job.inputs[position_].dtype) {
    Lookup& lookup = job.lookups[0];
    Walk& table = job.inputs[position_];
    const auto pack = [&](std::int64_t extent, std::int64_t& stride) {
      shape_.insert(0, extent);
      strides_.insert(0, std::exchange(stride, elements_));
      elements_ *= extent;
    };
    // The rows go where the index first changes.
    bool has_rows = false;
    for (int axis = 0; axis < job.shape.size(); ++axis) {
      if (table.strides[axis] != 0) {
        pack(job.shape[axis], table.strides[axis]);
      } else if (!std::exchange(has_rows, true)) {
        pack(lookup.extent, lookup.stride);
      }
    }
    table.valid = {0, elements_ * size_of(dtype_)};
    gather_ = prepare(job);
  }

  void run(const Bindings& bindings, Stream stream) const override {
    const Buffer packed(static_cast<std::size_t>(elements_ * size_of(dtype_)), Device{});
    const View table(bindings.inputs[position_], dtype_, shape_, strides_);
    copy("index_select", MutableView(packed.data(), dtype_, shape_), table, stream);
    Origins origins(bindings.inputs);
    origins[position_] = packed.data();
    gather_->run({bindings.out, origins, bindings.scalars, bindings.stray}, stream);
  }

 private:
  int position_;
  DType dtype_;
  /// Of the table, the copy's slowest axis first.
  Dims shape_;
  Dims strides_;
  std::int64_t elements_ = 1;
  std::unique_ptr<const Prepared> gather_;
};

}  // namespace

bool needs_repacking(const Job& job, const Hints& hints) {
  if (job.lookups.size() != 1 ||
      (job.size() < tuning::min_repacked_elements && !hints.assume_large))
    return false;
  const Lookup& lookup = job.lookups[0];
  const Dims& strides = job.inputs[lookup.input].strides;
  std::int64_t picks = 1;
  for (int axis = 0; axis < strides.size(); ++axis)
    picks *= strides[axis] == 0 ? job.shape[axis] : 1;
  return job.inputs[lookup.index].strides[0] == 0 &&
         std::abs(strides[0]) > std::abs(lookup.stride) && lookup.stride != 0 && picks > 1 &&
         picks >= lookup.extent / 2;
}

std::unique_ptr<const Prepared> prepare_repacked(const Job& job, const Preparer& prepare) {
  return std::make_unique<Repacked>(job, prepare);
}

}  // namespace restride::map::lookup
