#include "engines/index/index.hpp"

#include <bit>

#include "core/thread_owned.hpp"
#include "engines/index/cpu/prepare.hpp"
#include "engines/index/gpu/prepare.hpp"
#include "engines/index/normal_form.hpp"
#include "engines/index/table_order.hpp"
#include "engines/map/call_key.hpp"
#include "engines/map/snapshot.hpp"

namespace restride::index {
namespace {

enum class Task : std::uint8_t { scatter, check };

/// All that a repeated call needs. No axis is turned round, so a table's or the index's origin is
/// its view's data().
struct Plan {
  /// Null if there is nothing to do.
  std::unique_ptr<const Prepared> prepared;
  map::InputPlaces places;
  ByteRange dst_reach;
  /// If set, the call runs instead on a copy of the destination with these strides.
  std::optional<Dims> turned;
  /// If set, it runs on a copy of the source in the destination's order.
  bool stages = false;
};

[[gnu::noinline]] Plan make_plan(const Scatter& call, Task task) {
  if (task == Task::scatter) require_distinct_elements(call.op, call.dst);
  if (call.arg != nullptr) require_distinct_elements(call.op, *call.arg);
  const std::optional<NormalForm> form = normalize(call);
  if (!form) return {};
  const Device device = call.dst.device();
  const Capabilities& caps = backend_of(device).capabilities();
  const map::Hints& hints = map::thread_hints.hints;
  const Job& job = form->job;
  if (task == Task::check) {
    return {caps.is_gpu ? prepare_gpu_check(job, device, hints) : prepare_cpu_check(job, hints)};
  }
  if (const std::optional<Dims> strides = turned_strides(call, caps, hints))
    return {.turned = strides};
  if (!caps.is_gpu && source_needs_turning(job, hints)) return {.stages = true};
  return {caps.is_gpu ? prepare_gpu(job, device, hints) : prepare_cpu(job, hints), form->places,
          reach(call.dst)};
}

[[gnu::noinline]] const Plan& plan_for(const Scatter& call, Task task) {
  auto& [key, plans] = thread_owned<map::Planning<Plan>>();
  key.assign(SourceCall(call).call());
  for (const View* view : std::array<const View*, 3>{&call.dst, &call.index, call.arg}) {
    if (view == nullptr) continue;
    require_same_device(call.op, call.dst.device(), view->device());
    key.append(*view);
  }
  const auto& [reduce, bounds, include_self, unique, deterministic] = call.rules;
  key.append(std::bit_cast<std::uint64_t>(std::array<std::uint8_t, 8>{
      static_cast<std::uint8_t>(task), static_cast<std::uint8_t>(call.axis), reduce.has_value(),
      static_cast<std::uint8_t>(reduce.value_or(Reduce::sum)), static_cast<std::uint8_t>(bounds),
      include_self, unique, deterministic}));
  key.append(call.fill != nullptr ? 1U : 0U);
  return plans.find(key.words(), [&] { return make_plan(call, task); });
}

void run(const Fill& fill, Stream stream) {
  const map::Node node{map::NodeOp::scalar, fill.cells.dtype(), {}};
  map::run({.op = "scatter", .out = fill.cells, .function = {&node, 1}, .scalars = {&fill.bits, 1}},
           stream);
}

bool run(const Plan& plan, const Scatter& call, Stream stream) {
  std::optional<Alarm> alarm;
  if (call.rules.bounds == Bounds::raise) alarm.emplace(call.op, call.dst.device(), stream);
  const map::Origins origins = plan.places.origins(call.inputs);
  return plan.prepared->run(
      {{call.dst.data(), origins, call.scalars, alarm ? alarm->word() : nullptr},
       call.index.data(),
       call.arg != nullptr ? call.arg->data() : nullptr,
       alarm ? &*alarm : nullptr,
       call.fill},
      stream);
}

/// Runs the call on its source's values, computed first.
[[gnu::noinline]] bool scatter_staged(Scatter call, Stream stream) {
  const map::Staged values(SourceCall(call).call(), stream);
  const map::Node node{map::NodeOp::input, call.dst.dtype(), {}};
  const map::Input staged = map::reading(values.view());
  call.function = {&node, 1};
  call.inputs = {&staged, 1};
  call.scalars = {};
  call.bands = {};
  call.lookups = {};
  return scatter(call, stream);
}

/// Runs the call with one input, or with the index, replaced by a copy of it.
[[gnu::noinline]] bool scatter_from_snapshot(const Scatter& call, std::optional<int> input,
                                             Stream stream) {
  // Both are on the heap, since this recurs for each input that overlaps.
  const auto source = std::make_unique<SourceCall>(call);
  if (input && map::Staged::pays(source->call(), *input)) return scatter_staged(call, stream);
  const auto snapshot = std::make_unique<map::Snapshot>(
      call.op, input ? call.inputs[*input] : map::reading(call.index), stream);
  std::vector<map::Input> inputs(call.inputs.begin(), call.inputs.end());
  if (input) inputs[*input] = snapshot->input();
  return scatter({call.op, call.dst, call.axis, call.shape,
                  input ? call.index : *snapshot->input().view, call.rules, call.arg, call.function,
                  inputs, call.scalars, call.bands, call.lookups, call.fill},
                 stream);
}

[[gnu::noinline]] bool scatter_turned(const Scatter& call, const Dims& strides, Stream stream) {
  const MutableView& dst = call.dst;
  const Buffer buffer(dst.size() * size_of(dst.dtype()), dst.device(), stream);
  const MutableView cells(buffer.data(), dst.dtype(), dst.shape(), strides, dst.device());
  map::copy(call.op, cells, dst, stream);
  const bool in_range = scatter({call.op, cells, call.axis, call.shape, call.index, call.rules,
                                 nullptr, call.function, call.inputs, call.scalars, call.bands},
                                stream);
  if (in_range) map::copy(call.op, dst, cells, stream);
  return in_range;
}

}  // namespace

void Bindings::begin_writing(Stream stream) const {
  if (fill != nullptr) index::run(*fill, stream);
}

bool scatter(const Scatter& call, Stream stream) {
  require_stream_on(call.op, call.dst.device(), stream);
  const Plan& plan = plan_for(call, Task::scatter);
  // The strides are copied, since the next plan may evict this one.
  if (plan.turned) return scatter_turned(call, Dims(*plan.turned), stream);
  if (plan.stages) return scatter_staged(call, stream);
  if (!plan.prepared) {
    if (call.fill != nullptr) run(*call.fill, stream);
    return true;
  }
  std::optional<int> input = plan.places.endangered(call.inputs, call.dst, plan.dst_reach);
  bool index_endangered = may_overlap(call.index, call.dst);
  if (call.fill != nullptr) {
    const View& cells = call.fill->cells;
    if (!input) input = plan.places.endangered(call.inputs, cells, reach(cells));
    index_endangered = index_endangered || may_overlap(call.index, cells);
  }
  if (input || index_endangered) return scatter_from_snapshot(call, input, stream);
  return run(plan, call, stream);
}

bool all_within(std::string_view op, const View& index, std::int64_t extent, Stream stream) {
  require_stream_on(op, index.device(), stream);
  if (extent == 0 || index.size() == 0) return index.size() == 0;
  // A scatter of the index's distinct elements, in its own order, into cells that are never
  // touched.
  Dims shape{1};
  Dims strides{0};
  for (int axis = 0; axis < index.rank(); ++axis) {
    if (index.shape()[axis] == 1 || index.strides()[axis] == 0) continue;
    shape.push_back(index.shape()[axis]);
    strides.push_back(index.strides()[axis]);
  }
  const View distinct(index.data(), index.dtype(), shape, strides, index.device());
  std::byte nothing{};
  const MutableView cells = [&] {
    Dims cell_shape = Dims::filled(shape.size(), 1);
    cell_shape[0] = extent;
    return MutableView(&nothing, DType::uint8, cell_shape, strides, index.device());
  }();
  const map::Node zero{map::NodeOp::scalar, DType::uint8, {}};
  const ElementBits bits{};
  const Scatter call{op, cells, 0, shape, distinct, {}, nullptr, {&zero, 1}, {}, {&bits, 1}};
  return run(plan_for(call, Task::check), call, stream);
}

}  // namespace restride::index
