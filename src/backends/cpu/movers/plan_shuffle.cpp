// Byte-shuffle tables for one period of a pattern: channels, tiny matrices, reversals and steps.
#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/cpu/movers/copy_plan.hpp"
#include "backends/cpu/movers/lookahead.hpp"

namespace restride::cpu {
namespace {

/// From this length on, a period need not be a whole number of pieces: its last one overlaps.
constexpr std::int64_t long_period_bytes = 48;

/// Consecutive bytes of the destination, and the nests that repeat them.
struct Period {
  CopyAxes axes;
  std::vector<Nest> nests;
};

Period find_period(const Box& box) {
  Period period{.axes = {{box.width, {1, 1}}}};
  std::int64_t bytes = box.width;
  auto axis = box.axes.begin();
  for (; axis != box.axes.end() && axis->step.dst == bytes; ++axis) {
    if (bytes % lane_bytes == 0 || bytes >= long_period_bytes) break;
    const std::int64_t take = std::min(lane_bytes / std::gcd(bytes, lane_bytes), axis->extent);
    period.axes.push_back({take, axis->step});
    bytes *= take;
    if (take == axis->extent) continue;

    const Offsets step = axis->step;
    Nest whole{.axes = {axis, box.axes.end()}};
    whole.axes.front() = {axis->extent / take, {step.dst * take, step.src * take}};
    period.nests.push_back(whole);
    if (axis->extent % take != 0) {
      const std::int64_t last = axis->extent - take;
      period.nests.push_back({{step.dst * last, step.src * last}, {axis + 1, box.axes.end()}});
    }
    return period;
  }
  period.nests.push_back({.axes = {axis, box.axes.end()}});
  return period;
}

/// Covers the sources of 16 bytes with the fewest windows that end by `src_end`.
std::optional<Piece> make_piece(std::span<const Offsets> bytes, std::int64_t window_bytes,
                                std::int64_t src_end) {
  Piece piece{.dst = bytes.front().dst};
  std::int64_t covered = INT64_MIN;
  while (true) {
    std::int64_t lowest = src_end;
    for (const Offsets& byte : bytes) {
      if (byte.src >= covered) lowest = std::min(lowest, byte.src);
    }
    if (lowest == src_end) return piece;
    if (piece.window_count == Piece::max_windows) return std::nullopt;
    Window& window = piece.windows.at(piece.window_count++);
    window.src = std::min(lowest, src_end - window_bytes);
    covered = window.src + window_bytes;
    std::ranges::transform(bytes, window.picks.begin(), [&](const Offsets& byte) {
      const bool inside = window.src <= byte.src && byte.src < covered;
      return inside ? static_cast<std::uint8_t>(byte.src - window.src) : Window::unused;
    });
  }
}

/// With a window for each element, plain loads are as fast and touch fewer lines. Only two that
/// lie close together still gain, by saving a store.
bool repays(const Piece& piece, int width) {
  if (piece.window_count < std::max(2, lane_bytes / width)) return true;
  return piece.window_count == 2 && piece.windows[1].src - piece.windows[0].src < line_bytes;
}

}  // namespace

std::optional<CopyPlan> plan_shuffle(const Box& box) {
  Period period = find_period(box);
  const std::vector<Offsets> bytes = positions_of(period.axes);
  if (bytes.size() < lane_bytes) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(bytes, {}, &Offsets::src);
  const auto reach_bytes = static_cast<std::uint64_t>(highest.src - lowest.src + 1);

  CopyPlan plan{.method = CopyMethod::shuffle,
                .width = box.width,
                .load_bytes = std::min<std::int64_t>(
                    lane_bytes, static_cast<std::int64_t>(std::bit_floor(reach_bytes))),
                .store_bytes = lane_bytes,
                .nests = std::move(period.nests)};
  double repeats = 0;
  for (const Nest& nest : plan.nests) repeats += static_cast<double>(count_of(nest.axes));
  for (std::size_t at = 0; at < bytes.size(); at += lane_bytes) {
    const auto part = std::span(bytes).subspan(std::min(at, bytes.size() - lane_bytes), lane_bytes);
    const std::optional<Piece> piece = make_piece(part, plan.load_bytes, highest.src + 1);
    if (!piece || !repays(*piece, box.width)) return std::nullopt;
    plan.pieces.push_back(*piece);
    // A piece loads its tables once. Then each window is a load, a shuffle and an OR.
    plan.cycles += 20 + (repeats * (0.75 + (0.75 * piece->window_count)));
  }
  return plan;
}

}  // namespace restride::cpu
