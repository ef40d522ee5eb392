// The search behind may_overlap().
#pragma once

#include <algorithm>
#include <numeric>

#include "restride/view.hpp"

namespace restride::overlap {

/// An axis that adds 0, 1, ..., `steps` times a positive `stride` to an address.
struct Term {
  std::int64_t stride;
  std::int64_t steps;
};

using Terms = SmallVector<Term, 2 * std::size_t{max_rank}>;

/// Decides whether some choice of steps along all terms sums to a number in [low, high]. That is a
/// knapsack problem, so past a fixed amount of work the answer is yes.
class SumSearch {
 public:
  static constexpr int max_visits = 256;

  explicit SumSearch(Terms terms) {
    std::sort(terms.begin(), terms.end(), [](Term a, Term b) { return a.stride > b.stride; });
    for (const Term& term : terms) {
      total_ += term.stride * term.steps;
      if (!terms_.empty() && terms_.back().stride == term.stride) {
        terms_.back().steps += term.steps;
      } else if (term.stride != 0) {
        terms_.push_back(term);
      }
    }
  }

  bool may_reach(std::int64_t low, std::int64_t high) { return search(0, total_, low, high); }
  /// The work done so far. A visit takes a step for each term.
  [[nodiscard]] int visits() const { return visits_; }

 private:
  /// The terms before any split sum to a multiple of their greatest common divisor, and those after
  /// it to at most their own total. This alone tells apart the slices of one array.
  [[nodiscard]] bool passes_divisors(int first, std::int64_t rest, std::int64_t low,
                                     std::int64_t high) const {
    std::int64_t divisor = 0;
    for (int i = first; i < terms_.size(); ++i) {
      divisor = std::gcd(divisor, terms_[i].stride);
      rest -= terms_[i].stride * terms_[i].steps;
      if (high - (high % divisor) < low - rest) return false;
    }
    return true;
  }

  /// `total` is the most that the terms from `first` on can add.
  bool search(int first, std::int64_t total, std::int64_t low, std::int64_t high) {
    ++visits_;
    if (high < 0 || low > total) return false;
    if (low <= 0 || visits_ >= max_visits) return true;
    if (!passes_divisors(first, total, low, high)) return false;
    const auto [stride, steps] = terms_[first];
    const std::int64_t rest = total - (stride * steps);
    for (std::int64_t n = std::min(steps, high / stride); n >= 0 && n * stride + rest >= low; --n) {
      if (search(first + 1, rest, low - (n * stride), high - (n * stride))) return true;
    }
    return false;
  }

  Terms terms_;
  std::int64_t total_ = 0;
  int visits_ = 0;
};

}  // namespace restride::overlap
