#pragma once

#include <map>
#include <string>

#include "backends/vulkan/queue.hpp"
#include "runtime/backend.hpp"

namespace restride::vulkan {

class Kernel final : public Executable {
 public:
  Kernel(Queue& queue, const lang::Program& program);

  void launch(const Launch& launch, Stream stream) const override;

 private:
  [[nodiscard]] Pipeline build(int shared_bytes) const;

  Queue* queue_;
  std::string name_;
  std::string glsl_;
  int group_threads_;
  int argument_words_;
  bool uses_subgroups_;
  bool fills_subgroups_;
  mutable std::mutex mutex_;
  /// A pipeline's shared memory is fixed, so there is one for each class of sizes that was asked
  /// for.
  mutable std::map<int, Pipeline> pipelines_;
};

}  // namespace restride::vulkan
