// The search for a tile plan: from a few first boxes, on to better neighbours while there are any.
#include <algorithm>

#include "engines/map/gpu/cost_model.hpp"
#include "engines/map/gpu/tile_box.hpp"
#include "engines/map/gpu/tile_runs.hpp"
#include "engines/map/gpu/tile_shape.hpp"

namespace restride::map {
namespace {

class Search {
 public:
  Search(const Job& job, const CostModel& model, const Capabilities& caps, const GpuTuning& tuning)
      : job_(&job),
        model_(&model),
        caps_(&caps),
        tuning_(&tuning),
        max_bytes_(std::min(caps.max_shared_bytes, tuning.tile_max_shared_bytes)) {}

  void start(std::int64_t target_bytes) {
    // The rest of shared memory is for padding and the halo.
    for (std::int64_t room = std::min(max_bytes_ * 7 / 8, tuning_->tile_first_shared_bytes);
         best_.empty() && room >= least_bytes; room /= 2) {
      // Longer runs have fewer ragged ends.
      for (const int out_favour : {1, 8}) {
        if (!is_over())
          try_box(first_box(*job_, target_bytes, room, out_favour), lane_choices(*job_));
      }
    }
  }

  void improve() {
    // The model is least sure of the plans that it likes best.
    doubt_ = tuning_->search_doubt;
    while (!best_.empty() && !is_over()) {
      const Candidate from = best_.front();
      for (const Dims& box : boxes_near(*job_, from.plan)) {
        if (!is_over()) try_box(box, {from.plan.lanes});
      }
      if (best_.front().cycles >= from.cycles) return;
      add_plans(Dims(best_.front().plan.extents), lane_choices(*job_));
    }
  }

  /// Settles the best few plans' threads and banks, which takes far longer than finding them.
  [[nodiscard]] std::optional<TilePlan> finish() const {
    std::optional<TilePlan> chosen;
    double least = 0;
    for (const Candidate& candidate : best_) {
      for (const int fold : {1, 2, 4, 8}) {
        if (chosen && least <= candidate.cycles) break;
        std::optional<TilePlan> plan = folded(*job_, candidate.plan, fold, max_bytes_);
        const double cycles = plan ? model_->cycles(*plan) * candidate.doubt : 0;
        if (plan && (!chosen || cycles < least))
          std::tie(chosen, least) = std::pair(std::move(plan), cycles);
      }
    }
    return chosen;
  }

  static constexpr std::int64_t least_bytes = 1024;

 private:
  struct Candidate {
    TilePlan plan;
    /// With the doubt.
    double cycles;
    double doubt;
  };

  [[nodiscard]] bool is_over() const {
    if (best_.empty()) return false;
    const double cycles = best_.front().cycles;
    const auto boxes = real(std::ssize(tried_));
    return model_->is_good_enough(cycles) || boxes * tuning_->cycles_per_box > cycles ||
           boxes > tuning_->most_boxes;
  }

  void try_box(const Dims& box, const SmallVector<int, 5>& lanes) {
    if (std::ranges::contains(tried_, box)) return;
    tried_.push_back(box);
    add_plans(box, lanes);
  }

  void add_plans(const Dims& box, const SmallVector<int, 5>& lane_counts) {
    const Axes order = model_->traffic().best_order(box);
    const double memory_bytes = model_->traffic().memory_bytes(box, order, box);
    if (!best_.empty() && model_->memory_cycles(memory_bytes) > best_.front().cycles) return;
    for (const int lanes : lane_counts) {
      for (TilePlan& plan : shape_runs(*job_, box, lanes, *caps_, *tuning_)) {
        if (shared_bytes_of(plan) > max_bytes_ || !fits_small_indices(plan)) continue;
        plan.tile_order = order;
        const double cycles = model_->cycles(plan, memory_bytes) * doubt_;
        const auto place = std::ranges::lower_bound(best_, cycles, {}, &Candidate::cycles);
        if (place - best_.begin() >= tuning_->finalists ||
            (place != best_.end() && place->cycles == cycles))
          continue;
        best_.insert(place, {std::move(plan), cycles, doubt_});
        if (std::ssize(best_) > tuning_->finalists) best_.pop_back();
      }
    }
  }

  const Job* job_;
  const CostModel* model_;
  const Capabilities* caps_;
  const GpuTuning* tuning_;
  int max_bytes_;
  double doubt_ = 1;
  std::vector<Dims> tried_;
  /// The fastest first.
  std::vector<Candidate> best_;
};

}  // namespace

std::optional<TilePlan> plan_tiles(const Job& job, const CostModel& model, const Capabilities& caps,
                                   const Hints& hints, const GpuTuning& tuning) {
  // A small job takes smaller tiles, so that every multiprocessor gets several.
  const std::int64_t share =
      job.size() / (std::int64_t{4} * caps.processors) * size_of(job.out.dtype);
  Search search(job, model, caps, tuning);
  search.start(hints.assume_large
                   ? tuning.tile_bytes
                   : std::clamp<std::int64_t>(share, 2 * Search::least_bytes, tuning.tile_bytes));
  search.improve();
  std::optional<TilePlan> plan = search.finish();
  if (!plan) return plan;
  const Dims& box = plan->extents;
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    plan->inputs[i].reads_on = model.traffic().uses_whole_lines(i + 1, box, plan->tile_order);
  }
  Dims covered = job.shape;
  for (int axis = 0; axis < box.size(); ++axis) covered[axis] = round_up(covered[axis], box[axis]);
  if (plan->halo > 0) covered[plan->run_axes - 1] += 2 * box[plan->run_axes - 1];
  plan->wide = hints.assume_wide || needs_wide_offsets(job, covered, true);
  return plan;
}

}  // namespace restride::map
