// The Vulkan loader, which is opened at first use.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

namespace restride::vulkan {

#define RESTRIDE_VULKAN_FUNCTIONS(X)        \
  X(AllocateCommandBuffers)                 \
  X(AllocateDescriptorSets)                 \
  X(AllocateMemory)                         \
  X(BeginCommandBuffer)                     \
  X(BindBufferMemory)                       \
  X(CmdBindDescriptorSets)                  \
  X(CmdBindPipeline)                        \
  X(CmdCopyBuffer)                          \
  X(CmdDispatch)                            \
  X(CmdPipelineBarrier)                     \
  X(CmdPushConstants)                       \
  X(CmdResetQueryPool)                      \
  X(CmdWriteTimestamp)                      \
  X(CreateBuffer)                           \
  X(CreateCommandPool)                      \
  X(CreateComputePipelines)                 \
  X(CreateDescriptorPool)                   \
  X(CreateDescriptorSetLayout)              \
  X(CreateDevice)                           \
  X(CreatePipelineLayout)                   \
  X(CreateQueryPool)                        \
  X(CreateSemaphore)                        \
  X(CreateShaderModule)                     \
  X(DestroyBuffer)                          \
  X(DestroyPipeline)                        \
  X(DestroyShaderModule)                    \
  X(EndCommandBuffer)                       \
  X(EnumerateDeviceExtensionProperties)     \
  X(EnumeratePhysicalDevices)               \
  X(FreeMemory)                             \
  X(GetBufferDeviceAddress)                 \
  X(GetBufferMemoryRequirements)            \
  X(GetDeviceQueue)                         \
  X(GetPhysicalDeviceFeatures2)             \
  X(GetPhysicalDeviceMemoryProperties)      \
  X(GetPhysicalDeviceProperties)            \
  X(GetPhysicalDeviceProperties2)           \
  X(GetPhysicalDeviceQueueFamilyProperties) \
  X(GetQueryPoolResults)                    \
  X(GetSemaphoreCounterValue)               \
  X(MapMemory)                              \
  X(QueueSubmit)                            \
  X(UpdateDescriptorSets)                   \
  X(WaitSemaphores)

struct Api {
  VkInstance instance;
#define RESTRIDE_DECLARE(name) PFN_vk##name name;
  RESTRIDE_VULKAN_FUNCTIONS(RESTRIDE_DECLARE)
#undef RESTRIDE_DECLARE
};

/// Throws, with the reason, if there is no loader or no driver, or in a child forked after it
/// began.
const Api& api();

/// Throws "could not `action`" unless it succeeded: a memory error if memory ran out.
void check(VkResult result, std::string_view action);

/// The answer of a function that is called once for a count and again for the items.
template <class Item, class Function, class... Args>
std::vector<Item> enumerate(Function function, Args... args) {
  std::uint32_t count = 0;
  function(args..., &count, nullptr);
  std::vector<Item> items(count);
  function(args..., &count, items.data());
  items.resize(count);
  return items;
}

bool offers(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

/// At exit it may be, and a forked child has none of its threads. Nothing is destroyed any more.
bool is_driver_gone();
void note_exit();

template <class Handle>
struct Destroyer {
  VkDevice device = VK_NULL_HANDLE;
  void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*) = nullptr;

  void operator()(Handle handle) const {
    if (!is_driver_gone()) destroy(device, handle, nullptr);
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle>>;

/// Calls one of the functions that create an object from a description.
template <class Info, class Handle>
Handle create(VkResult (*function)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              VkDevice device, const std::type_identity_t<Info>& info, std::string_view action) {
  Handle handle = VK_NULL_HANDLE;
  check(function(device, &info, nullptr, &handle), action);
  return handle;
}

}  // namespace restride::vulkan
