// Views for the C interface, well formed or not, over memory that is watched.
#pragma once

#include <deque>
#include <vector>

#include "draws.hpp"
#include "restride/restride.h"

namespace restride::fuzz {

using Numbers = std::vector<std::int64_t>;

/// The library cannot know where memory ends, so a view that it may accept never reaches outside
/// its block. Blocks have no slack, and AddressSanitizer guards their ends.
class Views {
 public:
  explicit Views(Draws& draws) : draws_(draws) {}

  Numbers shape();
  /// It mostly has this shape and dtype.
  const restride_view* view(Numbers shape, restride_dtype dtype);

  /// Allows the elements of a view that was accepted as an output to have changed.
  void allow_writes(const restride_view* view);
  [[nodiscard]] bool are_unchanged() const;

 private:
  struct Block {
    std::vector<std::uint8_t> bytes;
    std::vector<std::uint8_t> expected;
  };

  Numbers strides_for(const Numbers& shape);
  /// Room for some bytes, in a new block or an old one.
  std::uint8_t* place(std::int64_t bytes, int width);
  void spoil(restride_view& view);

  Draws& draws_;
  std::deque<Block> blocks_;
  std::deque<Numbers> lists_;
  std::deque<restride_view> views_;
};

/// The number of elements, which may pass any integer.
double size_of(const restride_view* view);

}  // namespace restride::fuzz
