// A call fits a small stack. musl gives a thread 128 KiB.
#include <pthread.h>

#include <algorithm>
#include <print>

#include "process/calls.hpp"
#include "process/watch.hpp"
#include "runtime/test_hooks.hpp"

namespace restride::testing {
namespace {

constexpr std::int64_t most_stack_bytes = 100 << 10;

/// Runs `work` as a new thread, on a stack that shows afterwards how far it was used.
std::int64_t stack_bytes_of(const std::function<void()>& work) {
  constexpr std::byte paint{0xc7};
  struct Run {
    alignas(1 << 16) std::array<std::byte, 1 << 20> stack;
    const std::function<void()>* work;
    const void* top;
  };
  const auto run = std::make_unique<Run>();
  run->stack.fill(paint);
  run->work = &work;
  const auto start = [](void* argument) -> void* {
    static_cast<Run*>(argument)->top = __builtin_frame_address(0);
    (*static_cast<Run*>(argument)->work)();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, run->stack.data(), run->stack.size());
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, start, run.get()) != 0) return INT64_MAX;
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return address_of(run->top) -
         address_of(&*std::ranges::find_if(run->stack, [](std::byte b) { return b != paint; }));
}

using Stacks = OnDevice;
RESTRIDE_TEST_ON(Stacks, strategy_configurations());

TEST_P(Stacks, StaySmall) {
#ifdef RESTRIDE_SANITIZED
  GTEST_SKIP() << "sanitizers enlarge stack frames";
#endif
  const Watch watch(device());
  const Calls calls(device(), device() == Device::cpu() ? 256 : 24);
  std::int64_t most = 0;
  for (const NamedCall& call : calls.list()) {
    // What a driver's compiler needs is not ours to bound.
    call.run();
    forget_kernels();
    const std::int64_t bytes = stack_bytes_of([&] {
      const map::ScopedHints hints(GetParam().hints);
      call.run();
    });
    EXPECT_LE(bytes, most_stack_bytes) << call.name;
    most = std::max(most, bytes);
  }
  std::println("at most {} bytes of stack", most);
}

}  // namespace
}  // namespace restride::testing
