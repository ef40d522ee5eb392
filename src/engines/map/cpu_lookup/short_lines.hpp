// The same few narrow elements from each of many short lines, such as the channels of pixels.
#pragma once

#include "engines/map/cpu_lookup/moves.hpp"

namespace restride::map::lookup {

/// Copies the first rows of a block by byte shuffles, and gives their number: zero for a block of
/// another kind, or with an index that strays. It may write anything to the other rows.
std::int64_t shuffle_short_lines(const Target& to, const Source& from, Extent extent, int width);

}  // namespace restride::map::lookup
