// What a tile plan asks of the device.
#include <algorithm>
#include <cmath>

#include "engines/map/gpu/cost_model.hpp"
#include "engines/map/gpu/staging.hpp"
#include "engines/map/gpu/tile_runs.hpp"

namespace restride::map {
namespace {

/// For one element: the sectors that it writes in part, and that another run finishes.
double seams_of(const Job& job, const TilePlan& plan) {
  if (plan.run_axes > leading_axes(job.out, job.shape, 1)) return 0;
  const int sector = sector_bytes / size_of(job.out.dtype);
  const std::int64_t line = volume_of(job.shape, plan.run_axes);
  const std::int64_t pieces =
      ceil_div(job.shape[plan.run_axes - 1], plan.extents[plan.run_axes - 1]);
  const int alignment = run_alignment(job, plan);
  const auto missed = [&](int multiple) { return 1 - (1.0 * multiple / sector); };
  const double within = real(pieces - 1) * missed(plan.halo > 0 ? plan.realign : alignment);
  // A gap costs every plan the same.
  const double at_end =
      line == dense_length(job)
          ? 0
          : missed(power_of_two_in(line | (job.out.phase_bytes / size_of(job.out.dtype)), sector));
  return (within + at_end) / real(line);
}

/// The cycles in which shared memory serves a subgroup's chunks of one input.
double read_cycles(const Staging& staging, DType dtype, int lanes) {
  const auto [access, alignment] = staging.how;
  if (access == Access::gathered) return lanes * staging.read_cycles;
  if (!is_vector(access)) return (access == Access::per_row ? 2 : 1) * staging.read_cycles;
  const double words = std::max(lanes * size_of(dtype) / 4.0, 1.0);
  const double conflicts = std::max(words / 4, 1.0);
  return conflicts *
         (words +
          (alignment < std::min<double>(words * 4, vector_bytes) ? std::min(words, 4.0) : 0));
}

/// For one element: the sectors that two subgroups' stores share.
double splits_of(const Job& job, const TilePlan& plan) {
  const int sector = sector_bytes / size_of(job.out.dtype);
  std::int64_t starts = plan.realign > 1 ? plan.realign : run_alignment(job, plan);
  if (plan.run_extent < plan.extents[plan.run_axes - 1]) starts |= run_length(plan);
  if (plan.fold == 1) starts |= std::int64_t{plan.segment} * plan.lanes;
  return (1 - (1.0 * power_of_two_in(starts, sector) / sector)) /
         (std::min(plan.segment, banks) * plan.lanes);
}

/// Adds up one tile's work.
class TileWork {
 public:
  TileWork(const CostModel& model, const TilePlan& plan, double tiles, double memory_bytes)
      : model_(model),
        job_(model.job()),
        costs_(model.costs()),
        plan_(plan),
        works_(model.traffic().use_of(0, plan.extents)),
        placing_(job_, plan.lanes, rows_of(plan)),
        group_{.elements = real(job_.size()) / tiles,
               .threads = plan.threads,
               .registers = 24,
               .memory_bytes = memory_bytes,
               .waits = !job_.inputs.empty()} {}

  GroupWork total() {
    for (std::size_t i = 0; i < job_.inputs.size(); ++i) add_input(i);
    along_slots_ += placing_.slots(plan_.run_axes - 1, costs_);
    if (has_short_chunks(job_, plan_)) add_ends();
    add_stores();
    add_threads();
    return group_;
  }

 private:
  void add_input(std::size_t i) {
    const Staging& staging = plan_.inputs[i];
    const double used = model_.traffic().use_of(i + 1, plan_.extents);
    const Dims box = staged_box(plan_);
    double rows = used;
    for (const int axis : staging.row_axes) rows *= real(box[axis]);
    const double pieces = rows * staging.row_pieces;
    group_.shared_bytes += staging.bytes;
    group_.cache_bytes += (pieces * vector_bytes) + (rows * costs_.cache_read_stretch_bytes);
    group_.access_cycles += (pieces * costs_.piece_cycles) + (rows * costs_.row_cycles);
    staging_slots_ +=
        (pieces * (costs_.piece_slots + (staging.row_axes.size() * costs_.piece_digit_slots))) +
        (used * plan_.threads * costs_.input_thread_slots);

    const int lanes = plan_.lanes;
    const bool gathers = staging.how.access == Access::gathered;
    placing_.add(staging.how.access, 1);
    if (gathers) group_.registers += lanes;
    if (gathers && rows_of(plan_) == Rows::two) along_slots_ += lanes;
    const double swizzling =
        staging.swizzle != 0 ? costs_.swizzle_slots * (gathers ? lanes : 1) : 0;
    read_slots_ += used * (model_.read_slots(i, staging.how, lanes) + swizzling);
    accesses_ += used * read_cycles(staging, job_.inputs[i].dtype, lanes);
  }

