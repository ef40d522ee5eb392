// Memory, batches and the life of the process.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>
#include <thread>

#include "backends/vulkan/tuning.hpp"
#include "restride/restride.hpp"
#include "support/known.hpp"
#include "support/refusal.hpp"
#include "vulkan/fixture.hpp"

namespace restride::testing {
namespace {

using enum DType;
using vulkan::tuning::block_bytes;

using Runtime = Known;
RESTRIDE_TEST_ON(Runtime, vulkan_configurations());

TEST_P(Runtime, TransfersStartAnywhereAndSpanManyPieces) {
  std::vector<std::uint32_t> words((3 * vulkan::tuning::staging_bytes / 4) + 5);
  std::iota(words.begin(), words.end(), 1);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(words));
  const Buffer buffer(bytes.size() + 3, device());
  upload(buffer.data() + 3, bytes, device());
  std::vector<std::byte> back(bytes.size() - 6);
  download(back, buffer.data() + 9, device());
  EXPECT_TRUE(std::ranges::equal(back, bytes.subspan(6)));
}

TEST_P(Runtime, RefusesTransfersOutsideItsBuffers) {
  const Buffer buffer(2 * block_bytes, device());
  std::array<std::byte, 8> bytes{};
  EXPECT_TRUE(refuses(ErrorKind::value, "not in a buffer",
                      [&] { upload(buffer.data() + buffer.size() - 4, bytes, device()); }));
  EXPECT_TRUE(
      refuses(ErrorKind::value, "not in a buffer", [&] { download(bytes, nullptr, device()); }));
}

TEST_P(Runtime, ReleasedMemoryIsUsedAgainOnlyAfterItsWork) {
  const Array sums({100}, int32, device());
  const std::byte* last = nullptr;
  for (int i = 0; i < 100; ++i) {
    const Array temporary({1 << 16}, int32, device());
    EXPECT_TRUE(i == 0 || temporary.data() == last);
    last = temporary.data();
    fill_(temporary, i);
    copy_(sums.select(0, i), temporary.select(0, -1));
  }
  EXPECT_TRUE(holds(sums, Tensor::counting(int32, {100})));
}

TEST_P(Runtime, MoreBuffersThanADriverHasAllocations) {
  std::vector<Buffer> buffers(10000);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    buffers[i] = Buffer(1 + (i % 700), device());
  }
  std::ranges::sort(buffers, {}, &Buffer::data);
  for (std::size_t i = 1; i < buffers.size(); ++i) {
    ASSERT_EQ(address_of(buffers[i].data()) % 64, 0);
    ASSERT_LE(buffers[i - 1].data() + buffers[i - 1].size(), buffers[i].data());
  }
}

TEST_P(Runtime, RunningOutOfMemoryIsAnErrorAndTheNextCallWorks) {
  constexpr std::size_t large = 1U << 30U;
  const Guarded x = counting(int32, {5, 7});
  EXPECT_TRUE(refuses(ErrorKind::memory, "has at most", [&] { Buffer(1ULL << 50U, device()); }));
  std::vector<Buffer> hoard;
  const auto exhaust = [&](std::size_t bytes) {
    return refuses(ErrorKind::memory, "out of device memory", [&] {
      while (true) hoard.emplace_back(bytes, device());
    });
  };
  EXPECT_TRUE(exhaust(large));
  const std::size_t fitted = hoard.size();
  EXPECT_TRUE(x.holds(Tensor::counting(int32, {5, 7})));

  // What the pool keeps of one size must give way to another.
  hoard.clear();
  EXPECT_TRUE(exhaust(large / 16));
  hoard.clear();
  EXPECT_TRUE(exhaust(large));
  EXPECT_EQ(hoard.size(), fitted);
  hoard.clear();
  EXPECT_TRUE(
      gives(naive::permute(x.values(), {1, 0}), [&](Output out) { permute(out, x, {1, 0}); }));
}

TEST_P(Runtime, ThreadsQueueMoreDependentWorkThanTheBatchesHold) {
  constexpr int steps = 2 * vulkan::tuning::max_batches * vulkan::tuning::batch_commands / 4;
  const Guarded total = filled(int32, {3, 3}, 0);
  std::array<std::thread, 4> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < steps; ++i) add_diagonal_(total, 1);
    });
  }
  for (std::thread& thread : threads) thread.join();
  constexpr int sum = 4 * steps;
  EXPECT_TRUE(total.holds(Tensor::of(int32, {3, 3}, {sum, 0, 0, 0, sum, 0, 0, 0, sum})));
}

TEST_P(Runtime, AProcessMayExitWithWorkQueued) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [] {
    static Array outlives_main;
    outlives_main = Array({2000, 2000}, float32, device());
    for (int i = 0; i < 10; ++i) fill_upper_(outlives_main, i, i);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is the test.
  };
  EXPECT_EXIT(leave(), ::testing::ExitedWithCode(0), "");
}

TEST_P(Runtime, TheRunIsTheOneThatWasAskedFor) {
  const Capabilities& caps = capabilities(device());
  const std::string_view bits = setting("LP_NATIVE_VECTOR_WIDTH", "");
  if (!bits.empty() && is_lavapipe(device())) {
    EXPECT_EQ(caps.subgroup_threads, std::stoi(std::string(bits)) / 32);
  }
  if (setting("RESTRIDE_VULKAN_PROFILE", "") == "moltenvk") {
    EXPECT_FALSE(caps.has_float64);
    EXPECT_EQ(caps.max_shared_bytes, 16 << 10);
    EXPECT_EQ(atomic_support(caps, AtomicOp::add, int64), Support::unsupported);
  }
  // The loader goes on without a layer that it cannot find.
  if (!setting("VK_INSTANCE_LAYERS", "").empty() &&
      setting("RESTRIDE_EXPECT_DEVICES", "").contains("vulkan")) {
    EXPECT_NE(dlopen("libVkLayer_khronos_validation.so", RTLD_NOW | RTLD_NOLOAD), nullptr);
  }
}

}  // namespace
}  // namespace restride::testing
