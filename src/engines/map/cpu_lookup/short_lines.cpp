#include "engines/map/cpu_lookup/short_lines.hpp"

#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engines/map/cpu_lookup/short_lines.cpp"
#include <hwy/foreach_target.h>
// Everything below is compiled once for each target.
#include <hwy/highway.h>

#include <array>

#include "backends/cpu/movers/copy_plan.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::map::lookup::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using cpu::lane_bytes;

/// Each step reads and writes `Lanes` whole lanes, of which the next step's rows cover the rest.
template <int Lanes>
std::int64_t shuffle_rows(const Target& to, const Source& from, Extent extent, int width,
                          std::int64_t line_bytes) {
  constexpr std::int64_t bytes = Lanes * lane_bytes;
  constexpr std::uint8_t zero = 0x80;
  const std::int64_t in_pitch = from.row_pitch;
  const std::int64_t out_pitch = to.row_pitch;
  const std::int64_t abreast = std::min(((bytes - line_bytes) / in_pitch) + 1, bytes / out_pitch);
  if (abreast * extent.cols < std::int64_t{Lanes} * Lanes) return 0;  // More shuffles than moves.
  // For each lane that is read, where each byte that is written lies in it.
  std::array<std::array<std::uint8_t, bytes>, Lanes> picks;
  for (auto& lane : picks) lane.fill(zero);
  for (std::int64_t row = 0, at = 0; row < abreast; ++row) {
    for (std::int64_t col = 0; col < extent.cols; ++col) {
      const std::int64_t first = (row * in_pitch) + (from.shift.indices.at(0, col) * width);
      for (std::int64_t byte = first; byte < first + width; ++byte)
        picks[byte / lane_bytes][at++] = static_cast<std::uint8_t>(byte % lane_bytes);
    }
  }
  const std::int64_t spare_rows =
      std::max(ceil_div(bytes - line_bytes, in_pitch) + 1, ceil_div(bytes, out_pitch));
  const auto* in = reinterpret_cast<const std::uint8_t*>(from.data);
  auto* out = reinterpret_cast<std::uint8_t*>(to.data);
  const hn::FixedTag<std::uint8_t, lane_bytes> d;
  std::int64_t row = 0;
  for (; row + spare_rows <= extent.rows; row += abreast) {
    for (std::int64_t part = 0; part < bytes; part += lane_bytes) {
      auto found = hn::Zero(d);
      for (std::int64_t lane = 0; lane < Lanes; ++lane) {
        found = hn::Or(found, hn::TableLookupBytesOr0(hn::LoadU(d, in + (lane * lane_bytes)),
                                                      hn::LoadU(d, &picks[lane][part])));
      }
      hn::StoreU(found, d, out + part);
    }
    in += abreast * in_pitch;
    out += abreast * out_pitch;
  }
  return row;
}

std::int64_t shuffle_lines(const Target& to, const Source& from, Extent extent, int width,
                           std::int64_t line_bytes) {
  const std::int64_t bytes = std::max(line_bytes, to.row_pitch);
  if (bytes <= lane_bytes) return shuffle_rows<1>(to, from, extent, width, line_bytes);
  if (bytes <= 2 * lane_bytes) return shuffle_rows<2>(to, from, extent, width, line_bytes);
  return shuffle_rows<4>(to, from, extent, width, line_bytes);
}

}  // namespace
}  // namespace restride::map::lookup::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::map::lookup {

HWY_EXPORT(shuffle_lines);

std::int64_t shuffle_short_lines(const Target& to, const Source& from, Extent extent, int width) {
  const Shift& shift = from.shift;
  if (extent.rows < tuning::min_shuffled_rows || shift.indices.row_step != 0 ||
      shift.pitch != width || from.col_pitch != 0 || from.row_pitch <= 0 ||
      !to.read().is_list(extent, width)) {
    return 0;
  }
  const std::int64_t most = (width <= 2 ? 4 : 1) * cpu::lane_bytes / width;
  if (shift.last >= static_cast<std::uint64_t>(most) || extent.cols > most) return 0;
  for (std::int64_t col = 0; col < extent.cols; ++col) {
    if (shift.strays(shift.indices.at(0, col))) return 0;
  }
  const auto line_bytes = static_cast<std::int64_t>(shift.last + 1) * width;
  return HWY_DYNAMIC_DISPATCH(shuffle_lines)(to, from, extent, width, line_bytes);
}

}  // namespace restride::map::lookup
#endif
