#include "backends/cpu/threads.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "restride/error.hpp"
#include "restride/runtime.hpp"

namespace restride::cpu {
namespace {

class Threads : public ::testing::Test {
 protected:
  void SetUp() override { set_num_threads(3); }
  void TearDown() override { set_num_threads(0); }
};

/// How often each item is visited.
std::vector<int> visits(std::int64_t count, std::int64_t grain) {
  std::vector<int> counts(static_cast<std::size_t>(count));
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) ++std::atomic_ref(counts[i]);
  });
  return counts;
}

/// Ends a child with 0 if `passed`. One that hangs is ended by its alarm.
template <class Check>
[[noreturn]] void exit_with(const Check& passed) {
  alarm(20);
  _exit(passed() ? 0 : 1);
}

TEST_F(Threads, VisitEveryItemOnce) {
  for (const std::int64_t count : {1, 2, 3, 4, 17, 1000}) {
    for (const std::int64_t grain : {1, 2, 7, 5000}) {
      EXPECT_THAT(visits(count, grain), ::testing::Each(1)) << count << " by " << grain;
    }
  }
}

TEST_F(Threads, ShareALoop) {
  std::atomic<int> arrived = 0;
  std::mutex mutex;
  std::set<std::thread::id> threads;
  parallel_for(3, 1, [&](std::int64_t begin, std::int64_t end) {
    arrived += static_cast<int>(end - begin);
    while (arrived < 3) std::this_thread::yield();
    const std::scoped_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  EXPECT_EQ(threads.size(), 3);
}

TEST_F(Threads, SmallLoopsStayWithTheCaller) {
  std::vector<std::thread::id> threads;
  parallel_for(8, 8, [&](auto, auto) { threads.push_back(std::this_thread::get_id()); });
  EXPECT_THAT(threads, ::testing::ElementsAre(std::this_thread::get_id()));
}

TEST_F(Threads, NestedLoopsAreSerial) {
  std::atomic<int> calls = 0;
  parallel_for(2, 1, [&](auto, auto) { parallel_for(100, 1, [&](auto, auto) { ++calls; }); });
  EXPECT_EQ(calls, 2);
}

TEST_F(Threads, ANegativeCountIsRefused) {
  EXPECT_THROW(set_num_threads(-1), Error);
  EXPECT_EQ(num_threads(), 3);
}

TEST_F(Threads, AForkedChildFinishes) {
  const std::vector<int> expected = visits(100, 1);
  EXPECT_EXIT(exit_with([&] { return visits(100, 1) == expected && num_threads() == 1; }),
              ::testing::ExitedWithCode(0), "");
  EXPECT_EQ(num_threads(), 3);
}

TEST_F(Threads, AChildThatLoadsUsAfterTheForkFinishes) {
#ifdef RESTRIDE_EMULATED
  GTEST_SKIP() << "QEMU makes up /proc/self/stat, where a process learns that it was forked";
#endif
  ASSERT_THAT(visits(100, 1), ::testing::Each(1));
  const auto load_and_count = [] {
    void* const plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return false;
    using Count = std::int64_t (*)(std::int64_t);
    return reinterpret_cast<Count>(dlsym(plugin, "count_in_parallel"))(100) == 100;
  };
  EXPECT_EXIT(exit_with(load_and_count), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace restride::cpu
