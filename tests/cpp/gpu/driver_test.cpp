// Our declarations of the CUDA driver's API, against the toolkit's.
#include "backends/cuda/driver.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "restride/runtime.hpp"
#include "support/refusal.hpp"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

namespace restride::cuda {
namespace {

#ifdef CUDA_VERSION
/// Passed alike: a handle for a handle, an int for an enumeration, and so on behind pointers.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_same_v<Ours, Handle>) {
    return std::is_pointer_v<Theirs>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return std::is_same_v<Ours, Theirs> ||
           alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_enum_v<Theirs> || std::is_class_v<Theirs>) {
    return sizeof(Ours) == sizeof(Theirs);
  } else {
    return std::is_same_v<Ours, Theirs>;
  }
}

template <class... Ours, class... Theirs>
constexpr bool same_signature(Status (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
  return (alike<Ours, Theirs>() && ...);
}

TEST(Driver, DeclarationsMatchTheToolkit) {
#define RESTRIDE_COMPARE(name, symbol, ...) \
  EXPECT_TRUE(same_signature(decltype(Driver::name){}, decltype(&(symbol)){})) << #symbol;
  RESTRIDE_CUDA_FUNCTIONS(RESTRIDE_COMPARE)
#undef RESTRIDE_COMPARE
  EXPECT_EQ(success, CUDA_SUCCESS);
  EXPECT_EQ(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(not_initialized, CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_EQ(attribute_processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(attribute_cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_EQ(attribute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(attribute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(attribute_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_EQ(function_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_EQ(jit_error_log, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_EQ(jit_error_log_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EXPECT_EQ(capture_status_none, CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(capture_mode_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_EQ(host_memory_mapped, CU_MEMHOSTALLOC_DEVICEMAP);
  EXPECT_EQ(stream_non_blocking, CU_STREAM_NON_BLOCKING);
  EXPECT_EQ(pool_release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  const PoolProperties pool;
  EXPECT_EQ(pool.allocation_type, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(pool.handle_types, CU_MEM_HANDLE_TYPE_NONE);
  EXPECT_EQ(pool.location_type, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(offsetof(PoolProperties, location_type), offsetof(CUmemPoolProps, location.type));
  EXPECT_EQ(offsetof(PoolProperties, device), offsetof(CUmemPoolProps, location.id));
}
#else
TEST(Driver, DeclarationsMatchTheToolkit) { GTEST_SKIP() << "cuda.h is not installed"; }
#endif

TEST(Driver, IsThereOrSaysWhyNot) {
  if (std::ranges::count(devices(), Device::cuda()) == 1) {
    EXPECT_THAT(capabilities(Device::cuda()).target, ::testing::StartsWith("sm_"));
    EXPECT_TRUE(testing::refuses(ErrorKind::value, "no such device",
                                 [] { capabilities(Device::cuda(1000)); }));
  } else {
    EXPECT_THAT(missing_devices(), ::testing::Contains(::testing::StartsWith("cuda")));
    EXPECT_TRUE(testing::refuses(ErrorKind::device, "cuda", [] { capabilities(Device::cuda()); }));
  }
}

}  // namespace
}  // namespace restride::cuda
