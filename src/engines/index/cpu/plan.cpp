#include "engines/index/cpu/plan.hpp"

#include <algorithm>
#include <bit>

#include "core/text.hpp"
#include "engines/index/combine.hpp"
#include "engines/index/cpu/tuning.hpp"
#include "engines/map/trace.hpp"

namespace restride::index::host {
namespace {

class Planner {
 public:
  Planner(const Job& job, const map::Hints& hints)
      : job_(job), assumes_large_(hints.assume_large), value_bytes_(size_of(working_dtype(job))) {
    const Dims& shape = job.source.shape;
    plan_.by_rows = job.axis != 0 && job.index.strides[0] == 0 && job.dst.walk.strides[0] == 1;
    plan_.orientation = orientation();
    plan_.task_bytes = task_bytes_for(hints);
    const std::int64_t updates = job.source.size() / (plan_.by_rows ? shape[0] : 1);
    const double work_bytes = (static_cast<double>(job.source.size()) * value_bytes_) +
                              (static_cast<double>(updates) * tuning::update_bytes);
    tasks_ = static_cast<std::int64_t>(
        std::min(work_bytes / static_cast<double>(plan_.task_bytes), 0x1p40));
    plan_.threaded = tasks_ >= 2;
    // Along axis 0, only one line of cells is in use at a time.
    const std::int64_t cells_in_use = job.extent * (job.axis == 0 ? 1 : shape[0]);
    plan_.far = hints.assume_large || cells_in_use > tuning::cached_bytes / value_bytes_;
    plan_.cold = hints.assume_large || cells() > tuning::cached_bytes / value_bytes_;
  }

  Plan finish() && {
    plan_.strategy = choose();
    if (plan_.strategy == Strategy::tables) divide_tables();
    if (can_bin()) plan_.bin_threads = bin_threads() * plan_.parts;
    return plan_;
  }

 private:
  [[nodiscard]] map::lookup::Orientation orientation() const {
    const Dims& shape = job_.source.shape;
    std::vector<map::Walk> walks = job_.source.inputs;
    walks.push_back(job_.index);
    map::lookup::Orientation found =
        map::lookup::orient(shape, std::max(job_.axis, 1), walks, &job_.index);
    // The updates of a few lines hide each other's latency, if their cells fit L1 together.
    // Lines that share their indices gain up to L2: with a hot index they take a third of the time.
    const bool alike = map::lookup::along(job_.index.strides, found.row_axis) == 0;
    const std::int64_t line_bytes = alike ? tuning::cached_bytes / 2 : tuning::max_lane_bytes;
    if (job_.axis == 0 && job_.extent <= line_bytes / value_bytes_ &&
        map::lookup::along(shape, found.row_axis) >= tuning::lanes * tuning::many_panels) {
      found.min_rows = std::max(found.min_rows, tuning::lanes);
    }
    return found;
  }

  /// About how many ranges of blocks share no cell.
  [[nodiscard]] std::int64_t panels() const {
    const map::lookup::BlockCost cost{2 * std::int64_t{value_bytes_}};
    return map::lookup::Tiling(job_.source.shape, plan_.orientation, job_.axis, cost).panels();
  }

  [[nodiscard]] bool can_bin() const {
    if (!plan_.threaded || (plan_.by_rows && row_bytes() > tuning::max_binned_row_bytes)) {
      return false;
    }
    if (plan_.strategy == Strategy::hashed) {  // One slot must serve for `arg` too.
      return !job_.arg ||
             (job_.arg->step == job_.dst.step && job_.arg->walk.strides == job_.dst.walk.strides);
    }
    const bool may_share =
        plan_.strategy == Strategy::tables
            ? plan_.lanes == 1 && (plan_.parts == 1 || (plan_.far && !plan_.fixed_parts))
            : plan_.strategy == Strategy::in_place && !job_.rules.unique;
    return may_share && (plan_.far || job_.source.size() >= tuning::min_binned_updates);
  }

  /// The dearer an update is without bins, the fewer threads repay them.
  [[nodiscard]] std::int64_t bin_threads() const {
    if (plan_.strategy == Strategy::hashed) return 2;
    if (!plan_.far || (plan_.by_rows && row_bytes() >= tuning::wide_row_bytes)) {
      return tuning::near_bin_threads;
    }
    return assumes_large_ || cells() > tuning::max_private_bytes / value_bytes_
               ? 2
               : tuning::far_bin_threads;
  }

  [[nodiscard]] Strategy choose() const {
    if (counts_bytes()) return Strategy::histogram;
    const bool in_place = reduces_in_place(job_);
    const bool is_brief =
        !plan_.threaded && (!has_lanes() || job_.length() < tuning::min_lane_updates);
    if (in_place && (is_brief || job_.rules.unique)) return Strategy::in_place;
    // Many panels give each thread its own cells, and an index for each row is quickly checked.
    const std::int64_t panels = this->panels();
    // Any check is quicker than the flags that private tables would need for an assignment.
    if (in_place && panels >= tuning::many_panels && (index_is_small() || !job_.rules.reduce))
      return Strategy::in_place;

    const bool wide = plan_.by_rows && row_bytes() >= tuning::wide_row_bytes;
    const bool crowded = job_.extent <= job_.length() / (panels >= tuning::many_panels ? 8 : 2);
    if (wide && plan_.threaded && can_sort() && !rows_stay_in_cache()) return Strategy::grouped;
    if (crowded && cells() <= tuning::max_private_bytes / value_bytes_) return Strategy::tables;
    if (in_place) return Strategy::in_place;
    const bool dense = job_.extent / tuning::max_cells_per_position < job_.length();
    return dense && (crowded || !wide) ? Strategy::tables : Strategy::hashed;
  }

