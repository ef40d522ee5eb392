// Many threads call at once.
#include <latch>
#include <thread>

#include "index/naive_scatter.hpp"
#include "restride/restride.hpp"
#include "runtime/test_hooks.hpp"
#include "support/refusal.hpp"
#include "support/scene.hpp"

namespace restride::testing {
namespace {

using enum DType;

/// One thread's calls, all on its own stream.
class Caller {
 public:
  explicit Caller(Device device) : device_(device), stream_(device) {}

  void permutes(Scene& scene) const {
    const Guarded& x = scene.input(scene.shape(), float32);
    const Dims axes = scene.permutation(x.view().rank());
    const Tensor expected = naive::permute(x.values(), axes);
    const Guarded& out = scene.target(expected.shape, float32);
    scene.expect_in_place(out, expected, [&] {
      permute(out.view(), x, axes, stream_);
      wait();
    });
  }

  void scatters(Scene& scene) const {
    const std::int64_t extent = scene.one_of({5, 300, 9000});
    const Guarded& index =
        scene.holding(naive::cast(scene.indices({scene.budget()}, extent, Bounds::raise), int64));
    const Guarded& src = scene.input({scene.budget()}, int32);
    const Guarded& dst = scene.target({extent}, int32);
    const auto reduce =
        scene.one_of<std::optional<Reduce>>({std::nullopt, Reduce::sum, Reduce::max});
    const Tensor expected =
        naive::scatter(dst.values(), index.values(), src.values(), {0, reduce}).dst;
    scene.expect_in_place(dst, expected, [&] {
      // One thread's alarm must reach no other.
      const Guarded bad(Tensor::of(int64, {2}, {0, extent}), device_);
      EXPECT_TRUE(
          refuses(ErrorKind::index, "index[1]", [&] { scatter_(dst, 0, bad, 1, {}, stream_); }));
      if (reduce) {
        scatter_reduce_(dst, 0, index, src, *reduce, {}, stream_);
      } else {
        scatter_(dst, 0, index, src, {}, stream_);
      }
      wait();
    });
  }

  void evaluates(const Expr& expr, const Tensor& expected) const {
    Array out;
    evaluate(out, expr, stream_);
    wait();
    EXPECT_TRUE(holds(out, expected));
  }

 private:
  void wait() const { synchronize(device_, stream_); }

  Device device_;
  OwnedStream stream_;
};

using Threads = OnDevice;
RESTRIDE_TEST_ON(Threads, scatter_configurations());

TEST_P(Threads, SixteenOnTheirOwnStreams) {
  constexpr int count = 16;
  const Guarded shared(Tensor::counting(int32, {67, 45}), device());
  const Expr expr = triu(lazy(shared) * 3, 1);
  const Tensor tripled =
      naive::apply(Operator::multiply, shared.values(), Tensor::scalar(int32, 3), int32);
  const Tensor expected = naive::band(tripled, Tensor::scalar(int32, 0), 1, {});
  const bool slow = device().kind == DeviceKind::simulated || is_lavapipe(device());

  // All ask for the same new kernel first, and then each for its own.
  forget_kernels();
  std::latch start(count);
  const auto work = [&](std::uint64_t seed) {
    const map::ScopedHints hints(GetParam().hints);
    start.arrive_and_wait();
    const Caller caller(device());
    for (int i = 0; i < case_count(slow ? 2 : 6); ++i) {
      caller.evaluates(expr, expected);
      const std::int64_t elements = !slow && i % 3 == 0 ? 60000 : 0;
      Scene first(seed++, device(), elements);
      caller.permutes(first);
      Scene second(seed++, device(), elements);
      caller.scatters(second);
    }
  };
  std::array<std::thread, count> threads;
  std::uint64_t seed = test_seed();
  for (std::thread& thread : threads) thread = std::thread(work, seed += 1U << 20U);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace restride::testing
