// A stream of new shapes soon stops compiling, and stops taking memory.

#include <cmath>
#include <map>
#include <print>
#include <random>

#include "process/heap.hpp"
#include "process/watch.hpp"
#include "restride/restride.hpp"
#include "runtime/kernel_cache.hpp"
#include "support/devices.hpp"

namespace restride::testing {
namespace {

using enum DType;

/// Row-major arrays of zeros, over three blocks of memory.
class Arrays {
 public:
  Arrays(Device device, std::int64_t most_elements) : blocks_({3, most_elements}, int64, device) {
    fill_(blocks_, 0);
  }

  [[nodiscard]] MutableView out(const Dims& shape, DType dtype = float32) const {
    return in(0, shape, dtype);
  }
  [[nodiscard]] View x(const Dims& shape, DType dtype = float32) const {
    return in(1, shape, dtype);
  }
  [[nodiscard]] View index(const Dims& shape) const { return in(2, shape, int64); }

 private:
  [[nodiscard]] MutableView in(int block, const Dims& shape, DType dtype) const {
    return {blocks_.select(0, block).data(), dtype, shape, blocks_.device()};
  }

  Array blocks_;
};

struct Family {
  const char* name;
  /// `few` is small, and the other two are not.
  void (*call)(const Arrays& a, std::int64_t few, std::int64_t m, std::int64_t n);
};

using Extent = std::int64_t;
const std::array<Family, 10> families{{
    {"transpose", [](const Arrays& a, Extent, Extent m,
                     Extent n) { permute(a.out({n, m}), a.x({m, n}), {1, 0}); }},
    {"permute", [](const Arrays& a, Extent few, Extent m,
                   Extent n) { permute(a.out({few, m, n}), a.x({m, n, few}), {2, 0, 1}); }},
    {"diagonal", [](const Arrays& a, Extent few, Extent m,
                    Extent) { diag_embed(a.out({few, m, m}), a.x({few, m})); }},
    {"triangle", [](const Arrays& a, Extent few, Extent m,
                    Extent n) { triu(a.out({m, n}), a.x({m, n}), few); }},
    {"compare", [](const Arrays& a, Extent, Extent m,
                   Extent n) { less(a.out({m, n}, boolean), a.x({m, n}), a.x({n})); }},
    {"fused",
     [](const Arrays& a, Extent few, Extent m, Extent n) {
       evaluate(a.out({m, n}, float16), (lazy(a.x({m, n})) - a.x({m, 1})) * few);
     }},
    {"index_select",
     [](const Arrays& a, Extent few, Extent m, Extent n) {
       index_select(a.out({m, n}), a.x({few * m, n}), 0, a.index({m}));
     }},
    {"index_reduce_",
     [](const Arrays& a, Extent few, Extent m, Extent n) {
       index_reduce_(a.out({m, n}), 0, a.index({few * m}), a.x({few * m, n}), Reduce::sum);
     }},
    {"scatter_", [](const Arrays& a, Extent few, Extent m,
                    Extent n) { scatter_(a.out({m, few * n}), 1, a.index({m, n}), a.x({m, n})); }},
    {"bincount", [](const Arrays& a, Extent, Extent m,
                    Extent n) { bincount(a.out({m}, int64), a.index({m * n}), {.length = m}); }},
}};

using Shapes = OnDevice;
RESTRIDE_TEST_ON(Shapes, plain_configurations());

TEST_P(Shapes, TenThousandCompileFewKernelsInFlatMemory) {
  constexpr int calls = 10000;
  constexpr int most_few = 8;
  const bool slow = device().kind == DeviceKind::simulated || is_lavapipe(device());
  const std::int64_t most = device() == Device::cpu() ? 128 : 2048;
  const Watch watch(device(), slow ? Watch::Kernels::skip : Watch::Kernels::run);
  const Arrays arrays(device(), most_few * most * most);
  std::mt19937_64 random(test_seed());
  // Each power of two is as likely as the next.
  const auto extent = [&] {
    return std::llround(std::pow(most, static_cast<double>(random() % 1001) / 1000));
  };

  std::map<std::string, std::int64_t> kernels;
  const auto run = [&](int count) {
    const std::int64_t start = compiled_kernel_count();
    for (int i = 0; i < count; ++i) {
      const Family& family = families[i % families.size()];
      const std::int64_t before = compiled_kernel_count();
      const auto few = static_cast<std::int64_t>(1 + (random() % most_few));
      const std::int64_t m = extent();
      family.call(arrays, few, m, extent());
      kernels[family.name] += compiled_kernel_count() - before;
    }
    synchronize(device());
    return compiled_kernel_count() - start;
  };
  const std::int64_t heap_at_start = live_heap_bytes();
  const std::int64_t early_kernels = run(calls * 7 / 10);
  const std::int64_t early_heap = live_heap_bytes() - heap_at_start;
  const std::int64_t device_bytes = watch.live_device_bytes();
  const std::int64_t late_kernels = run(calls * 3 / 10);
  const std::int64_t heap = live_heap_bytes() - heap_at_start;

  for (const auto& [name, count] : kernels) std::print("{} {}, ", name, count);
  std::println("{} kernels in all, {} in the last 3,000 calls; the heap grew by {} KiB, then by {}",
               early_kernels + late_kernels, late_kernels, early_heap >> 10,
               (heap - early_heap) >> 10);
  EXPECT_LE(early_kernels + late_kernels, calls / 20);
  EXPECT_LE(late_kernels, calls / 200);
  EXPECT_LE(heap - early_heap, 1 << 20);
  // The CPU keeps a block of scratch memory, of up to 1 MiB.
  EXPECT_LE(watch.live_device_bytes(), device_bytes + (1 << 20));
}

}  // namespace
}  // namespace restride::testing
