#pragma once

#include <array>
#include <bit>

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "engines/map/hints.hpp"
#include "engines/map/normal_form.hpp"
#include "runtime/plan_cache.hpp"

namespace restride::map {

/// Everything that a call's plan depends on. It is too large for the stack, so each thread keeps
/// one.
class CallKey {
 public:
  /// Refuses mixed devices.
  void assign(const Call& call) {
    ensure(call.function.size() <= max_nodes && call.inputs.size() <= max_inputs &&
               call.bands.size() <= max_bands && call.lookups.size() <= max_lookups,
           "a call is past the engine's limits");
    const Device device = call.out.device();
    std::uint64_t* next = words_.data();
    *next++ = (std::uint64_t{thread_hints.epoch} << 32U) | (call.lookups.size() << 24U) |
              (call.inputs.size() << 16U) | call.function.size();
    *next++ = (static_cast<std::uint64_t>(device.index) << 8U) | static_cast<unsigned>(device.kind);
    next = add(next, call.out, 0);
    for (const Node& node : call.function) *next++ = std::bit_cast<std::uint64_t>(node);
    for (const auto& [view, backing, disjoint] : call.inputs) {
      require_same_device(call.op, device, view->device());
      const unsigned flags = (view->data() == call.out.data() ? 1U : 0U) | (disjoint ? 2U : 0U) |
                             (backing != nullptr ? 4U : 0U);
      next = add(next, *view, flags);
      if (backing == nullptr) continue;
      const ByteRange valid =
          reach(*backing).shifted(address_of(backing->data()) - address_of(view->data()));
      *next++ = valid.begin;
      *next++ = valid.end;
    }
    for (const Lookup& lookup : call.lookups) {
      *next++ = std::bit_cast<std::uint64_t>(std::array{lookup.input, lookup.index, lookup.fill,
                                                        static_cast<std::int16_t>(lookup.bounds)});
      *next++ = lookup.extent;
      *next++ = lookup.stride;
    }
    for (const Band& band : call.bands) {
      *next++ = band.low;
      *next++ = band.high;
      for (const std::int64_t step : band.steps) *next++ = step;
    }
    end_ = next;
  }

  /// There is room for three more views and a few words.
  void append(const View& view) { end_ = add(end_, view, 0); }
  void append(std::uint64_t word) { *end_++ = word; }

  [[nodiscard]] std::span<const std::uint64_t> words() const { return {words_.data(), end_}; }

 private:
  static std::uint64_t* add(std::uint64_t* next, const View& view, unsigned flags) {
    const int rank = view.rank();
    *next++ = (static_cast<std::uint64_t>(phase_of(view)) << 24U) | (flags << 16U) |
              (static_cast<unsigned>(view.dtype()) << 8U) | static_cast<unsigned>(rank);
    for (int axis = 0; axis < rank; ++axis) {
      *next++ = view.shape()[axis];
      *next++ = view.strides()[axis];
    }
    return next;
  }

  static constexpr int view_words = 3 + (2 * max_rank);
  std::array<std::uint64_t,
             max_nodes + (3 * max_lookups) + ((5 + max_inputs + max_bands) * view_words)>
      words_;
  std::uint64_t* end_;
};

/// What a thread keeps for one engine.
template <class Plan>
struct Planning {
  CallKey key;
  PlanCache<Plan> plans;
};

}  // namespace restride::map
