#include "engines/map/cpu_lookup/repack.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/cpu/movers/lookahead.hpp"
#include "core/axes.hpp"
#include "engines/map/cpu_lookup/tuning.hpp"
#include "engines/map/input_places.hpp"
#include "engines/map/normal_form.hpp"
#include "engines/map/snapshot.hpp"
#include "restride/buffer.hpp"

namespace restride::map::lookup {
namespace {

class RepackedTable final : public Prepared {
 public:
  RepackedTable(Job job, const Preparer& prepare)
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
    order_axes(job);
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

/// Strides with no gaps, in the order of the table's. The axes that it lacks go where its rows are.
Dims in_table_order(const Job& job) {
  const Lookup& lookup = job.lookups[0];
  Dims strides = job.inputs[lookup.input].strides;
  std::ranges::replace(strides, 0, lookup.stride);
  // The job's axes are the fastest first, and those of a view the slowest.
  Dims shape = job.shape;
  std::ranges::reverse(strides);
  std::ranges::reverse(shape);
  Dims dense = dense_like(shape, strides);
  std::ranges::reverse(dense);
  return dense;
}

class RepackedOutput final : public Prepared {
 public:
  RepackedOutput(Job job, const Preparer& prepare)
      : out_(job.out), shape_(job.shape), strides_(in_table_order(job)) {
    job.out.strides = strides_;
    order_axes(job);
    gather_ = prepare(job);
  }

  void run(const Bindings& bindings, Stream stream) const override {
    const MutableView out(bindings.out, out_.dtype, shape_, out_.strides);
    const Buffer packed(static_cast<std::size_t>(out.size() * size_of(out_.dtype)), Device{});
    gather_->run({packed.data(), bindings.inputs, bindings.scalars, bindings.stray}, stream);
    copy("index_select", out, View(packed.data(), out_.dtype, shape_, strides_), stream);
  }

 private:
  Walk out_;
  Dims shape_;
  /// Of the copy.
  Dims strides_;
  std::unique_ptr<const Prepared> gather_;
};

/// The elements that one index moves, if they lie side by side with these strides.
std::int64_t row_length(const Job& job, const Dims& strides) {
  const Lookup& lookup = job.lookups[0];
  std::int64_t length = 1;
  for (auto next = std::ranges::find(strides, length); next != strides.end();
       next = std::ranges::find(strides, length)) {
    const auto axis = static_cast<int>(next - strides.begin());
    if (job.inputs[lookup.index].strides[axis] != 0 || job.inputs[lookup.input].strides[axis] == 0)
      break;
    length *= job.shape[axis];
  }
  return length;
}

/// Whether elements are so wide that moving them one by one beats a further pass: in the cache, or
/// if the output interleaves only a few lines of them.
bool moves_well_alone(const Job& job) {
  const int width = size_of(job.out.dtype);
  const bool interleaves =
      job.inputs[job.lookups[0].index].strides[0] != 0 && job.shape[0] < tuning::min_repacked_row;
  return (width >= 8 && job.size() * width < tuning::near_bytes) || (width >= 4 && interleaves);
}

}  // namespace

Repack what_to_repack(const Job& job, const Hints& hints) {
  if (job.lookups.size() != 1 || job.size() == 1 ||
      (job.size() < tuning::min_repacked_elements && !hints.assume_large))
    return Repack::nothing;
  const Lookup& lookup = job.lookups[0];
  const Dims& strides = job.inputs[lookup.input].strides;
  std::int64_t picks = 1;
  for (int axis = 0; axis < strides.size(); ++axis)
    picks *= strides[axis] == 0 ? job.shape[axis] : 1;
  if (picks == 1 || lookup.stride == 0) return Repack::nothing;

  const bool mostly_read = picks >= lookup.extent / 2;
  const bool by_rows = job.inputs[lookup.index].strides[0] == 0;
  if (by_rows && mostly_read && std::abs(strides[0]) > std::abs(lookup.stride))
    return Repack::table;
  if (job.function.size() != 1 || (moves_well_alone(job) && !hints.assume_large))
    return Repack::nothing;
  const bool has_rows = by_rows && strides[0] == 1 && job.out.strides[0] == 1;
  const std::int64_t row = has_rows ? job.shape[0] : 1;
  if (row * size_of(job.out.dtype) >= cpu::line_bytes) return Repack::nothing;
  const std::int64_t in_output = mostly_read ? row_length(job, job.out.strides) : 1;
  const std::int64_t in_table = row_length(job, strides);
  const std::int64_t least = std::max(row + 1, hints.assume_large ? 0 : tuning::min_repacked_row);
  if (std::max(in_output, in_table) < least) return Repack::nothing;
  return in_output >= in_table ? Repack::table : Repack::output;
}

std::unique_ptr<const Prepared> prepare_repacked(const Job& job, Repack what,
                                                 const Preparer& prepare) {
  if (what == Repack::table) return std::make_unique<RepackedTable>(job, prepare);
  if (what == Repack::output) return std::make_unique<RepackedOutput>(job, prepare);
  return prepare(job);
}

}  // namespace restride::map::lookup
