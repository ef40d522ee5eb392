// The overlap analysis of layout.hpp.
#include <cstdlib>

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/sum_search.hpp"

namespace restride {
namespace {

using overlap::Term;
using overlap::Terms;

void add_terms(Terms& terms, const View& view, std::int64_t unit) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t steps = view.shape()[axis] - 1;
    if (steps > 0) terms.push_back({std::abs(view.strides()[axis]) * unit, steps});
  }
}

}  // namespace

bool may_overlap_itself(const View& view) {
  if (view.size() == 0) return false;
  Terms terms;
  add_terms(terms, view, 1);
  std::sort(terms.begin(), terms.end(), [](Term a, Term b) { return a.stride < b.stride; });
  std::int64_t reached = 0;
  for (const auto [stride, steps] : terms) {
    if (stride <= reached) return true;
    reached += stride * steps;
  }
  return false;
}

void require_distinct_elements(std::string_view op, const View& out) {
  if (may_overlap_itself(out)) {
    refuse(ErrorKind::value, op, "the output may overlap itself: shape {} with strides {}",
           to_string(out.shape()), to_string(out.strides()));
  }
}

bool may_overlap(const View& a, const View& b) {
  if (a.size() == 0 || b.size() == 0 || a.device() != b.device()) return false;
  const ByteRange in_a = reach(a).shifted(address_of(a.data()));
  const ByteRange in_b = reach(b).shifted(address_of(b.data()));
  if (!in_a.meets(in_b)) return false;
  // No memory is this large, and below it the search cannot overflow.
  if (std::max(in_a.end - in_a.begin, in_b.end - in_b.begin) >> 60 != 0) return true;

  // Walk up from a's first byte and down from b's last. They meet if the two walks, with up to an
  // element's width inside each, cover the distance between those bytes.
  Terms terms;
  add_terms(terms, a, size_of(a.dtype()));
  add_terms(terms, b, size_of(b.dtype()));
  const std::int64_t distance = in_b.end - 1 - in_a.begin;
  const std::int64_t within = size_of(a.dtype()) + size_of(b.dtype()) - 2;
  return overlap::SumSearch(terms).may_reach(distance - within, distance);
}

}  // namespace restride
