// The bytes that a job moves through the memory and the shared cache, when groups take boxes of it.
#pragma once

#include <vector>

#include "engines/map/gpu/cover.hpp"
#include "engines/map/gpu/tuning.hpp"

namespace restride::map {

/// Every figure is for one element of the job. An array is the output, or 1 + an input's position.
class Traffic {
 public:
  Traffic(const Job& job, const GpuCosts& costs, double cache_bytes);

  /// If each byte moves once.
  [[nodiscard]] double least_bytes() const { return least_bytes_; }

  /// The axes along which boxes should follow each other, so that those which run at the same time
  /// are neighbours in memory.
  [[nodiscard]] Axes best_order(const Dims& box) const;

  /// A group skips an array for each `grain` that lies on a side of the band which does not use it.
  [[nodiscard]] double memory_bytes(const Dims& box, const Axes& order, const Dims& grain) const;

  /// The part of the grains that use an array.
  [[nodiscard]] double use_of(std::size_t array, const Dims& grain) const;

  [[nodiscard]] Cover sectors_of(std::size_t array, const Dims& box) const {
    return arrays_[array].cover.of(box, sector_bytes);
  }

  /// Whether boxes that run at the same time use nearly all of the lines that they touch.
  [[nodiscard]] bool uses_whole_lines(std::size_t array, const Dims& box, const Axes& order) const;

 private:
  struct Array {
    ArrayCover cover;
    /// Whether each side of the root band uses it.
    bool inside;
    bool outside;
  };

  /// What as many consecutive boxes as move `bytes` cover.
  [[nodiscard]] Extents window(const Dims& box, const Axes& order, double bytes) const;
  /// What the memory would move if the cache held no more than these extents.
  [[nodiscard]] double spread_bytes(const Extents& extents, const Dims& box) const;

  [[nodiscard]] double stretch_bytes(std::size_t array) const {
    return array == 0 ? costs_->write_stretch_bytes : costs_->read_stretch_bytes;
  }

  const Job* job_;
  const GpuCosts* costs_;
  double cache_bytes_;
  std::vector<Array> arrays_;
  double least_bytes_ = 0;
};

}  // namespace restride::map
