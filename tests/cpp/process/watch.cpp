#include "process/watch.hpp"

#include <atomic>
#include <list>
#include <map>

#include "core/fail.hpp"
#include "process/heap.hpp"
#include "runtime/test_hooks.hpp"

namespace restride::testing {
namespace {

class Nothing final : public Executable {
 public:
  void launch(const Launch& /*launch*/, Stream /*stream*/) const override {}
};

/// The checked executor allocates as it runs, where the GPU that it stands for would not.
class Simulated final : public Executable {
 public:
  explicit Simulated(std::shared_ptr<const Executable> kernel) : kernel_(std::move(kernel)) {}

  void launch(const Launch& launch, Stream stream) const override {
    const Sheltered sheltered;
    kernel_->launch(launch, stream);
  }

 private:
  std::shared_ptr<const Executable> kernel_;
};

void fail_in_shortage() {
  if (Shortage::strikes_device()) refuse(ErrorKind::memory, "allocate", "the device has no room");
}

}  // namespace

class Watch::Front final : public Backend {
 public:
  Front(Device device, Kernels kernels)
      : own(backend_of(device)), kind_(device.kind), skips_(kernels == Kernels::skip) {}

  std::shared_ptr<const Executable> compile(const lang::Program& program) override {
    if (skips_) return std::make_shared<Nothing>();
    if (kind_ == DeviceKind::cpu) return own.compile(program);
    if (kind_ == DeviceKind::simulated) return std::make_shared<Simulated>(own.compile(program));
    // Our printer runs each time, and the driver's slow compiler once.
    const std::string code = own.code_of(program);
    const Sheltered sheltered;
    auto& kernel = compiled[code];
    if (!kernel) kernel = own.compile(program);
    return kernel;
  }

  std::byte* allocate(std::size_t bytes, Stream stream) override {
    fail_in_shortage();
    std::byte* const memory = skips_ ? &nowhere_ : own.allocate(bytes, stream);
    live_bytes += static_cast<std::int64_t>(bytes);
    return memory;
  }
  void release(std::byte* memory, std::size_t bytes, Stream stream) noexcept override {
    live_bytes -= static_cast<std::int64_t>(bytes);
    if (!skips_) own.release(memory, bytes, stream);
  }

  [[nodiscard]] const Capabilities& capabilities() const override { return own.capabilities(); }
  void upload(void* to, std::span<const std::byte> from, Stream stream) override {
    own.upload(to, from, stream);
  }
  void download(std::span<std::byte> to, const void* from, Stream stream) override {
    own.download(to, from, stream);
  }
  MappedWord map_words(std::size_t count) override {
    fail_in_shortage();
    return own.map_words(count);
  }
  std::unique_ptr<Marker> mark(Stream stream) override { return own.mark(stream); }
  void synchronize() override { own.synchronize(); }
  void synchronize(Stream stream) override { own.synchronize(stream); }

  Backend& own;
  std::atomic<std::int64_t> live_bytes = 0;
  std::map<std::string, std::shared_ptr<const Executable>> compiled;

 private:
  DeviceKind kind_;
  bool skips_;
  alignas(64) std::byte nowhere_{};
};

Watch::Watch(Device device, Kernels kernels) : device_(device) {
  static auto* const fronts = new std::list<Front>;  // Never destroyed, like every back end.
  front_ = &fronts->emplace_back(device, kernels);
  exchange_backend(device, *front_);
}

Watch::~Watch() {
  exchange_backend(device_, front_->own);
  front_->compiled.clear();
  forget_kernels();
}

std::int64_t Watch::live_device_bytes() const { return front_->live_bytes; }

}  // namespace restride::testing
