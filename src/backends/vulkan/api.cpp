#include "backends/vulkan/api.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"

namespace restride::vulkan {
namespace {

#ifdef __APPLE__
constexpr const char* loader_name = "libvulkan.1.dylib";
#else
constexpr const char* loader_name = "libvulkan.so.1";
#endif

std::string_view text_of(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return "out of host memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return "out of device memory";
    case VK_ERROR_TOO_MANY_OBJECTS:
      return "too many allocations";
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      return "no driver was found";
    case VK_ERROR_LAYER_NOT_PRESENT:
      return "a layer is not installed";
    default:
      return "the driver failed";
  }
}

template <class Function>
Function find(PFN_vkGetInstanceProcAddr lookup, VkInstance instance, const char* name) {
  const PFN_vkVoidFunction function = lookup(instance, name);
  if (function == nullptr) {
    refuse(ErrorKind::device, "vulkan", "the loader is too old: it has no {}", name);
  }
  return reinterpret_cast<Function>(function);
}

VkInstance create_instance(PFN_vkGetInstanceProcAddr lookup) {
  const auto extensions = enumerate<VkExtensionProperties>(
      find<PFN_vkEnumerateInstanceExtensionProperties>(lookup, nullptr,
                                                       "vkEnumerateInstanceExtensionProperties"),
      nullptr);
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Restride",
                                      .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  // The loader hides MoltenVK from those who do not ask for it.
  const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  if (offers(extensions, portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  VkInstance instance = VK_NULL_HANDLE;
  check(find<PFN_vkCreateInstance>(lookup, nullptr, "vkCreateInstance")(&info, nullptr, &instance),
        "start");
  return instance;
}

constinit std::atomic<bool> exiting = false;
constinit std::atomic<bool> forked = false;

Api open_loader() {
  void* const library = dlopen(loader_name, RTLD_NOW | RTLD_LOCAL);
  void* const entry = library != nullptr ? dlsym(library, "vkGetInstanceProcAddr") : nullptr;
  if (entry == nullptr) {
    refuse(ErrorKind::device, "vulkan", "no Vulkan loader was found ({})", dlerror());
  }
  const auto lookup = reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
  Api table{.instance = create_instance(lookup)};
#define RESTRIDE_LOAD(name) table.name = find<PFN_vk##name>(lookup, table.instance, "vk" #name);
  RESTRIDE_VULKAN_FUNCTIONS(RESTRIDE_LOAD)
#undef RESTRIDE_LOAD
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return table;
}

}  // namespace

const Api& api() {
  if (forked) {
    refuse(ErrorKind::device, "vulkan",
           "a driver does not survive a fork, and this process's parent had started one; start "
           "workers with \"spawn\"");
  }
  static const Api table = open_loader();
  return table;
}

void check(VkResult result, std::string_view action) {
  if (result == VK_SUCCESS) return;
  const bool lacks_memory = result == VK_ERROR_OUT_OF_HOST_MEMORY ||
                            result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                            result == VK_ERROR_TOO_MANY_OBJECTS;
  refuse(lacks_memory ? ErrorKind::memory : ErrorKind::device, "vulkan",
         "could not {}: {} (error {})", action, text_of(result), static_cast<int>(result));
}

bool offers(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(
      extensions, [&](const VkExtensionProperties& one) { return one.extensionName == name; });
}

bool is_driver_gone() { return exiting || forked; }
void note_exit() { exiting = true; }

}  // namespace restride::vulkan
