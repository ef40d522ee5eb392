#include "backends/vulkan/vulkan_backend.hpp"

#include <bit>

#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/kernel.hpp"
#include "backends/vulkan/marker.hpp"
#include "backends/vulkan/staging.hpp"
#include "restride/error.hpp"

namespace restride::vulkan {
namespace {

/// Lets a queue's work end before the driver's own destructors run. They would pull the code from
/// under the threads of a driver that runs on the CPU.
class FinishAtExit {
 public:
  static void watch(Queue& queue) {
    static FinishAtExit instance;
    const std::scoped_lock lock(instance.mutex_);
    instance.queues_.push_back(&queue);
  }

  FinishAtExit(const FinishAtExit&) = delete;
  FinishAtExit& operator=(const FinishAtExit&) = delete;

 private:
  FinishAtExit() = default;
  ~FinishAtExit() {
    if (is_driver_gone()) return;
    note_exit();
    for (Queue* const queue : queues_) {
      try {
        queue->finish();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device has no work left.
      }
    }
  }

  std::mutex mutex_;
  std::vector<Queue*> queues_;
};

class Gpu final : public Backend {
 public:
  explicit Gpu(int index) : adapter_(index) {}

  [[nodiscard]] const Capabilities& capabilities() const override { return adapter_.capabilities; }

  std::shared_ptr<const Executable> compile(const lang::Program& program) override {
    return std::make_shared<Kernel>(opened().queue, program);
  }

  [[nodiscard]] std::string code_of(const lang::Program& program) const override {
    return print_glsl(program, adapter_.dialect);
  }

  std::byte* allocate(std::size_t bytes, Stream /*stream*/) override {
    return std::bit_cast<std::byte*>(opened().pool.allocate(bytes));
  }

  void release(std::byte* memory, std::size_t /*bytes*/, Stream /*stream*/) noexcept override {
    opened().pool.release(address_of(memory));
  }

  void upload(void* to, std::span<const std::byte> from, Stream /*stream*/) override {
    opened().staging.upload(opened().pool.find("upload", address_of(to), from.size()), from);
  }

  void download(std::span<std::byte> to, const void* from, Stream /*stream*/) override {
    opened().staging.download(to, opened().pool.find("download", address_of(from), to.size()));
  }

  MappedWord map_words(std::size_t count) override {
    const auto [on_host, on_device] = opened().pool.map(count * sizeof(std::uint32_t));
    return {reinterpret_cast<std::uint32_t*>(on_host), std::bit_cast<std::uint32_t*>(on_device)};
  }

  std::unique_ptr<Marker> mark(Stream /*stream*/) override { return opened().markers.mark(); }

  void synchronize() override { opened().queue.finish(); }
  void synchronize(Stream /*stream*/) override { synchronize(); }

 private:
  struct Opened {
    explicit Opened(const Adapter& adapter) : queue(adapter) { FinishAtExit::watch(queue); }

    Queue queue;
    Pool pool{queue};
    Staging staging{queue};
    Markers markers{queue};
  };

  /// Opening a device is slow and takes memory, so listing one does not.
  Opened& opened() {
    std::call_once(once_, [&] { opened_ = std::make_unique<Opened>(adapter_); });
    return *opened_;
  }

  Adapter adapter_;
  std::once_flag once_;
  std::unique_ptr<Opened> opened_;
};

}  // namespace

int device_count() {
  api();  // A forked child has no devices.
  return static_cast<int>(physical_devices().size());
}

std::unique_ptr<Backend> open_device(int index) { return std::make_unique<Gpu>(index); }

}  // namespace restride::vulkan
