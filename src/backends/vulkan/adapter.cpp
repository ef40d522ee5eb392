#include "backends/vulkan/adapter.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "backends/vulkan/tuning.hpp"
#include "core/fail.hpp"
#include "lang/arguments.hpp"
#include "restride/device.hpp"

namespace restride::vulkan {
namespace {

constexpr std::uint32_t min_subgroup_threads = 4;
constexpr std::uint32_t max_subgroup_threads = 64;
constexpr std::uint32_t max_group_threads = 1024;
/// The most push constants that are used; MoltenVK's larger ones are copied for each dispatch.
constexpr std::uint32_t max_push_bytes = 256;

VkPhysicalDeviceProperties properties_of(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties{};
  api().GetPhysicalDeviceProperties(device, &properties);
  return properties;
}

/// Whether the tests, or a user who wants to know what would work there, ask for no more than
/// MoltenVK has on every Mac.
bool poses_as_moltenvk() {
  const char* const profile = std::getenv("RESTRIDE_VULKAN_PROFILE");  // NOLINT(*-mt-unsafe)
  if (profile == nullptr || *profile == '\0') return false;
  if (std::string_view(profile) == "moltenvk") return true;
  refuse(ErrorKind::value, "vulkan", R"(RESTRIDE_VULKAN_PROFILE can only be "moltenvk", got "{}")",
         profile);
}

template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = std::exchange(head.pNext, &link);
}

/// The device's answers. Those of an extension that it lacks stay zero.
struct Survey {
  explicit Survey(VkPhysicalDevice device);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey() = default;

