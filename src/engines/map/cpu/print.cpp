#include <array>
#include <string_view>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "engines/map/cpu/plan.hpp"

namespace restride::map::host {
namespace {

std::string_view name_of(Route route) {
  constexpr std::array<std::string_view, 4> names{"direct", "uniform", "staged", "picked"};
  return names.at(static_cast<std::size_t>(route));
}

std::string describe(const PassPlan& pass) {
  if (pass.kind == PassKind::skip) return "skip";
  constexpr std::array<std::string_view, 5> kinds{"skip", "move", "overlay", "evaluate", "split"};
  constexpr std::array<std::string_view, 3> leaves{"in", "scalar", "band"};
  std::string feeds;
  for (const Feed& feed : pass.feeds) {
    feeds += formatted("{}{}{} {}", feeds.empty() ? "" : ", ",
                       leaves.at(static_cast<std::size_t>(feed.leaf.op)), feed.leaf.operands[0],
                       name_of(feed.route));
  }
  return formatted("{}({}) -> {}{}{}", kinds.at(static_cast<std::size_t>(pass.kind)), feeds,
                   name_of(pass.out), pass.underlays ? ", underlaid" : "",
                   pass.streams ? ", streamed" : "");
}

}  // namespace

std::string to_string(const Plan& plan) {
  constexpr std::array<std::string_view, 3> residences{"core", "shared cache", "memory"};
  Dims order;
  for (const int axis : plan.order) order.push_back(axis);
  const std::string slab = plan.slab == plan.tile ? "" : " in " + restride::to_string(plan.slab);
  std::string text =
      formatted("{}, tile {}{}, order {}", residences.at(static_cast<std::size_t>(plan.residence)),
                restride::to_string(plan.tile), slab, restride::to_string(order));
  for (const PassPlan& pass : plan.passes) {
    text += (&pass == plan.passes.data() ? ": " : "; ") + describe(pass);
  }
  return text;
}

}  // namespace restride::map::host
