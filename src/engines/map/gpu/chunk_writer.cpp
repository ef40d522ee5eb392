#include "engines/map/gpu/chunk_writer.hpp"

#include "engines/map/gpu/chunk_band.hpp"
#include "engines/map/gpu/tuning.hpp"
#include "engines/map/trace.hpp"

namespace restride::map {

using lang::Value;

Value writes_any(const Signature& signature, std::span<const Value> band_bits, int lanes,
                 lang::Builder& k) {
  if (!signature.sides || !signature.keeps()) return k.constant(DType::boolean, 1);
  return band_bits[signature.sides->band] != (signature.keeps_inside() ? all_bits(lanes) : 0);
}

Value result_of(const TracedCall& call, const TracedCall::Chunk& chunk, const Value& address,
                int element_alignment_bytes) {
  lang::Builder& k = address.builder();
  const Signature& signature = call.signature();
  const int alignment = chunk.lanes * element_alignment_bytes;
  if (!signature.sides) return call.evaluate(chunk);
  const Value& bits = chunk.band_bits[signature.sides->band];
  const auto side = [&](int node, int bits_without_it) {
    if (signature.function[node].op != NodeOp::keep) return call.evaluate(node, chunk);
    return k.load_if(bits != bits_without_it, address, storage_of(signature.out()), chunk.lanes,
                     alignment);
  };
  const Value inside = side(signature.sides->inside, 0);
  return choose(bits, inside, side(signature.sides->outside, all_bits(chunk.lanes)));
}

void prefetch_beside_gap(const Value& address, int bytes, const Value& after_gap,
                         const Value& before_gap) {
  const auto within_sector = [&](int offset) {
    return ((cast(address, DType::uint32) + offset) & (sector_bytes - 1)) != 0;
  };
  lang::Builder& k = address.builder();
  k.when((after_gap & within_sector(0)) | (before_gap & within_sector(bytes)),
         [&] { k.prefetch(address); });
}

}  // namespace restride::map
