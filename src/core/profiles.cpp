#include "core/profiles.hpp"

#include <limits>

#include "core/text.hpp"

namespace restride::profiles {

namespace {

void add_cuda_atomics(Capabilities& caps, int compute_capability) {
  using enum DType;
  caps.native_atomics.fill({int32, uint32, int64, uint64});
  for (const DType word : {uint8, uint16}) {
    caps.native_atomics_of(AtomicOp::load).insert(word);
    caps.native_atomics_of(AtomicOp::store).insert(word);
  }
  caps.native_atomics_of(AtomicOp::compare_exchange).insert(uint16);
  DTypeSet& sums = caps.native_atomics_of(AtomicOp::add);
  for (const DType real : {float16, float32, float64}) sums.insert(real);
  if (compute_capability >= 90) sums.insert(bfloat16);
  caps.atomic_add_lanes = compute_capability >= 90 ? 4 : 1;
  caps.atomic_add_flushes = true;
}

Capabilities with_32_bit_atomics(Capabilities caps) {
  caps.native_atomics.fill({DType::int32, DType::uint32});
  return caps;
}

}  // namespace

Capabilities cuda(int compute_capability) {
  Capabilities caps{.name = "H100 profile",
                    .target = formatted("sm_{}", compute_capability),
                    .is_gpu = true,
                    .processors = 132,
                    .max_group_threads = 1024,
                    .subgroup_threads = 32,
                    .max_groups = std::numeric_limits<std::int32_t>::max(),
                    .max_shared_bytes = 227 << 10,
                    .max_argument_bytes = 4096,
                    .cache_bytes = 50 << 20,
                    .has_async_copy = compute_capability >= 80,
                    .native_conversions = {DType::float16}};
  if (compute_capability >= 80) caps.native_conversions.insert(DType::bfloat16);
  if (compute_capability >= 89) caps.native_conversions.insert(DType::float8_e4m3fn);
  add_cuda_atomics(caps, compute_capability);
  return caps;
}

const Capabilities& h100() {
  static const Capabilities caps = cuda(90);
  return caps;
}

const Capabilities& weakest() {
  static const Capabilities caps = with_32_bit_atomics({.name = "weakest GPU profile",
                                                        .target = "portable",
                                                        .is_gpu = true,
                                                        .processors = 4,
                                                        .max_group_threads = 128,
                                                        .subgroup_threads = 4,
                                                        .max_groups = 65535,
                                                        .max_shared_bytes = 16 << 10,
                                                        .max_argument_bytes = 4096,
                                                        .cache_bytes = 1 << 20,
                                                        .has_async_copy = false,
                                                        .native_conversions = {}});
  return caps;
}

}  // namespace restride::profiles
