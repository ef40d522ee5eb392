// Computes one chunk of a job's output.
#pragma once

#include "engines/map/gpu/traced_call.hpp"

namespace restride::map {

/// Whether the chunk has a lane that is not kept.
lang::Value writes_any(const Signature& signature, std::span<const lang::Value> band_bits,
                       int lanes, lang::Builder& k);

/// The lanes to store at `address`. Part of a sector is far slower to write than all of it, so
/// those that are kept are read from there.
lang::Value result_of(const TracedCall& call, const TracedCall::Chunk& chunk,
                      const lang::Value& address, int element_alignment_bytes);

/// Announces a store of `bytes` that may come just after a gap in the output, or just before one.
/// Where the gap shares a sector with it, the cache must fetch that sector, and does so up to half
/// as fast again when it is asked.
void prefetch_beside_gap(const lang::Value& address, int bytes, const lang::Value& after_gap,
                         const lang::Value& before_gap);

}  // namespace restride::map
