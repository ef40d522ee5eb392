// The one place that knows every back end.
#include <array>
#include <atomic>
#include <mutex>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/vulkan/vulkan_backend.hpp"
#include "core/fail.hpp"
#include "core/profiles.hpp"
#include "restride/runtime.hpp"
#include "runtime/backend.hpp"
#include "runtime/test_hooks.hpp"

namespace restride {
namespace {

constexpr int max_devices_of_a_kind = 64;

struct Kind {
  int (*count)();
  std::unique_ptr<Backend> (*open)(int index);
  /// Whether devices() looks for it.
  bool listed;
  std::array<std::atomic<Backend*>, max_devices_of_a_kind> opened{};
  std::mutex opening{};
};

// In the order of DeviceKind.
constinit std::array<Kind, 4> kinds{{
    {[] { return 1; }, [](int) { return cpu::open_host(); }, true},
    {cuda::device_count, cuda::open_device, true},
    {vulkan::device_count, vulkan::open_device, true},
    {[] { return 2; },
     [](int index) {
       return cpu::open_simulated(index == profiles::simulated_h100.index ? profiles::h100()
                                                                          : profiles::weakest());
     },
     false},
}};

struct Survey {
  std::vector<Device> found;
  std::vector<std::string> missing;
};

Survey survey() {
  Survey result;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      result.missing.emplace_back(error.what());
    }
  };
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    int count = 0;
    if (kinds[kind].listed) attempt([&] { count = kinds[kind].count(); });
    for (int index = 0; index < count; ++index) {
      const Device device{static_cast<DeviceKind>(kind), index};
      attempt([&] {
        backend_of(device);
        result.found.push_back(device);
      });
    }
  }
  return result;
}

}  // namespace

Backend& backend_of(Device device) {
  Kind& kind = kinds.at(static_cast<std::size_t>(device.kind));
  const auto index = static_cast<std::size_t>(device.index);
  if (index < kind.opened.size()) {
    if (Backend* backend = kind.opened[index].load(std::memory_order_acquire)) return *backend;
  }
  const std::scoped_lock lock(kind.opening);
  const int count = std::min(kind.count(), max_devices_of_a_kind);
  if (device.index < 0 || device.index >= count) {
    refuse(ErrorKind::value, to_string(device), "no such device; there are {} of this kind", count);
  }
  if (kind.opened[index] == nullptr) kind.opened[index] = kind.open(device.index).release();
  return *kind.opened[index];
}

Backend& exchange_backend(Device device, Backend& backend) {
  Backend& old = backend_of(device);
  kinds[static_cast<std::size_t>(device.kind)].opened[device.index] = &backend;
  return old;
}

std::vector<Device> devices() { return survey().found; }

std::vector<std::string> missing_devices() { return survey().missing; }

}  // namespace restride
