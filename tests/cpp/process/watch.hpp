// A back end that stands in front of a device's own.
#pragma once

#include <cstdint>

#include "runtime/backend.hpp"

namespace restride::testing {

/// While it lives, the device's allocations are counted, and fail in a Shortage. Plans that were
/// made before it began are not affected.
class Watch {
 public:
  enum class Kernels : std::uint8_t {
    run,
    /// They are traced and counted, but neither compiled nor run, and no memory is allocated.
    skip,
  };

  explicit Watch(Device device, Kernels kernels = Kernels::run);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  [[nodiscard]] std::int64_t live_device_bytes() const;

 private:
  class Front;

  Device device_;
  Front* front_;
};

}  // namespace restride::testing
