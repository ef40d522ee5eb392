#include "backends/vulkan/spirv.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <cstdlib>
#include <fstream>
#include <span>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride::vulkan {
namespace {

void write_file(const std::string& path, std::span<const std::byte> bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))) {
    refuse(ErrorKind::value, "vulkan", "could not write {} for RESTRIDE_VULKAN_DUMP", path);
  }
}

}  // namespace

std::vector<std::uint32_t> compile_spirv(const std::string& glsl, const Macros& macros) {
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  constexpr auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  constexpr int vulkan_glsl_version = 100;
  const std::string preamble = formatted(
      "#define SHARED_BYTES {}\n#define LOOP_ALARM packUint2x32(uvec2({}u, {}u))\n",
      macros.shared_bytes, static_cast<std::uint32_t>(macros.loop_alarm), macros.loop_alarm >> 32U);
  const char* const text = glsl.c_str();

  glslang::TShader shader(EShLangCompute);
  shader.setStrings(&text, 1);
  shader.setPreamble(preamble.c_str());
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan,
                     vulkan_glsl_version);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  if (!shader.parse(GetDefaultResources(), vulkan_glsl_version, false, rules)) {
    internal_error(formatted("a shader does not compile: {}\n{}", shader.getInfoLog(), glsl));
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(rules)) internal_error(program.getInfoLog());
  std::vector<std::uint32_t> words;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words);

  const char* const folder = std::getenv("RESTRIDE_VULKAN_DUMP");  // NOLINT(*-mt-unsafe)
  if (folder != nullptr && *folder != '\0') {
    const std::string stem = formatted("{}/{:016x}", folder, std::hash<std::string>{}(glsl));
    write_file(stem + ".comp", std::as_bytes(std::span(glsl)));
    write_file(stem + ".spv", std::as_bytes(std::span(words)));
  }
  return words;
}

}  // namespace restride::vulkan
