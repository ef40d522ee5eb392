// Few updates into a large destination: only the cells that are hit get an accumulator.
#include <numeric>

#include "backends/cpu/threads.hpp"
#include "engines/index/cpu/bins.hpp"
#include "engines/index/cpu/check.hpp"
#include "engines/index/cpu/commit.hpp"
#include "engines/index/cpu/scratch.hpp"
#include "engines/index/cpu/strategies.hpp"

namespace restride::index::host {
namespace {

/// Numbers keys in the order in which they first come.
class Numbering {
 public:
  /// For up to `capacity` keys, in words(capacity) of memory.
  Numbering(std::int64_t* memory, std::int64_t capacity)
      : keys_(memory), buckets_(memory + capacity), bucket_count_(words(capacity) - capacity) {
    std::fill_n(buckets_, bucket_count_, -1);
  }

  static constexpr std::int64_t words(std::int64_t capacity) { return (5 * capacity / 2) + 1; }

  [[nodiscard]] const std::int64_t* keys() const { return keys_; }
  [[nodiscard]] std::int64_t count() const { return count_; }

  void prefetch(std::int64_t key) const { __builtin_prefetch(buckets_ + home(hash(key))); }

  std::int64_t number(std::int64_t key) {
    const std::uint64_t hashed = hash(key);
    const auto tag = static_cast<std::int64_t>(hashed & 0xFFU);
    for (std::int64_t at = home(hashed);; at = at + 1 == bucket_count_ ? 0 : at + 1) {
      const std::int64_t bucket = buckets_[at];
      if (bucket < 0) {
        keys_[count_] = key;
        buckets_[at] = (count_ << 8) + tag;
        return count_++;
      }
      if ((bucket & 0xFF) == tag && keys_[bucket >> 8] == key) return bucket >> 8;
    }
  }

 private:
  /// Two rounds, since one product would crowd the keys of some strides together.
  static std::uint64_t hash(std::int64_t key) {
    constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
    const std::uint64_t mixed = static_cast<std::uint64_t>(key) * golden;
    return (mixed ^ (mixed >> 32U)) * golden;
  }
  [[nodiscard]] std::int64_t home(std::uint64_t hashed) const {
    return static_cast<std::int64_t>((__uint128_t{hashed} * bucket_count_) >> 64U);
  }

  std::int64_t* keys_;
  /// -1, or a number above a byte of its key's hash, which spares most looks at other keys.
  std::int64_t* buckets_;
  std::int64_t bucket_count_;
  std::int64_t count_ = 0;
};

class Hashed final : public Prepared {
 public:
  Hashed(const Job& job, const Plan& plan)
      : job_(job),
        plan_(plan),
        // The numbers, and the slots in `arg`.
        feed_(job, plan,
              plan.by_rows ? map::lookup::BlockCost{0, 2 * word_bytes}
                           : map::lookup::BlockCost{2 * word_bytes}),
        accumulators_(job, plan),
        commit_(job, accumulators_, /*all_hit=*/true),
        dst_layout_(Layout::of(job.dst)),
        arg_layout_(Layout::of(job.arg.value_or(job.dst))) {
    if (job.rules.bounds == Bounds::raise) check_.emplace(job, plan.task_bytes);
    const Extent block = feed_.tiling().extent();
    const std::int64_t across = (job.axis == 0 || plan.by_rows ? 1 : block.cols) *
                                (job.axis == plan.orientation.row_axis ? 1 : block.rows);
    capacity_ = across * std::min(job.length(), job.extent);
    if (plan.bin_threads > 0)
      bins_.emplace(job, plan, feed_, dst_layout_, size_of(job.dst.walk.dtype));
  }

  [[nodiscard]] bool run(const Bindings& bindings, Stream stream) const override {
    if (bins_ && bins_->pay(bindings)) return run_binned(*bins_, bindings, stream);
    if (check_ && !check_->run(bindings, stream)) return false;
    const std::int64_t panels = feed_.tiling().panels();
    const std::int64_t workers = std::min(threads_for(plan_), panels);
    const std::int64_t worker_bytes = bytes_for(capacity_);
    const Scratch scratch(workers * worker_bytes);
    bindings.begin_writing(stream);
    cpu::parallel_for(workers, 1, [&](std::int64_t begin, std::int64_t end) {
      Arena arena;
      const std::int64_t last = share_of(panels, end - 1, workers).second;
      for (std::int64_t panel = share_of(panels, begin, workers).first; panel < last; ++panel) {
        run_panel(panel, bindings, scratch.data() + (begin * worker_bytes), arena);
      }
    });
    return true;
  }

 private:
  /// The slots that have been hit, and their accumulators.
  struct Hits {
    Numbering numbering;
    /// Where they are in `arg`.
    std::int64_t* arg_slots;
    Partial rows;
  };

  [[nodiscard]] std::int64_t widest_row() const {
    return plan_.by_rows ? feed_.tiling().extent().cols : 1;
  }
  [[nodiscard]] std::int64_t numbering_bytes(std::int64_t capacity) const {
    const std::int64_t words = Numbering::words(capacity) + (job_.arg ? capacity : 0);
    return round_up(words * word_bytes, cpu::line_bytes);
  }
  [[nodiscard]] std::int64_t bytes_for(std::int64_t capacity) const {
    return numbering_bytes(capacity) + accumulators_.bytes(capacity, widest_row());
  }
  /// In bytes_for(capacity) of memory.
  [[nodiscard]] Hits no_hits(std::byte* memory, std::int64_t capacity, std::int64_t width) const {
    auto* const words = reinterpret_cast<std::int64_t*>(memory);
    return {Numbering(words, capacity), words + Numbering::words(capacity),
            accumulators_.place(memory + numbering_bytes(capacity), capacity, width)};
  }

