#pragma once

#include <array>

namespace restride::vulkan {

/// What a device promises for floats of one width, if a shader asks.
struct FloatControls {
  bool keeps_subnormals = false;
  /// Signed zeros, infinities and NaN.
  bool keeps_specials = false;
  bool rounds_to_even = false;
};

/// What the GLSL printer must know of a device, beyond what a program was traced for.
struct Dialect {
  /// More arguments than this go in a uniform buffer.
  int push_bytes = 128;
  bool has_float64 = false;
  /// Whether fma() rounds once. Vulkan does not promise it; GPUs do it, and lavapipe does not.
  bool fuses = false;
  /// Whether arrays of different types can lie over the same shared memory.
  bool aliases_shared = false;
  /// Whether a shader can ask that a subgroup comes together again after a branch.
  bool reconverges = false;
  /// Whether a pipeline can ask for whole subgroups.
  bool fills_subgroups = false;
  /// Lavapipe ends long loops early, which shaders then report. Mesa 22's also overwrites a
  /// thread's results from a loop while others in its subgroup go on, which they prevent.
  bool has_faulty_loops = false;
  /// For 16, 32 and 64 bits.
  std::array<FloatControls, 3> floats{};
};

}  // namespace restride::vulkan
