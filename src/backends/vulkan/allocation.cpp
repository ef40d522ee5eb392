#include "backends/vulkan/allocation.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride::vulkan {
namespace {

/// Those of the `allowed` memory types that serve, the best first.
std::vector<std::uint32_t> types_for(const Adapter& adapter, Placement placement,
                                     std::uint32_t allowed) {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags mapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkMemoryPropertyFlags needed = placement == Placement::device ? local : mapped;
  const VkMemoryPropertyFlags wanted =
      placement == Placement::host ? VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_HOST_CACHED_BIT}
                                   : local;
  const auto has = [&](std::uint32_t type, VkMemoryPropertyFlags flags) {
    return (adapter.memory.memoryTypes[type].propertyFlags & flags) == flags;
  };
  std::vector<std::uint32_t> types;
  for (std::uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type) {
    const bool needs_a_feature = has(type, VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD);
    if (((allowed >> type) & 1U) != 0 && has(type, needed) && !needs_a_feature)
      types.push_back(type);
  }
  std::ranges::stable_partition(types, [&](std::uint32_t type) { return has(type, wanted); });
  return types;
}

}  // namespace

Allocation::Allocation(const Adapter& adapter, VkDevice device, std::size_t bytes,
                       Placement placement) {
  const std::string action = formatted("allocate {} bytes", bytes);
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                             VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (placement == Placement::arguments) usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  buffer_ = {create(api().CreateBuffer, device,
                    {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                     .size = bytes,
                     .usage = usage | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT},
                    action),
             {device, api().DestroyBuffer}};

  VkMemoryRequirements needs{};
  api().GetBufferMemoryRequirements(device, buffer(), &needs);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (const std::uint32_t type : types_for(adapter, placement, needs.memoryTypeBits)) {
    const std::uint32_t heap = adapter.memory.memoryTypes[type].heapIndex;
    if (needs.size > adapter.memory.memoryHeaps[heap].size) continue;
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                    type};
    result = api().AllocateMemory(device, &info, nullptr, &memory);
    if (result == VK_SUCCESS) break;
  }
  check(result, action);
  memory_ = {memory, {device, api().FreeMemory}};

  check(api().BindBufferMemory(device, buffer(), memory, 0), action);
  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = buffer()};
  address_ = api().GetBufferDeviceAddress(device, &info);
  if (placement != Placement::device) {
    check(api().MapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &on_host_), action);
  }
}

std::size_t device_memory_bytes(const Adapter& adapter) {
  const std::uint32_t type = types_for(adapter, Placement::device, ~0U).at(0);
  return adapter.memory.memoryHeaps[adapter.memory.memoryTypes[type].heapIndex].size;
}

}  // namespace restride::vulkan
