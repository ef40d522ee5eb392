// What a call on 64x64 elements costs from C++, on each device: the first time, and repeated.
// On CUDA, a bare launch of an empty kernel is the limit.
//
// A first call is cold with CUDA_CACHE_DISABLE=1, and otherwise comes from the driver's disk cache
// on a second run.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <new>
#include <print>
#include <string_view>

#include "backends/cuda/driver.hpp"
#include "restride/restride.hpp"

namespace rs = restride;

namespace {

constexpr int batch_calls = 5000;
std::atomic<long> heap_allocations = 0;

template <class Call>
double microseconds(rs::Device device, int calls, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  rs::synchronize(device);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / calls;
}

template <class Call>
void report(rs::Device device, std::string_view name, const Call& call) {
  const double first = microseconds(device, 1, call);
  microseconds(device, batch_calls, call);
  std::array<double, 5> batches{};
  const long before = heap_allocations;
  for (double& batch : batches) batch = microseconds(device, batch_calls, call);
  const auto allocations = static_cast<double>(heap_allocations - before);
  std::ranges::sort(batches);
  std::println("{:<16}{:>12.0f}{:>14.3f}{:>13.2f}", name, first, batches[batches.size() / 2],
               allocations / (batches.size() * batch_calls));
}

void report_bare_launch(rs::Device device) {
  using rs::cuda::check;
  const rs::cuda::Driver& driver = rs::cuda::driver();
  constexpr const char* ptx =
      ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry nothing() { ret; }\n";
  int handle = 0;
  rs::cuda::Handle context = nullptr;
  rs::cuda::Handle module = nullptr;
  rs::cuda::Handle function = nullptr;
  check(driver.device_at(&handle, device.index), "find the device");
  check(driver.retain_primary_context(&context, handle), "open the device");
  // It stays current, as it is in a program that uses CUDA.
  check(driver.push_context(context), "use the device");
  check(driver.load_module(&module, ptx, 0, nullptr, nullptr), "load an empty kernel");
  check(driver.module_function(&function, module, "nothing"), "find the empty kernel");
  report(device, "bare launch", [&] {
    check(driver.launch(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr), "launch");
  });
}

void report_operations(rs::Device device) {
  const auto filled = [&](const rs::Dims& shape, rs::DType dtype) {
    rs::Array array(shape, dtype, device);
    rs::fill_(array, 1);
    return array;
  };
  const rs::Dims shape{64, 64};
  const rs::Array x = filled(shape, rs::DType::float32);
  const rs::Array y = filled(shape, rs::DType::float32);
  const rs::Array v = filled({64}, rs::DType::float32);
  const rs::Array mask = filled(shape, rs::DType::boolean);
  const rs::Array result = filled(shape, rs::DType::float32);
  const rs::MutableView& out = result.view();
  const rs::Dims axes{1, 0};
  const rs::Expr fused = rs::where(rs::lazy(x) > 0.5, x, y);
  rs::synchronize(device);

  report(device, "copy_", [&] { rs::copy_(out, x); });
  report(device, "permute", [&] { rs::permute(out, x, axes); });
  report(device, "diag", [&] { rs::diag(out, v); });
  report(device, "triu", [&] { rs::triu(out, x); });
  report(device, "fill_upper_", [&] { rs::fill_upper_(out, 1.0); });
  report(device, "greater", [&] { rs::greater(mask.view(), x, y); });
  report(device, "where", [&] { rs::where(out, mask, x, y); });
  report(device, "evaluate", [&] { rs::evaluate(out, fused); });
}

}  // namespace

// These count what a call takes from the heap.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  heap_allocations.fetch_add(1, std::memory_order_relaxed);
  if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

int main() {
  for (const rs::Device device : rs::devices()) {
    std::println("\n{}: {}", rs::to_string(device), rs::capabilities(device).name);
    std::println("{:<16}{:>12}{:>14}{:>13}", "call", "first (us)", "repeated (us)", "allocations");
    if (device.kind == rs::DeviceKind::cuda) report_bare_launch(device);
    report_operations(device);
  }
}
