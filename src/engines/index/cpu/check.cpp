#include "engines/index/cpu/check.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/threads.hpp"
#include "engines/map/cpu_lookup/index_reader.hpp"
#include "lang/semantics.hpp"

namespace restride::index::host {

Check::Elements Check::elements_of(const Job& job) {
  Elements elements{.walk = {.dtype = job.index.dtype}};
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < job.source.shape.size(); ++axis) {
    const std::int64_t stride = job.index.strides[axis];
    const std::int64_t count = job.source.shape[axis];
    if (stride == 0 || count == 1) continue;
    if (stride < 0) elements.walk.origin_bytes += (count - 1) * stride * size_of(job.index.dtype);
    axes.emplace_back(std::abs(stride), count);
  }
  if (axes.empty()) axes.emplace_back(1, 1);
  std::ranges::sort(axes);
  Dims& strides = elements.walk.strides;
  for (const auto& [stride, count] : axes) {
    if (!strides.empty() && stride == strides.back() * elements.shape.back()) {
      elements.shape.back() *= count;
    } else {
      strides.push_back(stride);
      elements.shape.push_back(count);
    }
  }
  return elements;
}

Check::Check(const Job& job, std::int64_t task_bytes)
    : elements_(elements_of(job)),
      row_axis_(map::lookup::orient(elements_.shape, 1, {}).row_axis),
      tiling_(elements_.shape, {row_axis_}, 0, {size_of(job.index.dtype)}),
      grain_(ceil_div(task_bytes, tiling_.extent().size() * size_of(job.index.dtype))),
      greatest_(fold_loop(Reduce::max, unsigned_of_size(size_of(job.index.dtype)))),
      last_(std::min<std::uint64_t>(job.extent - 1, lang::all_ones(job.index.dtype) /
                                                        (is_signed(job.index.dtype) ? 2 : 1))) {}

bool Check::run(const Bindings& bindings, Stream /*stream*/) const {
  const map::Walk& walk = elements_.walk;
  std::atomic<bool> good = true;
  cpu::parallel_for(tiling_.blocks(), grain_, [&](std::int64_t begin, std::int64_t end) {
    map::lookup::Arena arena;
    for (std::int64_t number = begin; number < end; ++number) {
      const map::lookup::Block block = tiling_[number];
      arena.reset();
      const std::byte* const indices =
          densely(source_of(walk, bindings.index + walk.origin_bytes, block, row_axis_),
                  block.extent, size_of(walk.dtype), arena);
      std::uint64_t greatest = 0;
      greatest_(reinterpret_cast<std::byte*>(&greatest), indices, block.extent.size());
      if (greatest > last_) good = false;
    }
  });
  return good;
}

}  // namespace restride::index::host
