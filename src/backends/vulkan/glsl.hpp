// Prints IR as a GLSL compute shader.
#pragma once

#include <string>

#include "backends/vulkan/dialect.hpp"
#include "lang/ir.hpp"

namespace restride::vulkan {

/// The text leaves two macros to compile_spirv(). Refuses a program that computes
/// in float64 if the dialect has none.
std::string print_glsl(const lang::Program& program, const Dialect& dialect);

bool uses_subgroups(const lang::Program& program);

/// Whether the shader counts on a pipeline that asks for whole subgroups.
bool fills_subgroups(const lang::Program& program, const Dialect& dialect);

}  // namespace restride::vulkan
