#include "engines/map/gpu/staging.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "engines/map/gpu/tile_runs.hpp"

namespace restride::map {
namespace {

/// Gives each row axis the least stride that clears the axes below it and matches the input's own
/// modulo 16, plus its padding.
void stack_rows(Staging& staging, const Walk& walk, const Dims& box, const Dims& pads) {
  std::int64_t bytes = std::int64_t{staging.row_pieces} * vector_bytes;
  for (const int axis : staging.row_axes) {
    const std::int64_t stride =
        bytes + floor_mod(stride_bytes(walk, axis) - bytes, vector_bytes) + pads[axis];
    staging.strides[axis] = stride;
    bytes += stride * (box[axis] - 1);
  }
  // The whole box moves up by its first row's misalignment.
  staging.bytes = static_cast<int>(std::min<std::int64_t>(
      round_up(bytes + vector_bytes - 1, line_bytes), std::int64_t{1} << 30));
}

/// Threads that read the same word share a cycle; different words in one bank do not.
int read_cycles(std::span<const std::int64_t> addresses, int element_bytes, int swizzle) {
  const auto word_shift =
      static_cast<unsigned>(std::countr_zero(std::max(static_cast<unsigned>(element_bytes), 4U)));
  const std::size_t slots = unsigned{line_bytes} >> word_shift;
  int cycles = 0;
  // Wider reads are served for part of the subgroup at a time.
  for (std::size_t first = 0; first < addresses.size(); first += slots) {
    std::array<SmallVector<int, banks>, banks> words;
    int most = 0;
    for (const std::int64_t address :
         addresses.subspan(first, std::min(slots, addresses.size() - first))) {
      const auto word =
          static_cast<int>((swizzle == 0 ? address : swizzled(address, swizzle)) >> word_shift);
      auto& bank = words[word & (slots - 1)];
      if (!std::ranges::contains(bank, word)) bank.push_back(word);
      most = std::max(most, bank.size());
    }
    cycles += most;
  }
  return cycles;
}

}  // namespace

Staging lay_out(const Walk& walk, const Dims& box, bool aligned) {
  Staging staging{.strides = Dims::filled(box.size(), 0)};
  std::int64_t span = size_of(walk.dtype);
  for (const int axis : axes_by_stride(walk)) {
    if (box[axis] == 1) continue;
    const std::int64_t stride = stride_bytes(walk, axis);
    // Copying a short gap costs less than starting a row.
    if (staging.row_axes.empty() && std::abs(stride) <= span + vector_bytes) {
      staging.strides[axis] = stride;
      span += std::abs(stride) * (box[axis] - 1);
      if (stride < 0) staging.lead_bytes -= stride * (box[axis] - 1);
    } else {
      staging.row_axes.push_back(axis);
    }
  }
  const int slack = aligned ? 0 : vector_bytes - element_alignment(walk);
  staging.row_pieces = static_cast<int>(ceil_div(span + slack, vector_bytes));
  stack_rows(staging, walk, box, Dims::filled(box.size(), 0));
  return staging;
}

Staging lay_out(const Job& job, const Walk& walk, const TilePlan& plan) {
  const Dims box = staged_box(plan);
  Staging staging = lay_out(walk, box);
  std::int64_t starts =
      walk.phase_bytes - staging.lead_bytes - (plan.halo * stride_bytes(walk, plan.run_axes - 1));
  for (const int axis : staging.row_axes) starts |= stride_bytes(walk, axis);
  for (int axis = 0; axis < box.size(); ++axis) {
    if (plan.extents[axis] < job.shape[axis])
      starts |= plan.extents[axis] * stride_bytes(walk, axis);
  }
  if (starts % vector_bytes == 0) staging = lay_out(walk, box, true);
  staging.how =
      access_of(walk, job.shape,
                {plan.lanes, rows_of(plan), plan.run_axes, plan.realign > 1 ? &job.out : nullptr});
  // Threads that gather from one row lie a chunk apart there, which no padding changes.
  if (staging.how.access == Access::gathered && rows_of(plan) != Rows::many &&
      !std::ranges::contains(staging.row_axes, 0)) {
    staging.read_cycles = power_of_two_in(staging.strides[0] * plan.lanes, vector_bytes) / 4.0;
    staging.read_cycles = std::max(staging.read_cycles, 1.0);
  }
  return staging;
}

Dims staged_box(const TilePlan& plan) {
  Dims box = plan.extents;
  box[plan.run_axes - 1] += plan.halo;
  return box;
}

void spread_over_banks(Staging& staging, const Walk& walk, const Dims& box,
                       std::span<const Dims> positions, int max_bytes) {
  // Shared memory serves one read while the schedulers issue three or four instructions.
  constexpr int slots_per_cycle = 3;
  constexpr int swizzle_slots = 2;
  const int element_bytes = size_of(walk.dtype);
  const int ideal = slots_per_cycle * std::max(element_bytes / 4, 1);
  Dims pads = Dims::filled(box.size(), 0);
  SmallVector<std::int64_t, banks> addresses;
  const auto restack = [&] {
    stack_rows(staging, walk, box, pads);
    addresses.clear();
    for (const Dims& position : positions)
      addresses.push_back(staging.lead_bytes + dot(position, staging.strides));
  };
  const auto cost = [&](int swizzle) {
    return (slots_per_cycle * read_cycles(addresses, element_bytes, swizzle)) +
           (swizzle != 0 ? swizzle_slots : 0);
  };
  restack();
  int best = cost(0);
  for (const int axis : staging.row_axes) {
    const auto moves = [&](const Dims& position) { return position[axis] != positions[0][axis]; };
    if (std::ranges::none_of(positions, moves)) continue;
    std::int64_t best_pad = 0;
    for (pads[axis] = vector_bytes; pads[axis] <= line_bytes / 2 && best > ideal;
         pads[axis] += vector_bytes) {
      restack();
      if (staging.bytes > max_bytes) break;
      if (const int padded = cost(0); padded < best)
        std::tie(best, best_pad) = std::pair(padded, pads[axis]);
    }
    pads[axis] = best_pad;
  }
  restack();
  // An element that straddles two pieces needs them side by side.
  const bool may_swizzle = element_alignment(walk) == element_bytes;
  // From 3 on, the bits that are flipped are not among those that flip.
  for (int swizzle = 3;
       may_swizzle && (vector_bytes << swizzle) < staging.bytes && best > ideal + swizzle_slots;
       ++swizzle) {
    if (const int flipped = cost(swizzle); flipped < best)
      std::tie(best, staging.swizzle) = std::pair(flipped, swizzle);
  }
  staging.read_cycles = read_cycles(addresses, element_bytes, staging.swizzle);
}

}  // namespace restride::map
