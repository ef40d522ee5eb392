// Estimates a plan's time, so that the planners can choose among plans.
#pragma once

#include "engines/map/gpu/plan.hpp"
#include "engines/map/gpu/traffic.hpp"

namespace restride::map {

/// What one group asks of the device.
struct GroupWork {
  double elements = 0;
  int threads = 0;
  int shared_bytes = 0;
  int registers = 0;
  /// The instructions of all its threads, and of the busiest.
  double slots = 0;
  double serial_slots = 0;
  /// Of the first cache and shared memory.
  double access_cycles = 0;
  /// Between the multiprocessor and the shared cache.
  double cache_bytes = 0;
  /// For one element.
  double memory_bytes = 0;
  bool waits = false;
};

/// Counts the places in a chunk whose coordinates must be worked out.
class Placing {
 public:
  Placing(const Job& job, int lanes, Rows rows);

  /// For an input that is read for this `part` of the chunks.
  void add(Access access, double part);
  /// The instructions that they take, with this many digits after the first.
  [[nodiscard]] double slots(int digits, const GpuCosts& costs) const {
    return digits * ((costs.quotient_slots * quotients_) + (costs.term_slots * terms_));
  }

 private:
  int most_;
  double quotients_;
  double terms_;
};

/// Times are in a multiprocessor's cycles.
class CostModel {
 public:
  CostModel(const Job& job, const Capabilities& caps, const Hints& hints, const GpuTuning& tuning);

  [[nodiscard]] const Job& job() const { return *job_; }
  [[nodiscard]] const GpuCosts& costs() const { return tuning_->costs; }
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }

  [[nodiscard]] double cycles(const DirectPlan& plan) const;
  [[nodiscard]] double cycles(const TilePlan& plan) const;
  /// Quicker, for several plans that share a box and an order.
  [[nodiscard]] double cycles(const TilePlan& plan, double memory_bytes) const;

  /// No plan is faster that moves this many bytes an element through the memory.
  [[nodiscard]] double memory_cycles(double memory_bytes) const;
  /// Whether looking for a faster plan is pointless.
  [[nodiscard]] bool is_good_enough(double cycles) const;

  /// The instructions that read a chunk of one input, and that then compute and store one.
  [[nodiscard]] double read_slots(std::size_t input, ChunkAccess how, int lanes) const;
  [[nodiscard]] double compute_slots(int lanes, Rows rows) const;

 private:
  [[nodiscard]] double cycles(const GroupWork& group, double groups) const;

  const Job* job_;
  const GpuTuning* tuning_;
  double processors_;
  Traffic traffic_;
  /// The part of the job's bytes that the cache does not keep from one call to the next.
  double misses_;
  /// For one element: what its function takes, and what sectors beside gaps add to its bytes.
  double function_slots_ = 0;
  double gap_bytes_ = 0;
};

}  // namespace restride::map
