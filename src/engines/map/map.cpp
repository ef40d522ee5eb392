#include "engines/map/map.hpp"

#include "core/thread_owned.hpp"
#include "engines/map/call_key.hpp"
#include "engines/map/cpu/prepare.hpp"
#include "engines/map/cpu_lookup/prepare.hpp"
#include "engines/map/gpu/prepare.hpp"
#include "engines/map/input_places.hpp"
#include "engines/map/plan_ahead.hpp"
#include "engines/map/snapshot.hpp"
#include "runtime/alarm.hpp"

namespace restride::map {
namespace {

/// All that a repeated call needs.
struct Plan {
  /// Null if there is nothing to do.
  std::unique_ptr<const Prepared> prepared;
  std::int64_t origin_bytes = 0;
  ByteRange reach;
  InputPlaces places;
  bool raises = false;
};

[[gnu::noinline]] Plan make_plan(const Call& call) {
  require_distinct_elements(call.op, call.out);
  const std::optional<NormalForm> form = normalize(call);
  if (!form) return {};
  const Job& job = form->job;
  Backend& backend = backend_of(call.out.device());
  const Capabilities& caps = backend.capabilities();
  const Hints& hints = thread_hints.hints;
  const auto on_cpu = [&] {
    return job.lookups.empty() ? prepare_cpu(job, caps, hints)
                               : prepare_cpu_lookup(job, caps, hints);
  };
  return {caps.is_gpu ? prepare_gpu(job, backend, hints) : on_cpu(), job.out.origin_bytes,
          reach(call.out), InputPlaces(call, *form), job.raises()};
}

const Plan& plan_for(const Call& call) {
  auto& [key, plans] = thread_owned<Planning<Plan>>();
  key.assign(call);
  return plans.find(key.words(), [&] { return make_plan(call); });
}

[[gnu::noinline]] bool run_from_snapshot(Call call, int position, Stream stream) {
  if (Staged::pays(call, position)) {
    const auto result = std::make_unique<Staged>(call, stream);
    result->copy_to(call.op, call.out, stream);
    return result->in_range();
  }
  // On the heap, since this recurs for each input that overlaps.
  const auto snapshot = std::make_unique<Snapshot>(call.op, call.inputs[position], stream);
  SmallVector<Input, max_inputs> inputs(call.inputs);
  inputs[position] = snapshot->input();
  call.inputs = inputs;
  return run(call, stream);
}

}  // namespace

void plan_ahead(const Call& call) { plan_for(call); }

bool run(const Call& call, Stream stream) {
  require_stream_on(call.op, call.out.device(), stream);
  const Plan& plan = plan_for(call);
  if (!plan.prepared) return true;
  if (const std::optional<int> input = plan.places.endangered(call.inputs, call.out, plan.reach)) {
    return run_from_snapshot(call, *input, stream);
  }
  const Origins origins = plan.places.origins(call.inputs);
  Bindings bindings{call.out.data() + plan.origin_bytes, origins, call.scalars};
  if (!plan.raises) {
    plan.prepared->run(bindings, stream);
    return true;
  }
  const Alarm alarm(call.op, call.out.device(), stream);
  bindings.stray = alarm.word();
  plan.prepared->run(bindings, stream);
  return !alarm.rang();
}

}  // namespace restride::map
