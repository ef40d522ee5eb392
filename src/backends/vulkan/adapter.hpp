// A physical device: what it can do, in the library's words.
#pragma once

#include "backends/vulkan/api.hpp"
#include "backends/vulkan/dialect.hpp"
#include "restride/capabilities.hpp"

namespace restride::vulkan {

/// GPUs first. Throws, with the reason, if there is none.
const std::vector<VkPhysicalDevice>& physical_devices();

struct Adapter {
  /// Refuses, by name, a device that lacks something that every kernel may need.
  explicit Adapter(int index);

  /// With one queue, and the features that `capabilities` and `dialect` rest on.
  [[nodiscard]] VkDevice create_device() const;

  VkPhysicalDevice handle;
  Capabilities capabilities;
  Dialect dialect;
  VkPhysicalDeviceMemoryProperties memory{};
  std::uint32_t queue_family = 0;
  /// Zero if the queue cannot tell the time.
  std::uint32_t timestamp_bits = 0;
  double tick_seconds = 0;
  /// Whether a pipeline must name the size of its subgroups.
  bool chooses_subgroup_size = false;
  bool runs_on_cpu = false;
};

}  // namespace restride::vulkan
