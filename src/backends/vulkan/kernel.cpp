#include "backends/vulkan/kernel.hpp"

#include <algorithm>
#include <bit>

#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/spirv.hpp"
#include "backends/vulkan/tuning.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride::vulkan {
namespace {

/// Four classes to each doubling: more would compile more often, and fewer would run fewer groups.
int shared_class(int bytes, int max_bytes) {
  const auto step = static_cast<int>(std::bit_floor(static_cast<unsigned>(bytes)) / 4);
  const auto rounded = round_up(std::max(bytes, 1), std::max(step, tuning::shared_step_bytes));
  return std::min(static_cast<int>(rounded), max_bytes);
}

}  // namespace

Kernel::Kernel(Queue& queue, const lang::Program& program)
    : queue_(&queue),
      name_(program.name),
      glsl_(print_glsl(program, queue.adapter().dialect)),
      group_threads_(program.group_threads),
      argument_words_(program.argument_bytes / 4),
      uses_subgroups_(uses_subgroups(program)),
      fills_subgroups_(fills_subgroups(program, queue.adapter().dialect)) {}

void Kernel::launch(const Launch& launch, Stream /*stream*/) const {
  const int max_bytes = queue_->adapter().capabilities.max_shared_bytes;
  ensure(launch.shared_bytes <= max_bytes && std::ssize(launch.arguments) >= argument_words_,
         "a launch does not fit its kernel");
  const int shared_bytes = shared_class(launch.shared_bytes, max_bytes);
  std::unique_lock lock(mutex_);
  Pipeline& pipeline = pipelines_[shared_bytes];
  if (!pipeline) pipeline = build(shared_bytes);
  lock.unlock();
  queue_->dispatch(pipeline, launch.arguments.first(argument_words_), launch.groups,
                   group_threads_);
}

Pipeline Kernel::build(int shared_bytes) const {
  const Adapter& adapter = queue_->adapter();
  VkDevice device = queue_->device();
  const std::string action = formatted("compile the kernel '{}'", name_);
  const std::vector<std::uint32_t> code =
      compile_spirv(glsl_, {shared_bytes, queue_->loop_alarm()});
  const Owned<VkShaderModule> module(create(api().CreateShaderModule, device,
                                            {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = std::span(code).size_bytes(),
                                             .pCode = code.data()},
                                            action),
                                     {device, api().DestroyShaderModule});
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = queue_->layout()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = static_cast<std::uint32_t>(adapter.capabilities.subgroup_threads)};
  if (uses_subgroups_ && adapter.chooses_subgroup_size) info.stage.pNext = &size;
  if (fills_subgroups_) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(api().CreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline), action);
  return Owned<VkPipeline>(pipeline, {device, api().DestroyPipeline});
}

}  // namespace restride::vulkan