  std::vector<const char*> extensions;

  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features features11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features features12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT size_control{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
  VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR control_flow{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR};

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties properties11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties properties12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT};
  VkPhysicalDeviceMaintenance4PropertiesKHR buffers{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia_cores{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd_cores{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
};

Survey::Survey(VkPhysicalDevice device) {
  const auto offered =
      enumerate<VkExtensionProperties>(api().EnumerateDeviceExtensionProperties, device, nullptr);
  const auto use = [&](const char* extension, auto& its_features) {
    if (!offers(offered, extension)) return;
    extensions.push_back(extension);
    chain(features, its_features);
  };
  const auto ask = [&](const char* extension, auto& its_properties) {
    if (offers(offered, extension)) chain(properties, its_properties);
  };
  const bool cut_down = poses_as_moltenvk();
  chain(features, features11);
  chain(features, features12);
  use(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control);
  if (!cut_down) {
    use(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics);
    use(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, shared_layout);
    use(VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME, control_flow);
  }
  // A device that offers this demands that it is enabled.
  const char* const subset = "VK_KHR_portability_subset";
  if (offers(offered, subset)) extensions.push_back(subset);
  api().GetPhysicalDeviceFeatures2(device, &features);

  chain(properties, properties11);
  chain(properties, properties12);
  ask(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, sizes);
  ask(VK_KHR_MAINTENANCE_4_EXTENSION_NAME, buffers);
  ask(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, nvidia_cores);
  ask(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME, amd_cores);
  api().GetPhysicalDeviceProperties2(device, &properties);

  if (!cut_down) return;
  features.features.shaderFloat64 = VK_FALSE;
  features12.shaderBufferInt64Atomics = features12.shaderSharedInt64Atomics = VK_FALSE;
  std::uint32_t& shared_bytes = properties.properties.limits.maxComputeSharedMemorySize;
  shared_bytes = std::min(shared_bytes, 16U << 10U);
}

/// The first thing that the device lacks, or nothing.
std::string_view first_lack(const Survey& survey) {
  constexpr VkSubgroupFeatureFlags operations =
      VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  const std::initializer_list<std::pair<bool, std::string_view>> needs{
      {survey.features12.bufferDeviceAddress, "bufferDeviceAddress"},
      {survey.features12.timelineSemaphore, "timelineSemaphore"},
      {survey.features12.shaderInt8, "shaderInt8"},
      {survey.features.features.shaderInt16, "shaderInt16"},
      {survey.features.features.shaderInt64, "shaderInt64"},
      {survey.features12.storageBuffer8BitAccess, "storageBuffer8BitAccess"},
      {survey.features11.storageBuffer16BitAccess, "storageBuffer16BitAccess"},
      {(survey.properties11.subgroupSupportedOperations & operations) == operations,
       "subgroup ballots and shuffles"},
      {survey.properties11.subgroupSize >= min_subgroup_threads, "subgroups of at least 4"},
      {survey.properties11.subgroupSize <= max_subgroup_threads, "subgroups of at most 64"}};
  for (const auto& [met, name] : needs) {
    if (!met) return name;
  }
  return {};
}

Dialect dialect_of(const Survey& survey) {
  const VkPhysicalDeviceVulkan12Properties& p = survey.properties12;
  const auto controls = [](VkBool32 subnormals, VkBool32 specials, VkBool32 rounding) {
    return FloatControls{subnormals != 0, specials != 0, rounding != 0};
  };
  return {
      .push_bytes = static_cast<int>(
          std::min(survey.properties.properties.limits.maxPushConstantsSize, max_push_bytes)),
      .has_float64 = survey.features.features.shaderFloat64 != 0,
      .fuses = survey.properties.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU,
      .aliases_shared = survey.shared_layout.workgroupMemoryExplicitLayout != 0 &&
                        survey.shared_layout.workgroupMemoryExplicitLayout8BitAccess != 0 &&
                        survey.shared_layout.workgroupMemoryExplicitLayout16BitAccess != 0,
      .reconverges = survey.control_flow.shaderSubgroupUniformControlFlow != 0,
      .fills_subgroups = survey.size_control.computeFullSubgroups != 0,
      .has_faulty_loops = p.driverID == VK_DRIVER_ID_MESA_LLVMPIPE,
      .floats = {controls(p.shaderDenormPreserveFloat16, p.shaderSignedZeroInfNanPreserveFloat16,
                          p.shaderRoundingModeRTEFloat16),
                 controls(p.shaderDenormPreserveFloat32, p.shaderSignedZeroInfNanPreserveFloat32,
                          p.shaderRoundingModeRTEFloat32),
                 controls(p.shaderDenormPreserveFloat64, p.shaderSignedZeroInfNanPreserveFloat64,
                          p.shaderRoundingModeRTEFloat64)}};
}

void add_atomics(Capabilities& caps, const Survey& survey) {
  using enum DType;
  const bool wide = survey.features12.shaderBufferInt64Atomics != 0 &&
                    survey.features12.shaderSharedInt64Atomics != 0;
  caps.native_atomics.fill(wide ? DTypeSet{int32, uint32, int64, uint64} : DTypeSet{int32, uint32});
  DTypeSet& sums = caps.native_atomics_of(AtomicOp::add);
  if (survey.float_atomics.shaderBufferFloat32AtomicAdd != 0) sums.insert(float32);
  if (survey.float_atomics.shaderBufferFloat64AtomicAdd != 0 && wide) sums.insert(float64);
  caps.atomic_add_flushes = true;
}

Capabilities capabilities_of(const Survey& survey, const Dialect& dialect) {
  const VkPhysicalDeviceLimits& limits = survey.properties.properties.limits;
  const auto counted = static_cast<int>(
      std::max(survey.nvidia_cores.shaderSMCount, survey.amd_cores.activeComputeUnitCount));
  const int processors = counted != 0 ? counted : tuning::assumed_processors;
  VkDeviceSize buffer_bytes = std::min<VkDeviceSize>(survey.properties11.maxMemoryAllocationSize,
                                                     std::numeric_limits<std::int64_t>::max());
  if (survey.buffers.maxBufferSize != 0) {
    buffer_bytes = std::min(buffer_bytes, survey.buffers.maxBufferSize);
  }
  Capabilities caps{.name = survey.properties.properties.deviceName,
                    .target = "SPIR-V 1.5",
                    .is_gpu = true,
                    .processors = processors,
                    .max_group_threads = static_cast<int>(
                        std::min({limits.maxComputeWorkGroupInvocations,
                                  limits.maxComputeWorkGroupSize[0], max_group_threads})),
                    .subgroup_threads = static_cast<int>(survey.properties11.subgroupSize),
                    .max_groups = std::min<std::int64_t>(limits.maxComputeWorkGroupCount[0],
                                                         std::numeric_limits<std::int32_t>::max()),
                    .max_shared_bytes = static_cast<int>(limits.maxComputeSharedMemorySize),
                    .max_argument_bytes = lang::Arguments::max_words * 4,
                    .cache_bytes = processors * tuning::assumed_cache_bytes_per_processor,
                    .has_float64 = dialect.has_float64,
                    .max_buffer_bytes = static_cast<std::int64_t>(buffer_bytes)};
  const auto [subnormals, specials, rounding] = dialect.floats[0];
  if (survey.features12.shaderFloat16 != 0 && subnormals && specials && rounding) {
    caps.native_conversions.insert(DType::float16);
  }
  add_atomics(caps, survey);
  return caps;
}

}  // namespace

const std::vector<VkPhysicalDevice>& physical_devices() {
  static const auto* const devices = [] {  // Never destroyed: a call may run at exit.
    auto found = enumerate<VkPhysicalDevice>(api().EnumeratePhysicalDevices, api().instance);
    if (found.empty()) refuse(ErrorKind::device, "vulkan", "no driver has found a device");
    std::ranges::stable_sort(found, {}, [](VkPhysicalDevice device) {
      const VkPhysicalDeviceType type = properties_of(device).deviceType;
      return std::pair(type == VK_PHYSICAL_DEVICE_TYPE_CPU,
                       type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
    });
    return new std::vector(std::move(found));
  }();
  return *devices;
}

Adapter::Adapter(int index) : handle(physical_devices().at(index)) {
  const VkPhysicalDeviceProperties properties = properties_of(handle);
  const auto refuse_lack = [&](std::string_view lack) {
    refuse(ErrorKind::device, to_string(Device::vulkan(index)),
           "a device needs {}, and {} lacks it", lack, properties.deviceName);
  };
  if (properties.apiVersion < VK_API_VERSION_1_2) refuse_lack("Vulkan 1.2");
  const Survey survey(handle);
  if (const std::string_view lack = first_lack(survey); !lack.empty()) refuse_lack(lack);
  const auto families =
      enumerate<VkQueueFamilyProperties>(api().GetPhysicalDeviceQueueFamilyProperties, handle);
  const auto family = std::ranges::find_if(
      families, [](const auto& one) { return (one.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (family == families.end()) refuse_lack("a compute queue");

  dialect = dialect_of(survey);
  capabilities = capabilities_of(survey, dialect);
  api().GetPhysicalDeviceMemoryProperties(handle, &memory);
  queue_family = static_cast<std::uint32_t>(family - families.begin());
  timestamp_bits = family->timestampValidBits;
  tick_seconds = properties.limits.timestampPeriod * 1e-9;
  runs_on_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  chooses_subgroup_size =
      survey.size_control.subgroupSizeControl != 0 &&
      survey.sizes.minSubgroupSize != survey.sizes.maxSubgroupSize &&
      (survey.sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (chooses_subgroup_size) {
    capabilities.max_group_threads = static_cast<int>(std::min<std::int64_t>(
        capabilities.max_group_threads,
        std::int64_t{survey.sizes.maxComputeWorkgroupSubgroups} * capabilities.subgroup_threads));
  }
}

VkDevice Adapter::create_device() const {
  // The extensions' features are enabled as they are offered. Of the core's, some cost speed.
  Survey survey(handle);
  survey.features.features = {.shaderFloat64 = survey.features.features.shaderFloat64,
                              .shaderInt64 = VK_TRUE,
                              .shaderInt16 = VK_TRUE};
  survey.features11 = {.sType = survey.features11.sType,
                       .pNext = survey.features11.pNext,
                       .storageBuffer16BitAccess = VK_TRUE};
  const VkPhysicalDeviceVulkan12Features offered = survey.features12;
  survey.features12 = {.sType = offered.sType,
                       .pNext = offered.pNext,
                       .storageBuffer8BitAccess = VK_TRUE,
                       .shaderBufferInt64Atomics = offered.shaderBufferInt64Atomics,
                       .shaderSharedInt64Atomics = offered.shaderSharedInt64Atomics,
                       .shaderFloat16 = offered.shaderFloat16,
                       .shaderInt8 = VK_TRUE,
                       .timelineSemaphore = VK_TRUE,
                       .bufferDeviceAddress = VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &survey.features,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<std::uint32_t>(survey.extensions.size()),
      .ppEnabledExtensionNames = survey.extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(api().CreateDevice(handle, &info, nullptr, &device), "open the device");
  return device;
}

}  // namespace restride::vulkan
