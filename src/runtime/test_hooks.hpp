// What tests need to watch a device, and to make it fail.
#pragma once

#include "runtime/backend.hpp"

namespace restride {

/// Makes backend_of() give `backend`, and returns the one that it gave. Plans, kernels and buffers
/// keep the back end that made them.
Backend& exchange_backend(Device device, Backend& backend);

/// Empties the cache of kernels.
void forget_kernels();

}  // namespace restride
