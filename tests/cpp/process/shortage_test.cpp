// Each allocation of a call fails in turn.

#include <print>
#include <thread>

#include "core/text.hpp"
#include "process/calls.hpp"
#include "process/heap.hpp"
#include "process/watch.hpp"
#include "restride/restride.hpp"
#include "runtime/test_hooks.hpp"
#include "support/refusal.hpp"

namespace restride::testing {
namespace {

class Shortages : public OnDevice {
 protected:
  static bool has_driver() {
    return device().kind == DeviceKind::cuda || device().kind == DeviceKind::vulkan;
  }

  /// Makes the call as the first of a new thread, with no plan or kernel, and with allocations
  /// `first` to `last` failing. Gives the number of allocations that it tried.
  static std::int64_t attempt(const Calls& calls, const NamedCall& call,
                              const std::vector<std::byte>& expected, Shortage::Kind kind,
                              std::int64_t first, std::int64_t last) {
    std::thread([&] {
      SCOPED_TRACE(formatted("{}, with allocations {} to {} failing", call.name, first, last));
      const map::ScopedHints hints(GetParam().hints);
      calls.reset();
      if (is_refused(call, kind, first, last)) {
        ASSERT_TRUE(calls.written().now() == calls.written().initial) << "refused, but has written";
        call.run();
      }
      ASSERT_TRUE(calls.written().now() == expected);
    }).join();
    forget_kernels();
    return Shortage::allocations();
  }

  static bool is_refused(const NamedCall& call, Shortage::Kind kind, std::int64_t first,
                         std::int64_t last) {
    try {
      const Shortage shortage(kind, first, last);
      call.run();
      return false;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::memory) << error.what();
    } catch (const std::bad_alloc&) {
      EXPECT_NE(kind, Shortage::Kind::device);
    }
    return true;
  }

  /// Tries the last few allocations of each call, where it may have begun to write, and about
  /// `samples` of the others.
  static void fail_each(Shortage::Kind kind, std::int64_t samples) {
    constexpr std::int64_t never = INT64_MAX;
    const Watch watch(device());
    const Calls calls(device(), 24);
    std::int64_t attempts = 0;
    for (const NamedCall& call : calls.list()) {
      calls.reset();
      call.run();
      const std::vector<std::byte> expected = calls.written().now();
      ASSERT_TRUE(expected != calls.written().initial) << call.name;
      forget_kernels();
      const std::int64_t count = attempt(calls, call, expected, kind, never, never);
      const std::int64_t device_bytes = watch.live_device_bytes();
      const std::int64_t heap_bytes = live_heap_bytes();
      const std::int64_t step = ceil_div(count + 1, samples);
      const auto phase = static_cast<std::int64_t>(test_seed() % step);
      for (std::int64_t n = 0; n < count && !HasFailure(); ++n) {
        if (n % step != phase && n < count - 4) continue;
        attempt(calls, call, expected, kind, n, n);
        attempt(calls, call, expected, kind, n, never);
        attempts += 2;
      }
      EXPECT_EQ(watch.live_device_bytes(), device_bytes) << call.name;
      // A driver's use of the heap is its own affair.
      EXPECT_TRUE(has_driver() || heap_returns_to(heap_bytes))
          << call.name << " leaks " << live_heap_bytes() - heap_bytes << " bytes";
    }
    EXPECT_GT(attempts, 0);
    std::println("{} calls ran short of memory", attempts);
  }

  /// OpenMP's threads end some time after the one that started them.
  static bool heap_returns_to(std::int64_t bytes) {
    for (int i = 0; i < 1000 && live_heap_bytes() > bytes; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return live_heap_bytes() <= bytes;
  }
};
RESTRIDE_TEST_ON(Shortages, strategy_configurations());

TEST_P(Shortages, OfHostMemory) {
  fail_each(has_driver() ? Shortage::Kind::this_thread : Shortage::Kind::any_thread,
            case_count(10));
}

TEST_P(Shortages, OfDeviceMemory) { fail_each(Shortage::Kind::device, 100); }

TEST_P(Shortages, ThatAreReal) {
  constexpr std::int64_t side = std::int64_t{1} << 24;  // Its square is more than any machine has.
  const Guarded one(Tensor::counting(DType::float32, {1}, 1), device());
  for (const bool zeros : {false, true}) {
    Array out;
    EXPECT_TRUE(refuses(ErrorKind::memory, "bytes", [&] {
      if (zeros) return diag(out, one.as_strided({side}, {0}));
      contiguous(out, one.as_strided({side, side}, {0, 0}));
    }));
    contiguous(out, one);
    EXPECT_TRUE(holds(out, one.values()));
  }
}

}  // namespace
}  // namespace restride::testing
