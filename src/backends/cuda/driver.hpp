// The part of the CUDA driver's API that we use, declared here so that no toolkit is needed.
// tests/cpp/gpu checks these declarations against cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace restride::cuda {

using Status = int;
using Address = unsigned long long;  // NOLINT(*-runtime-int): the driver's own type.
using Handle = void*;

inline constexpr Status success = 0;
inline constexpr Status out_of_memory = 2;
inline constexpr Status not_initialized = 3;

inline constexpr int attribute_processors = 16;
inline constexpr int attribute_cache_bytes = 38;
inline constexpr int attribute_major = 75;
inline constexpr int attribute_minor = 76;
inline constexpr int attribute_shared_bytes = 97;
inline constexpr int function_shared_bytes = 8;
inline constexpr int jit_error_log = 5;
inline constexpr int jit_error_log_bytes = 6;
inline constexpr int capture_status_none = 0;
inline constexpr int capture_mode_relaxed = 2;
inline constexpr unsigned host_memory_mapped = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr int pool_release_threshold = 4;

/// CUmemPoolProps for memory on one device.
struct PoolProperties {
  int allocation_type = 1;
  int handle_types = 0;
  int location_type = 1;
  int device = 0;
  std::array<void*, 9> unused{};
};

// X(our name, the driver's symbol, parameters...)
#define RESTRIDE_CUDA_FUNCTIONS(X)                                                              \
  X(init, cuInit, unsigned)                                                                     \
  X(error_text, cuGetErrorString, Status, const char**)                                         \
  X(device_count, cuDeviceGetCount, int*)                                                       \
  X(device_at, cuDeviceGet, int*, int)                                                          \
  X(device_name, cuDeviceGetName, char*, int, int)                                              \
  X(device_memory, cuDeviceTotalMem_v2, std::size_t*, int)                                      \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                     \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, Handle*, int)                             \
  X(current_context, cuCtxGetCurrent, Handle*)                                                  \
  X(push_context, cuCtxPushCurrent_v2, Handle)                                                  \
  X(pop_context, cuCtxPopCurrent_v2, Handle*)                                                   \
  X(synchronize_context, cuCtxSynchronize)                                                      \
  X(synchronize_stream, cuStreamSynchronize, Handle)                                            \
  X(create_stream, cuStreamCreate, Handle*, unsigned)                                           \
  X(destroy_stream, cuStreamDestroy_v2, Handle)                                                 \
  X(wait_for_event, cuStreamWaitEvent, Handle, Handle, unsigned)                                \
  X(create_event, cuEventCreate, Handle*, unsigned)                                             \
  X(destroy_event, cuEventDestroy_v2, Handle)                                                   \
  X(record_event, cuEventRecord, Handle, Handle)                                                \
  X(synchronize_event, cuEventSynchronize, Handle)                                              \
  X(milliseconds_between, cuEventElapsedTime, float*, Handle, Handle)                           \
  X(capture_status, cuStreamIsCapturing, Handle, int*)                                          \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int*)                             \
  X(load_module, cuModuleLoadDataEx, Handle*, const void*, unsigned, int*, void**)              \
  X(unload_module, cuModuleUnload, Handle)                                                      \
  X(module_function, cuModuleGetFunction, Handle*, Handle, const char*)                         \
  X(set_function_attribute, cuFuncSetAttribute, Handle, int, int)                               \
  X(launch, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Handle, void**, void**)                                                           \
  X(create_pool, cuMemPoolCreate, Handle*, const PoolProperties*)                               \
  X(set_pool_attribute, cuMemPoolSetAttribute, Handle, int, void*)                              \
  X(allocate, cuMemAllocFromPoolAsync, Address*, std::size_t, Handle, Handle)                   \
  X(release, cuMemFreeAsync, Address, Handle)                                                   \
  X(allocate_on_host, cuMemHostAlloc, void**, std::size_t, unsigned)                            \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Handle)                    \
  X(download, cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle)

struct Driver {
// NOLINTNEXTLINE(*-macro-parentheses): a declarator.
#define RESTRIDE_DECLARE(name, symbol, ...) Status (*name)(__VA_ARGS__);
  RESTRIDE_CUDA_FUNCTIONS(RESTRIDE_DECLARE)
#undef RESTRIDE_DECLARE
};

/// Opens and starts the driver at first use, or throws an Error that says why not.
const Driver& driver();

[[noreturn]] void throw_status(Status status, std::string_view action);

/// `action` completes "could not ...".
inline void check(Status status, std::string_view action) {
  if (status != success) throw_status(status, action);
}

}  // namespace restride::cuda