  /// Gives the number of each update's slot, or -1.
  const std::int64_t* add(Hits& hits, const Batch& batch, Arena& arena) const {
    constexpr std::int64_t lead = map::lookup::tuning::max_prefetch_rows;
    Updates updates = batch.updates;
    auto* const numbers = arena.take<std::int64_t>(updates.count);
    Numbering numbering = hits.numbering;  // A local stays in registers.
    const std::int64_t known = numbering.count();
    for (std::int64_t i = 0; i < updates.count; ++i) {
      if (i + lead < updates.count && !updates.strays(updates.slots[i + lead])) {
        numbering.prefetch(batch.slot(i + lead));
      }
      numbers[i] = updates.strays(updates.slots[i]) ? -1 : numbering.number(batch.slot(i));
    }
    hits.numbering = numbering;
    accumulators_.clear(accumulators_.from(hits.rows, known), numbering.count() - known);
    updates.slots = numbers;
    updates.last = static_cast<std::uint64_t>(numbering.count());
    updates.ahead = 0;
    accumulators_.add(hits.rows, 0, {updates}, {.in_order = job_.rules.deterministic});
    return numbers;
  }

  void commit(const Hits& hits, const std::int64_t* arg_slots, const Bindings& bindings,
              Arena& arena) const {
    commit_({hits.rows}, Rows::at(job_.dst, bindings.source.out, hits.numbering.keys(), 1),
            job_.arg ? Rows::at(*job_.arg, bindings.arg, arg_slots, 1) : Rows{},
            {hits.rows.width, hits.numbering.count()}, arena);
  }

  void run_panel(std::int64_t panel, const Bindings& bindings, std::byte* memory,
                 Arena& arena) const {
    const map::lookup::Tiling& tiling = feed_.tiling();
    const std::int64_t first = panel * tiling.panel_blocks();
    Hits hits = no_hits(memory, capacity_, plan_.by_rows ? tiling[first].extent.cols : 1);
    for (std::int64_t number = first; number < first + tiling.panel_blocks(); ++number) {
      const Block block = tiling[number];
      arena.reset();
      const Indices indices = feed_.indices(bindings, block, arena);
      Batch batch = feed_.locate(indices, block, dst_layout_, arena);
      feed_.read_values(batch.updates, bindings, block, arena);
      const std::int64_t* const numbers = add(hits, batch, arena);
      if (!job_.arg) continue;
      const Batch in_arg = feed_.locate(indices, block, arg_layout_, arena);
      for (std::int64_t i = 0; i < batch.updates.count; ++i) {
        if (numbers[i] >= 0) hits.arg_slots[numbers[i]] = in_arg.slot(i);
      }
    }
    commit(hits, hits.arg_slots, bindings, arena);
  }

  /// Each bin has a hash table of its own, which is small enough for the cache.
  [[nodiscard]] bool run_binned(const Bins& bins, const Bindings& bindings, Stream stream) const {
    const Scratch sorted(bins.scratch_bytes());
    const Bins::Round round = bins.sort(0, bindings, sorted.data());
    if (check_ && round.strayed) return false;
    std::array<std::int64_t, 1 << tuning::max_bin_bits> sizes{};
    for (std::int64_t bin = 0; bin < bins.count(); ++bin) sizes[bin] = bins.size(round, bin);
    // Each worker takes every so-manyth bin, and has room for the largest of them.
    const std::int64_t workers = std::min(threads_for(plan_), bins.count());
    std::array<std::int64_t, sizes.size() + 1> starts{};
    for (std::int64_t bin = 0; bin < bins.count(); ++bin) {
      std::int64_t& bytes = starts[(bin % workers) + 1];
      bytes = std::max(bytes, bytes_for(sizes[bin]));
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const Buffer memory(static_cast<std::size_t>(starts.back()), Device{});
    bindings.begin_writing(stream);
    cpu::parallel_for(workers, 1, [&](std::int64_t begin, std::int64_t end) {
      Arena arena;
      for (std::int64_t worker = begin; worker < end; ++worker) {
        for (std::int64_t bin = worker; bin < bins.count(); bin += workers) {
          Hits hits = no_hits(memory.data() + starts[worker], sizes[bin], widest_row());
          bins.read(round, bin, arena, [&](const Batch& batch) { add(hits, batch, arena); });
          commit(hits, hits.numbering.keys(), bindings, arena);
        }
      }
    });
    return true;
  }

  Job job_;
  Plan plan_;
  Feed feed_;
  Accumulators accumulators_;
  Committer commit_;
  Layout dst_layout_;
  Layout arg_layout_;
  std::optional<Check> check_;
  std::optional<Bins> bins_;
  /// The most slots that a panel can hit.
  std::int64_t capacity_;
};

}  // namespace

std::unique_ptr<const Prepared> prepare_hashed(const Job& job, const Plan& plan) {
  return std::make_unique<Hashed>(job, plan);
}

}  // namespace restride::index::host
