#include "engines/map/cpu_lookup/prepare.hpp"

#include "backends/cpu/threads.hpp"
#include "engines/map/cpu_lookup/reader.hpp"
#include "engines/map/cpu_lookup/repack.hpp"
#include "engines/map/cpu_lookup/slices.hpp"

namespace restride::map {
namespace lookup {
namespace {

/// An axis along which small blocks have the same indices, and how many of them make up one.
struct Stacking {
  int axis = 0;
  std::int64_t depth = 1;
};

/// Finding a small block takes longer than copying it.
Stacking stacking_of(const Job& job, int row_axis) {
  if (job.lookups.size() != 1 || job.function.size() != 1) return {};
  const std::int64_t bytes = job.shape[0] * along(job.shape, row_axis) * size_of(job.out.dtype);
  for (int axis = 1; axis < job.shape.size(); ++axis) {
    if (axis == row_axis || job.inputs[job.lookups[0].index].strides[axis] != 0) continue;
    return {axis, std::clamp<std::int64_t>(tuning::block_bytes / bytes, 1, job.shape[axis])};
  }
  return {};
}

Dims in_stacks(Dims shape, Stacking stacking) {
  shape[stacking.axis] = ceil_div(shape[stacking.axis], stacking.depth);
  return shape;
}

class Gather final : public Prepared {
 public:
  Gather(const Job& job, const Hints& hints)
      : orientation_(orient(job.shape, 1, job.inputs, &job.inputs[job.lookups[0].index])),
        reader_(job, orientation_.row_axis, false),
        stacking_(stacking_of(job, orientation_.row_axis)),
        tiling_(in_stacks(job.shape, stacking_), orientation_, 0, reader_.cost()),
        width_(size_of(job.out.dtype)) {
    const bool by_rows = std::ranges::all_of(job.lookups, [&](const Lookup& lookup) {
      return job.inputs[lookup.index].strides[0] == 0;
    });
    // Single elements come too slowly for streaming to help.
    streams_ = by_rows && orientation_.min_rows == 1 && stacking_.depth == 1 &&
               (hints.assume_large || job.size() * width_ >= tuning::stream_bytes);
    const Extent block = tiling_.extent();
    const std::int64_t lookups = by_rows ? block.rows : block.size();
    const std::int64_t block_bytes = (block.size() * width_) + (lookups * tuning::lookup_bytes);
    grain_ = hints.assume_large ? 1 : ceil_div(tuning::task_bytes, block_bytes * stacking_.depth);
  }

  void run(const Bindings& bindings, Stream /*stream*/) const override {
    const Job& job = reader_.job();
    const Dims& strides = job.out.strides;
    const auto [axis, depth] = stacking_;
    cpu::parallel_for(tiling_.blocks(), grain_, [&](std::int64_t begin, std::int64_t end) {
      Arena arena;
      for (std::int64_t number = begin; number < end; ++number) {
        Block block = tiling_[number];
        block.corner[axis] *= depth;
        const Layers layers{std::min(depth, job.shape[axis] - block.corner[axis]),
                            strides[axis] * width_,
                            job.inputs[job.lookups[0].input].strides[axis] * width_};
        const Target to{bindings.out + (dot(block.corner, strides) * width_), strides[0] * width_,
                        along(strides, orientation_.row_axis) * width_, streams_};
        arena.reset();
        reader_.write(to, bindings, block, arena, layers);
      }
      if (streams_) cpu::fence_streams();
    });
  }

 private:
  Orientation orientation_;
  Reader reader_;
  Stacking stacking_;
  Tiling tiling_;
  int width_;
  bool streams_;
  std::int64_t grain_;
};

}  // namespace
}  // namespace lookup

std::unique_ptr<const Prepared> prepare_cpu_lookup(const Job& job, const Capabilities& capabilities,
                                                   const Hints& hints) {
  const auto gather = [&](const Job& given) {
    return std::make_unique<lookup::Gather>(given, hints);
  };
  auto general = lookup::prepare_repacked(job, lookup::what_to_repack(job, hints), gather);
  const std::optional<int> axis = lookup::slices_axis(job, hints);
  if (!axis) return general;
  return lookup::prepare_slices(job, *axis, std::move(general), capabilities, hints);
}

}  // namespace restride::map
