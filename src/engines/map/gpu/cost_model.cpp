#include "engines/map/gpu/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace restride::map {
namespace {

// What one multiprocessor holds at once.
constexpr int resident_threads = 2048;
constexpr int resident_registers = 1 << 16;
constexpr int resident_shared_bytes = 228 << 10;

/// The instructions that one element's function takes, roughly.
double slots_of(const Job& job) {
  double slots = 0;
  for (std::size_t i = 0; i < job.function.size(); ++i) {
    const Node& node = job.function[i];
    if (arity(node.op) == 0 || (job.sides && i + 1 == job.function.size())) continue;
    const DType a = job.function[node.operands[0]].dtype;
    const DType b = job.function[node.operands[arity(node.op) - 1]].dtype;
    const bool compares = node.op >= NodeOp::equal && node.op <= NodeOp::less_equal;
    const int words = std::max(std::max(size_of(a), size_of(b)) / 4, 1);
    slots += node.op == NodeOp::cast ? 2 : 1 + (words * (compares && a != b ? 3 : 1));
  }
  return slots;
}

}  // namespace

Placing::Placing(const Job& job, int lanes, Rows rows)
    : most_(rows == Rows::many ? lanes : 1 + static_cast<int>(rows == Rows::two)),
      quotients_(job.bands.empty() ? 1 : most_),
      terms_(real(std::ssize(job.bands)) * most_) {}

void Placing::add(Access access, double part) {
  const double places =
      part * (access == Access::gathered || access == Access::per_row ? most_ : 1);
  quotients_ = std::max(quotients_, places);
  terms_ += places;
}

CostModel::CostModel(const Job& job, const Capabilities& caps, const Hints& hints,
                     const GpuTuning& tuning)
    : job_(&job),
      tuning_(&tuning),
      // A job that is taken for a large one gets a device as much smaller.
      processors_(hints.assume_large ? 1e-3 : caps.processors),
      traffic_(job, tuning.costs, real(caps.cache_bytes)),
      function_slots_(slots_of(job)) {
  const GpuCosts& costs = tuning.costs;
  const double bytes = traffic_.least_bytes() * real(job.size());
  const double held = real(caps.cache_bytes) * costs.held_part_of_cache;
  misses_ = hints.assume_large ? 1 : 1 - std::min(std::pow(held / bytes, 2), 1.0);
  if (has_ragged_gaps(job)) {
    gap_bytes_ = traffic_.use_of(0, Dims::filled(job.shape.size(), 1)) *
                 std::min(costs.gap_bytes / real(dense_length(job)),
                          traffic_.sectors_of(0, job.shape).bytes);
  }
}

double CostModel::memory_cycles(double memory_bytes) const {
  return (memory_bytes + gap_bytes_) * misses_ * real(job_->size()) /
         (processors_ * tuning_->costs.memory_bytes_per_cycle);
}

bool CostModel::is_good_enough(double cycles) const {
  return cycles < std::max(tuning_->launch_cycles,
                           memory_cycles(traffic_.least_bytes()) * tuning_->good_enough_factor);
}

double CostModel::cycles(const GroupWork& group, double groups) const {
  const GpuCosts& costs = tuning_->costs;
  const double turns = std::ceil(groups / processors_);
  const int resident =
      std::max(std::min({resident_threads / group.threads,
                         resident_registers / (group.threads * std::max(group.registers, 32)),
                         resident_shared_bytes / (group.shared_bytes + 1024)}),
               1);
  const double wait = costs.cache_wait_cycles + (misses_ * costs.memory_wait_cycles);
  const double life =
      (group.waits ? wait : 0) + (group.serial_slots * costs.cycles_per_instruction);
  // Each of these would be the time if nothing else counted. They overlap, though not wholly.
  const std::array limits{memory_cycles(group.memory_bytes),
                          groups / processors_ * group.cache_bytes / costs.cache_bytes_per_cycle,
                          turns * group.slots / costs.slots_per_cycle,
                          turns * group.access_cycles * costs.cycles_per_access,
                          turns * std::max(life / resident, costs.group_start_cycles)};
  double sum = 0;
  for (const double limit : limits) sum += std::pow(limit, costs.overlap);
  // With few groups on a multiprocessor, there are times when none is loading.
  const double pauses = group.shared_bytes > 0 ? 1 + (costs.few_groups / resident) : 1;
  return (std::pow(sum, 1 / costs.overlap) * pauses) + (life * costs.tail_lives);
}

double CostModel::read_slots(std::size_t input, ChunkAccess how, int lanes) const {
  const GpuCosts& costs = tuning_->costs;
  const int bytes = size_of(job_->inputs[input].dtype);
  // Narrow lanes are taken out of a word to be computed with, or else put into one to be stored.
  const bool repacks = bytes < 4 && (function_slots_ > 0) == is_vector(how.access);
  const double repacking = repacks ? lanes * costs.repack_slots : 0;
  if (how.access == Access::uniform) return costs.load_slots;
  if (how.access == Access::per_row) return (2 * costs.load_slots) + lanes + repacking;
  if (how.access == Access::gathered) return (lanes * costs.load_slots) + repacking;
  const double words = lanes * bytes / 4.0;
  const bool aligned = how.alignment_bytes >= std::min(lanes * bytes, vector_bytes);
  return costs.load_slots + (aligned ? 0 : words * costs.shift_slots) + repacking;
}

double CostModel::compute_slots(int lanes, Rows rows) const {
  const GpuCosts& costs = tuning_->costs;
  const double packing =
      size_of(job_->out.dtype) < 4 && function_slots_ > 0 ? costs.repack_slots : 0;
  const double band = rows == Rows::many ? costs.band_lane_slots * lanes
                      : lanes == 1       ? costs.band_lane_slots
                                         : costs.band_row_slots * (rows == Rows::two ? 2 : 1);
  const double choosing = job_->sides ? lanes * costs.choose_slots : 0;
  return (lanes * ((function_slots_ * costs.function_factor) + packing)) +
         (band * real(std::ssize(job_->bands))) + choosing;
}

}  // namespace restride::map
