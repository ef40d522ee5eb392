// Each route, as a sequence of kernels.
#include "engines/index/gpu/prepare.hpp"

#include <bit>

#include "engines/index/gpu/atomic_kernel.hpp"
#include "engines/index/gpu/check_kernel.hpp"
#include "engines/index/gpu/commit_kernel.hpp"
#include "engines/index/gpu/local_kernel.hpp"
#include "engines/index/gpu/owner_kernel.hpp"
#include "engines/index/gpu/segment_kernel.hpp"

namespace restride::index {
namespace {

using Addend = AtomicKernel::Addend;

bool alarm_rang(const Bindings& bindings) {
  return bindings.alarm != nullptr && bindings.alarm->rang();
}

/// For a kernel that runs after the indices have been checked.
Job unchecked(Job job) {
  if (job.rules.bounds == Bounds::raise) job.rules.bounds = Bounds::skip;
  return job;
}

void fill(std::span<std::byte> memory, DType dtype, const ElementBits& bits, Device device,
          Stream stream) {
  const map::Node node{map::NodeOp::scalar, dtype, {}};
  map::run({.op = "scatter",
            .out = {memory.data(), dtype, {std::ssize(memory) / size_of(dtype)}, device},
            .function = {&node, 1},
            .scalars = {&bits, 1}},
           stream);
}

/// Checks the indices, if they must be, and then writes with one kernel, if there is one.
class InPlace final : public Prepared {
 public:
  InPlace(const Job& job, std::optional<Route> route, const Context& context) {
    if (job.rules.bounds == Bounds::raise) check_.emplace(job, context);
    if (route == Route::atomic) {
      atomics_.emplace(unchecked(job), job.dst.walk.dtype, Addend::value, context);
    } else if (route == Route::local) {
      local_.emplace(unchecked(job), context);
    } else if (route) {
      owners_.emplace(unchecked(job), *route, context);
    }
  }

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    if (check_ && !check_->passes(bindings, stream)) return false;
    bindings.begin_writing(stream);
    if (atomics_) atomics_->launch(bindings, stream);
    if (local_) local_->launch(bindings, stream);
    if (owners_) owners_->launch(bindings, {}, stream);
    return true;
  }

 private:
  std::optional<CheckKernel> check_;
  std::optional<AtomicKernel> atomics_;
  std::optional<LocalKernel> local_;
  std::optional<OwnerKernel> owners_;
};

class Winners final : public Prepared {
 public:
  Winners(const Job& job, const Context& context)
      : device_(context.device),
        table_(scratch_table(job, context.counter(), true)),
        contest_(entry_job(job, table_, Reduce::max), context.counter(), Addend::coordinate,
                 context) {
    // Scattered reads cost less than scattered writes, so cells fetch single winners themselves.
    if (index_varies(job, 0) && job.extent <= 2 * job.length()) {
      cells_.emplace(unchecked(job), std::nullopt, table_, context);
    } else {
      owners_.emplace(unchecked(job), Route::winners, context);
    }
  }

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    const Buffer scratch(table_.walk.valid.end, device_, stream);
    const std::span<std::byte> winners = piece_of(scratch, table_.walk.valid);
    fill(winners, table_.walk.dtype, {}, device_, stream);
    contest_.launch(entry_bindings(bindings, winners.data()), stream);
    if (alarm_rang(bindings)) return false;
    bindings.begin_writing(stream);
    if (cells_) cells_->launch(bindings, {}, winners, stream);
    if (owners_) owners_->launch(bindings, winners, stream);
    return true;
  }

 private:
  Device device_;
  Table table_;
  AtomicKernel contest_;
  std::optional<CommitKernel> cells_;
  std::optional<OwnerKernel> owners_;
};

class Accumulated final : public Prepared {
 public:
  Accumulated(const Job& job, const Context& context)
      : device_(context.device),
        reduce_(Reduction(job).reduce()),
        totals_(scratch_table(job, Reduction(job).tallied(), false)),
        counts_(needs_marks(job.rules) ? std::optional(scratch_table(job, context.counter(), true))
                                       : std::nullopt),
        totals_piece_(layout_.add(totals_.walk.valid.end)),
        counts_piece_(layout_.add(counts_ ? counts_->walk.valid.end : 0)),
        total_(into_totals(job), job.dst.walk.dtype, Addend::value, context),
        commit_(unchecked(job), totals_, counts_, context) {
    if (!counts_) return;
    count_.emplace(unchecked(entry_job(job, *counts_, Reduce::sum)), context.counter(),
                   Addend::value, context);
  }

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    const Buffer scratch(layout_.bytes(), device_, stream);
    const std::span<std::byte> totals = piece_of(scratch, totals_piece_);
    const std::span<std::byte> counts = piece_of(scratch, counts_piece_);
    fill(totals, totals_.walk.dtype, identity_of(reduce_, totals_.walk.dtype), device_, stream);
    Bindings redirected = bindings;
    redirected.source.out = totals.data();
    total_.launch(redirected, stream);
    if (counts_ && count_) {
      fill(counts, counts_->walk.dtype, {}, device_, stream);
      count_->launch(entry_bindings(bindings, counts.data()), stream);
    }
    if (alarm_rang(bindings)) return false;
    bindings.begin_writing(stream);
    commit_.launch(bindings, totals, counts, stream);
    return true;
  }

 private:
  [[nodiscard]] Job into_totals(Job job) const {
    job.dst = totals_;
    return job;
  }

  Device device_;
  Reduce reduce_;
  Table totals_;
  std::optional<Table> counts_;
  ScratchLayout layout_;
  ByteRange totals_piece_;
  ByteRange counts_piece_;
  AtomicKernel total_;
  std::optional<AtomicKernel> count_;
  CommitKernel commit_;
};

class Sorted final : public Prepared {
 public:
  Sorted(const Job& job, const Context& context)
      : device_(context.device),
        entries_(job.source.size() / shared_width(job)),
        keys_(job, context),
        sort_(entries_, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(job.extent))),
              layout_, context) {
    for (EntryList list{entries_, sort_.sorted()}; list.count > 0;
         list = levels_.back().carries()) {
      levels_.emplace_back(unchecked(job), list, layout_, context);
    }
  }

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    const Buffer scratch(layout_.bytes(), device_, stream);
    keys_.launch(bindings, piece_of(scratch, sort_.unsorted()), stream);
    sort_.launch(scratch, stream);
    if (alarm_rang(bindings)) return false;
    bindings.begin_writing(stream);
    for (const SegmentKernel& level : levels_) level.launch(bindings, scratch, stream);
    return true;
  }

 private:
  Device device_;
  std::int64_t entries_;
  ScratchLayout layout_;
  KeyKernel keys_;
  Sort sort_;
  std::vector<SegmentKernel> levels_;
};

}  // namespace

std::unique_ptr<const Prepared> prepare_gpu(const Job& job, Device device, const map::Hints& hints,
                                            const GpuTuning& tuning) {
  const Context context(job, device, hints, tuning);
  const Route route = plan_route(job, context.caps(), context.hints, tuning);
  if (route == Route::winners) return std::make_unique<Winners>(job, context);
  if (route == Route::accumulated) return std::make_unique<Accumulated>(job, context);
  if (route == Route::sorted) return std::make_unique<Sorted>(job, context);
  return std::make_unique<InPlace>(job, route, context);
}

std::unique_ptr<const Prepared> prepare_gpu_check(const Job& job, Device device,
                                                  const map::Hints& hints) {
  return std::make_unique<InPlace>(job, std::nullopt, Context(job, device, hints, {}));
}

}  // namespace restride::index
