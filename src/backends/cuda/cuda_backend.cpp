#include "backends/cuda/cuda_backend.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <tuple>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/ptx.hpp"
#include "core/fail.hpp"
#include "core/profiles.hpp"
#include "core/text.hpp"

namespace restride::cuda {
namespace {

constexpr int oldest_compute_capability = 70;
/// The pool keeps up to this part of the card's memory across a wait, so that scratch stays cheap.
constexpr std::uint64_t pool_reserve_divisor = 64;

/// Makes a context current, and leaves the thread as it found it.
class InContext {
 public:
  explicit InContext(Handle context) {
    Handle current = nullptr;
    api_->current_context(&current);
    // If this fails, so does the call that follows, which reports it.
    pushed_ = current != context && api_->push_context(context) == success;
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    Handle popped = nullptr;
    if (pushed_) api_->pop_context(&popped);
  }

  const Driver* operator->() const { return api_; }

 private:
  const Driver* api_ = &driver();
  bool pushed_ = false;
};

/// While any thread captures a graph, the driver forbids calls that may wait or allocate, on every
/// stream, and a try ends that capture. This lifts the ban from calls that a graph does not need.
class OutsideCapture {
 public:
  OutsideCapture() { driver().exchange_capture_mode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver().exchange_capture_mode(&mode_); }

 private:
  int mode_ = capture_mode_relaxed;
};

bool captures(Stream stream) {
  int status = capture_status_none;
  // The default stream cannot be captured.
  if (stream.native() != nullptr) driver().capture_status(stream.native(), &status);
  return status != capture_status_none;
}

/// The driver would end the capture.
void require_no_capture(Stream stream) {
  if (!captures(stream)) return;
  refuse(ErrorKind::value, "cuda",
         "this call waits for the device, which a graph capture does not allow");
}

/// The driver first waits for the module's queued launches, and a capture goes on unharmed.
struct Unloader {
  Handle context = nullptr;

  void operator()(Handle module) const {
    const InContext api(context);
    const OutsideCapture relaxed;
    api->unload_module(module);
  }
};

class Kernel final : public Executable {
 public:
  Kernel(Handle context, const lang::Program& program, int compute_capability, int max_shared_bytes)
      : context_(context), group_threads_(static_cast<unsigned>(program.group_threads)) {
    const std::string ptx = print_ptx(program, compute_capability);
    std::array<char, 1024> log{};
    std::array options{jit_error_log, jit_error_log_bytes};
    std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size() - 1)};
    const InContext api(context);
    const OutsideCapture relaxed;
    Handle module = nullptr;
    const Status status =
        api->load_module(&module, ptx.c_str(), options.size(), options.data(), values.data());
    check(status, formatted("load the kernel '{}' {}", program.name, log.data()));
    module_ = {module, {context}};
    check(api->module_function(&function_, module, entry_name(program).c_str()), "find a kernel");
    check(api->set_function_attribute(function_, function_shared_bytes, max_shared_bytes),
          "allow a kernel its shared memory");
  }
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  ~Kernel() override {
    if (captured_) std::ignore = module_.release();  // A graph may replay it at any time.
  }

  void launch(const Launch& launch, Stream stream) const override {
    const InContext api(context_);
    if (!captured_.load(std::memory_order_relaxed) && captures(stream)) captured_ = true;
    void* arguments = const_cast<std::uint32_t*>(launch.arguments.data());  // NOLINT(*-const-cast)
    const auto [x, y, z] = launch.groups;
    check(api->launch(function_, x, y, z, group_threads_, 1, 1,
                      static_cast<unsigned>(launch.shared_bytes), stream.native(), &arguments,
                      nullptr),
          "launch a kernel");
  }

 private:
  Handle context_;
  std::unique_ptr<void, Unloader> module_;
  Handle function_ = nullptr;
  unsigned group_threads_;
  mutable std::atomic<bool> captured_ = false;
};

class Event final : public Marker {
 public:
  explicit Event(Handle context) : context_(context) {
    check(InContext(context)->create_event(&event_, 0), "make an event");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override { InContext(context_)->destroy_event(event_); }

  void record(Stream stream) const {
    check(InContext(context_)->record_event(event_, stream.native()), "record an event");
  }
  void wait() const override {
    const OutsideCapture relaxed;
    check(InContext(context_)->synchronize_event(event_), "finish the work before an event");
  }
  void hold_back(Stream stream) const override {
    check(InContext(context_)->wait_for_event(stream.native(), event_, 0), "wait for an event");
  }
  [[nodiscard]] double seconds_since(const Marker& earlier) const override {
    float milliseconds = 0;
    check(InContext(context_)->milliseconds_between(
              &milliseconds, dynamic_cast<const Event&>(earlier).event_, event_),
          "time two events");
    return milliseconds / 1e3;
  }

 private:
  Handle context_;
  Handle event_ = nullptr;
};

class Card final : public Backend {
 public:
  explicit Card(int index) : index_(index) {
    check(driver().device_at(&device_, index), "find a device");
    std::array<char, 256> name{};
    check(driver().device_name(name.data(), name.size(), device_), "query a device");
    compute_capability_ = (attribute(attribute_major) * 10) + attribute(attribute_minor);
    if (compute_capability_ < oldest_compute_capability) {
      refuse(ErrorKind::device, to_string(Device::cuda(index)),
             "cards need sm_{} or later, and {} is sm_{}", oldest_compute_capability, name.data(),
             compute_capability_);
    }
    capabilities_ = profiles::cuda(compute_capability_);
    capabilities_.name = name.data();
    capabilities_.processors = attribute(attribute_processors);
    capabilities_.max_shared_bytes = attribute(attribute_shared_bytes);
    capabilities_.cache_bytes = attribute(attribute_cache_bytes);
  }

