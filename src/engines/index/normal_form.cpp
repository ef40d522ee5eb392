#include "engines/index/normal_form.hpp"

#include <algorithm>
#include <bit>

#include "core/axes.hpp"

namespace restride::index {
namespace {

map::Walk walk_across(const View& table, int axis) {
  map::Walk walk = map::walk_of(table, nullptr, table.shape());
  walk.strides[axis] = 0;
  return walk;
}

/// An aligned address that no array has.
void* nowhere() { return std::bit_cast<void*>(std::uintptr_t{map::alignment_period_bytes}); }

}  // namespace

SourceCall::SourceCall(const Scatter& call)
    : positions_(nowhere(), call.dst.dtype(), call.shape,
                 dense_like(call.shape, call.dst.strides()), call.dst.device()),
      call_{call.op,      positions_, call.function, call.inputs,
            call.scalars, call.bands, call.lookups} {}

std::optional<NormalForm> normalize(const Scatter& call) {
  // A walk along the indexed axis alone keeps that from being merged, and shows where it went.
  map::Walk marker{.strides = Dims::filled(call.shape.size(), 0)};
  marker.strides[call.axis] = 1;
  const SourceCall source(call);
  std::optional<map::NormalForm> form = map::normalize(
      source.call(),
      {marker, map::walk_of(call.index, nullptr, call.shape), walk_across(call.dst, call.axis),
       walk_across(call.arg != nullptr ? *call.arg : call.dst, call.axis)});
  if (!form) return std::nullopt;

  map::Job& positions = form->job;
  std::vector<map::Walk>& walks = form->companions;
  const Dims marks = walks[0].strides;
  const auto axis = static_cast<int>(std::ranges::find(marks, 1) - marks.begin());
  if (axis == positions.shape.size()) {
    positions.shape.push_back(1);
    positions.out.strides.push_back(positions.size());
    for (map::Walk& walk : positions.inputs) walk.strides.push_back(0);
    for (map::Band& band : positions.bands) band.steps.push_back(0);
    for (map::Walk& walk : walks) walk.strides.push_back(0);
  }
  const auto table = [&](map::Walk walk, const View& view) {
    walk.strides[axis] = 0;
    return Table{walk, step_of(view, call.axis)};
  };
  Job job{.source = positions,
          .axis = axis,
          .index = walks[1],
          .extent = call.dst.shape()[call.axis],
          .dst = table(walks[2], call.dst),
          .rules = call.rules};
  if (call.arg != nullptr) job.arg = table(walks[3], *call.arg);
  return NormalForm{std::move(job), map::InputPlaces(source.call(), *form)};
}

}  // namespace restride::index