  void divide_tables() {
    const Rules& rules = job_.rules;
    const DType dtype = working_dtype(job_);
    const std::int64_t crowding = job_.length() / job_.extent;
    plan_.fixed_parts = rules.deterministic && rules.reduce && !is_integer(dtype);
    if (plan_.threaded) {
      // Each table must repay its clearing and merging, and more so if it only fixes a sum's order.
      const std::int64_t most = plan_.fixed_parts ? crowding / 4 : ceil_div(crowding + 1, 2);
      plan_.parts = std::clamp<std::int64_t>(most, 1, tasks_);
    }
    if (has_lanes()) {
      plan_.lanes = tuning::lanes;
      plan_.parts = std::min(plan_.parts, crowding / (4 * tuning::lanes));
    }
  }

  [[nodiscard]] bool has_lanes() const {
    return job_.rules.reduce && !job_.arg && !plan_.by_rows &&
           job_.length() / job_.extent >= 16 * tuning::lanes &&
           cells() <= tuning::max_lane_bytes / value_bytes_;
  }

  [[nodiscard]] std::int64_t cells() const { return job_.extent * job_.width(); }
  [[nodiscard]] std::int64_t row_bytes() const { return job_.source.shape[0] * value_bytes_; }

  /// Whether private tables pay, for reading the source in order.
  [[nodiscard]] bool rows_stay_in_cache() const {
    const std::int64_t limit = row_bytes() < tuning::long_row_bytes
                                   ? tuning::max_private_bytes
                                   : tuning::max_private_long_row_bytes;
    const std::int64_t least_crowding =
        std::max<std::int64_t>(8, row_bytes() / tuning::sorted_row_bytes);
    return !assumes_large_ && job_.extent <= job_.length() / least_crowding &&
           cells() <= limit / value_bytes_;
  }

  [[nodiscard]] bool index_is_small() const {
    for (int axis = 0; axis < job_.source.shape.size(); ++axis) {
      if (job_.index.strides[axis] == 0 && job_.source.shape[axis] >= 8) return true;
    }
    return false;
  }

  /// The index must be one list, whose entries fit a word together with their positions.
  [[nodiscard]] bool can_sort() const {
    const auto bits = [](std::int64_t n) { return std::bit_width(static_cast<std::uint64_t>(n)); };
    const Dims& strides = job_.index.strides;
    const auto moving = strides.size() - std::ranges::count(strides, 0);
    return plan_.orientation.row_axis == job_.axis && plan_.orientation.min_rows == 1 &&
           moving == (strides[job_.axis] != 0 ? 1 : 0) && bits(job_.length()) <= 32 &&
           bits(job_.length()) + bits(job_.extent) < 64;
  }

  [[nodiscard]] bool counts_bytes() const {
    const DType dtype = job_.dst.walk.dtype;
    return size_of(job_.index.dtype) == 1 && job_.width() == 1 && job_.index.strides[0] == 1 &&
           job_.length() >= tuning::min_histogram_length && job_.rules.reduce == Reduce::sum &&
           job_.rules.include_self && is_integer(dtype) && size_of(dtype) == 8 &&
           job_.source.function.back().op == map::NodeOp::scalar;
  }

  const Job& job_;
  bool assumes_large_;
  int value_bytes_;
  /// How many threads the work is worth.
  std::int64_t tasks_ = 0;
  Plan plan_;
};

}  // namespace

bool reduces_in_place(const Job& job) {
  return !job.rules.reduce ||
         (tally_of(job) == Tally::none && working_dtype(job) == job.dst.walk.dtype);
}

Tally tally_of(const Job& job) {
  if (job.arg) return Tally::position;
  if (job.rules.reduce == Reduce::mean) return Tally::count;
  return job.rules.reduce && job.rules.include_self ? Tally::none : Tally::flag;
}

DType working_dtype(const Job& job) {
  const DType dtype = job.dst.walk.dtype;
  return map::storage_of(job.rules.reduce ? accumulator_of(dtype) : dtype);
}

DType fed_dtype(const Job& job, const Plan& plan) {
  const DType dtype = job.dst.walk.dtype;
  const bool widens = plan.by_rows && job.rules.reduce && !job.arg &&
                      (dtype == DType::float16 || dtype == DType::bfloat16);
  return widens ? dtype : working_dtype(job);
}

std::int64_t task_bytes_for(const map::Hints& hints) {
  return hints.assume_large ? 1 : tuning::task_bytes;
}

Plan make_plan(const Job& job, const map::Hints& hints) { return Planner(job, hints).finish(); }

std::string to_string(const Plan& plan) {
  constexpr std::array names{"in place", "tables", "hashed", "grouped", "histogram"};
  std::string text = formatted("{} by {}", names.at(static_cast<std::size_t>(plan.strategy)),
                               plan.by_rows ? "rows" : "elements");
  if (plan.threaded) text += ", threaded";
  if (plan.bin_threads > 0) text += formatted(", binned from {} threads", plan.bin_threads);
  if (plan.parts > 1) {
    text += formatted(", up to {} {}parts", plan.parts, plan.fixed_parts ? "fixed " : "");
  }
  if (plan.lanes > 1) text += formatted(", {} lanes", plan.lanes);
  return text;
}

}  // namespace restride::index::host