  [[nodiscard]] const Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<const Executable> compile(const lang::Program& program) override {
    return std::make_shared<Kernel>(context(), program, compute_capability_,
                                    capabilities_.max_shared_bytes);
  }

  [[nodiscard]] std::string code_of(const lang::Program& program) const override {
    return print_ptx(program, compute_capability_);
  }

  std::byte* allocate(std::size_t bytes, Stream stream) override {
    const InContext api(context());
    const OutsideCapture relaxed;
    std::call_once(pool_made_, [&] { make_pool(); });
    Address address = 0;
    const Status status = api->allocate(&address, bytes, pool_, stream.native());
    if (status != success) throw_status(status, formatted("allocate {} bytes", bytes));
    return std::bit_cast<std::byte*>(address);
  }

  void release(std::byte* memory, std::size_t /*bytes*/, Stream stream) noexcept override {
    const OutsideCapture relaxed;
    InContext(context_)->release(std::bit_cast<Address>(memory), stream.native());
  }

  void upload(void* to, std::span<const std::byte> from, Stream stream) override {
    wait_after(stream, [&] {
      check(driver().upload(std::bit_cast<Address>(to), from.data(), from.size(), stream.native()),
            "copy to the device");
    });
  }

  void download(std::span<std::byte> to, const void* from, Stream stream) override {
    wait_after(stream, [&] {
      check(driver().download(to.data(), std::bit_cast<Address>(from), to.size(), stream.native()),
            "copy from the device");
    });
  }

  MappedWord map_words(std::size_t count) override {
    const InContext api(context());
    const OutsideCapture relaxed;
    void* word = nullptr;
    check(api->allocate_on_host(&word, count * sizeof(std::uint32_t), host_memory_mapped),
          "map host memory");
    // With unified addressing, which every 64-bit process has, the two addresses are the same.
    return {static_cast<std::uint32_t*>(word), static_cast<std::uint32_t*>(word)};
  }

  bool is_capturing(Stream stream) override {
    const InContext api(context());
    return captures(stream);
  }

  std::shared_ptr<void> make_stream() override {
    Handle stream = nullptr;
    check(InContext(context())->create_stream(&stream, stream_non_blocking), "make a stream");
    return {stream, [this](Handle made) { InContext(context_)->destroy_stream(made); }};
  }

  std::unique_ptr<Marker> mark(Stream stream) override {
    auto event = std::make_unique<Event>(context());
    event->record(stream);
    return event;
  }

  void synchronize() override {
    check(InContext(context())->synchronize_context(), "finish the device's work");
  }

  void synchronize(Stream stream) override {
    wait_after(stream, [] {});
  }

 private:
  /// Queues something, and waits for the stream.
  void wait_after(Stream stream, const auto& queue) {
    const InContext api(context());
    require_no_capture(stream);
    const OutsideCapture relaxed;
    queue();
    check(api->synchronize_stream(stream.native()), "finish the stream's work");
  }

  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    check(driver().device_attribute(&value, which, device_), "query a device");
    return value;
  }

  /// A context takes hundreds of megabytes, so listing a card does not make one.
  Handle context() {
    std::call_once(context_made_, [&] {
      check(driver().retain_primary_context(&context_, device_), "open the device");
    });
    return context_;
  }

  /// A pool of our own leaves the settings of the device's default one to the application.
  void make_pool() {
    const PoolProperties properties{.device = index_};
    check(driver().create_pool(&pool_, &properties), "make a memory pool");
    std::size_t total_bytes = 0;
    check(driver().device_memory(&total_bytes, device_), "query a device");
    std::uint64_t reserve = total_bytes / pool_reserve_divisor;
    check(driver().set_pool_attribute(pool_, pool_release_threshold, &reserve),
          "set up a memory pool");
  }

  int index_;
  int device_ = 0;
  int compute_capability_ = 0;
  Capabilities capabilities_;
  std::once_flag context_made_;
  Handle context_ = nullptr;
  std::once_flag pool_made_;
  Handle pool_ = nullptr;
};

}  // namespace

int device_count() {
  int count = 0;
  check(driver().device_count(&count), "count the devices");
  return count;
}

std::unique_ptr<Backend> open_device(int index) { return std::make_unique<Card>(index); }

}  // namespace restride::cuda
