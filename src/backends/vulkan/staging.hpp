// Copies between the host's memory and the device's.
#pragma once

#include "backends/vulkan/pool.hpp"

namespace restride::vulkan {

/// Many threads may use it at once. A copy has at least one byte, and is done when it returns.
class Staging {
 public:
  explicit Staging(Queue& queue);

  void upload(Pool::Place to, std::span<const std::byte> from);
  void download(std::span<std::byte> to, Pool::Place from);

 private:
  Queue* queue_;
  std::mutex mutex_;
  /// Two pieces: the host works on one while the device works on the other.
  Allocation pieces_;
  /// The latest copy, which may still run if a wait has thrown.
  Ticket last_ = 0;
};

}  // namespace restride::vulkan