  /// A subgroup waits for any thread that meets an end of a run, or with a halo of a line.
  void add_ends() {
    const int lanes = plan_.lanes;
    const bool every_run = plan_.realign > 1 && plan_.halo == 0;
    const double chunks =
        every_run ? plan_.columns : real(volume_of(job_.shape, plan_.run_axes)) / lanes;
    const int piece = edge_piece(lanes);
    const int stores = (lanes / piece) + piece - 2;
    const double turns = std::min(1.0, banks * 1.5 / chunks) * stores;
    const double of_piece = (along_slots_ + read_slots_) * (piece + 1) / (lanes + 1);
    end_slots_ = turns * (costs_.edge_slots + (costs_.edge_part * of_piece));
    accesses_ += turns;
    group_.cache_bytes += group_.elements * works_ * costs_.edge_bytes * stores / (chunks * lanes);
  }

  void add_stores() {
    const auto [bytes, stretches] = model_.traffic().sectors_of(0, plan_.extents);
    const int segment = std::min(plan_.segment, banks);
    const double splits = splits_of(job_, plan_);
    accesses_ += (costs_.store_factor * banks * plan_.lanes * bytes / line_bytes) +
                 (costs_.segment_cycles * banks / segment);
    group_.cache_bytes +=
        group_.elements * works_ *
        (bytes + (stretches * costs_.cache_write_stretch_bytes) +
         (costs_.cache_segment_bytes / (segment * plan_.lanes)) + (splits * costs_.split_bytes));
    group_.memory_bytes += works_ * ((seams_of(job_, plan_) * costs_.seam_bytes) +
                                     (splits * costs_.split_memory_bytes));
  }

  /// The chunks that the group has time for: subgroups run whole, though some threads have none.
  [[nodiscard]] double turns_of(const ThreadLayout& layout, std::int64_t runs) const {
    const int seats = layout.columns * layout.runs;
    double width = real(round_up(plan_.columns, plan_.segment));
    if (plan_.columns > layout.columns) {
      width = std::max(plan_.columns + (banks / 2.0), width - (layout.columns / 2.0));
    }
    return real(round_up(seats, banks)) / seats * width * real(round_up(runs, plan_.fold));
  }

  void add_threads() {
    const DigitList across = across_runs(plan_);
    const auto forms = real(std::ssize(job_.inputs) + std::ssize(job_.bands) + 2);
    const double finding =
        costs_.run_slots +
        ((across.size() - 1) * (costs_.quotient_slots + (costs_.term_slots * forms)));
    const bool realigns = plan_.realign > 1;
    const double setting_up = costs_.column_slots + (realigns ? 0 : along_slots_ + plan_.lanes);
    const double writing = read_slots_ + model_.compute_slots(plan_.lanes, rows_of(plan_)) +
                           end_slots_ + (realigns ? costs_.realign_slots + along_slots_ : 0) +
                           (plan_.prefetch != Prefetch::none ? costs_.prefetch_slots : 0);

    const ThreadLayout layout(plan_);
    const std::int64_t runs = volume_of(extents_of(across));
    const auto column_passes = real(ceil_div(plan_.columns, layout.columns));
    const auto run_passes = real(ceil_div(runs, layout.runs));
    const double busy =
        real(std::min<std::int64_t>(plan_.threads, layout.columns * round_up(runs, plan_.fold)));
    const double turns = turns_of(layout, runs);
    // Past the job's edge, some subgroups have nothing to write.
    const double filled = std::sqrt(group_.elements / real(volume_of(plan_.extents)));
    group_.slots =
        (plan_.threads * costs_.tile_thread_slots) + staging_slots_ +
        (works_ * ((busy * column_passes * setting_up) + (turns * (finding + (filled * writing)))));
    group_.serial_slots =
        costs_.tile_thread_slots + (staging_slots_ / plan_.threads) +
        (works_ * column_passes * (setting_up + (run_passes * (finding + writing))));
    group_.access_cycles += works_ * turns * filled * accesses_ / banks;
  }

  // NOLINTBEGIN(*-ref-data-members): it lives for one call.
  const CostModel& model_;
  const Job& job_;
  const GpuCosts& costs_;
  const TilePlan& plan_;
  // NOLINTEND(*-ref-data-members)
  /// The part of the tiles that write anything.
  double works_;
  Placing placing_;
  GroupWork group_;
  double staging_slots_ = 0;
  /// For one chunk: the instructions that find its lanes along the run, that read them, and that
  /// ragged ends add; and a subgroup's accesses.
  double along_slots_ = 0;
  double read_slots_ = 0;
  double end_slots_ = 0;
  double accesses_ = 0;
};

}  // namespace

double CostModel::cycles(const TilePlan& plan) const {
  return cycles(plan, traffic_.memory_bytes(plan.extents, plan.tile_order, plan.extents));
}

double CostModel::cycles(const TilePlan& plan, double memory_bytes) const {
  const double tiles = real(volume_of(extents_of(tile_digits(*job_, plan))));
  return cycles(TileWork(*this, plan, tiles, memory_bytes).total(), tiles);
}

}  // namespace restride::map
