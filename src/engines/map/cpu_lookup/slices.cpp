#include "engines/map/cpu_lookup/slices.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "engines/map/cpu/prepare.hpp"
#include "engines/map/cpu_lookup/tuning.hpp"

namespace restride::map::lookup {
namespace {

class Slices final : public Prepared {
 public:
  Slices(const Job& job, int axis, std::unique_ptr<const Prepared> general,
         const Capabilities& capabilities, const Hints& hints)
      : lookup_(job.lookups[0]),
        index_dtype_(job.inputs[lookup_.index].dtype),
        index_stride_(job.inputs[lookup_.index].strides[axis]),
        count_(job.shape[axis]),
        pitch_(lookup_.stride * size_of(job.out.dtype)),
        general_(std::move(general)) {
    Job copy{.shape = job.shape,
             .out = job.out,
             .inputs = {job.inputs[lookup_.input]},
             .function = {{NodeOp::input, job.out.dtype, {}}}};
    copy.inputs[0].strides[axis] = lookup_.stride;
    copy_ = prepare_cpu(copy, capabilities, hints, axis);
  }

  void run(const Bindings& bindings, Stream stream) const override {
    std::vector<std::int64_t> shifts = indices_at(bindings.inputs[lookup_.index], stream);
    for (std::int64_t i = 0; i < count_; ++i) {
      if (shifts[i] < 0 || shifts[i] >= lookup_.extent) return general_->run(bindings, stream);
      shifts[i] = (shifts[i] - i) * pitch_;
    }
    copy_->run({.out = bindings.out,
                .inputs = bindings.inputs.subspan(lookup_.input, 1),
                .shifts = shifts.data()},
               stream);
  }

 private:
  [[nodiscard]] std::vector<std::int64_t> indices_at(const std::byte* origin, Stream stream) const {
    std::vector<std::int64_t> indices(static_cast<std::size_t>(count_));
    const View index(origin, index_dtype_, {count_}, {index_stride_});
    const std::array widen{Node{NodeOp::input, index_dtype_, {}},
                           Node{NodeOp::cast, DType::int64, {}}};
    map::run({.op = "index_select",
              .out = MutableView(indices.data(), DType::int64, {count_}),
              .function = widen,
              .inputs = std::array{reading(index)}},
             stream);
    return indices;
  }

  Lookup lookup_;
  DType index_dtype_;
  std::int64_t index_stride_;
  std::int64_t count_;
  std::int64_t pitch_;
  std::unique_ptr<const Prepared> general_;
  std::unique_ptr<const Prepared> copy_;
};

}  // namespace

std::optional<int> slices_axis(const Job& job, const Hints& hints) {
  if (job.lookups.size() != 1 || job.function.size() != 1) return std::nullopt;
  const Lookup& lookup = job.lookups[0];
  const Dims& table = job.inputs[lookup.input].strides;
  const Dims& index = job.inputs[lookup.index].strides;
  const auto moves = [](std::int64_t stride) { return stride != 0; };
  if (std::ranges::count_if(index, moves) != 1) return std::nullopt;
  const auto axis = static_cast<int>(std::ranges::find_if(index, moves) - index.begin());
  if (axis == 0 || table[axis] != 0 || lookup.stride == 0) return std::nullopt;

  const int width = size_of(job.out.dtype);
  const bool plain_rows = table[0] == 1 && job.out.strides[0] == 1 &&
                          (axis == 1 || job.shape[0] * width >= tuning::plain_row_bytes);
  // Neighbouring slices must share few lines, in the table and in the output.
  const std::int64_t gap = std::min(std::abs(lookup.stride), job.out.strides[axis]) * width;
  const bool large = gap >= tuning::min_slice_gap_bytes &&
                     job.size() / job.shape[axis] >= tuning::min_slice_elements;
  if (plain_rows || !(large || hints.assume_large)) return std::nullopt;
  return axis;
}

std::unique_ptr<const Prepared> prepare_slices(const Job& job, int axis,
                                               std::unique_ptr<const Prepared> general,
                                               const Capabilities& capabilities,
                                               const Hints& hints) {
  return std::make_unique<Slices>(job, axis, std::move(general), capabilities, hints);
}

}  // namespace restride::map::lookup
