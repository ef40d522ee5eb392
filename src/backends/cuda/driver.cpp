#include "backends/cuda/driver.hpp"

#include <dlfcn.h>

#include "core/fail.hpp"

namespace restride::cuda {
namespace {

std::string_view text_of(const Driver& api, Status status) {
  if (status == not_initialized) {
    return "the driver is not initialised, as after a fork from a process that has used it; start "
           "workers with \"spawn\"";
  }
  const char* text = nullptr;
  return api.error_text(status, &text) == success ? text : "unknown error";
}

void* symbol_in(void* library, const char* name) {
  void* const address = dlsym(library, name);
  if (address == nullptr) {
    refuse(ErrorKind::device, "cuda", "the driver is too old: it has no {}", name);
  }
  return address;
}

Driver open_driver() {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    refuse(ErrorKind::device, "cuda", "no NVIDIA driver was found ({})", dlerror());
  }
  Driver api{};
#define RESTRIDE_LOAD(name, symbol, ...) \
  api.name = reinterpret_cast<decltype(api.name)>(symbol_in(library, #symbol));
  RESTRIDE_CUDA_FUNCTIONS(RESTRIDE_LOAD)
#undef RESTRIDE_LOAD
  if (const Status status = api.init(0); status != success) {
    refuse(ErrorKind::device, "cuda", "the driver did not start: {}", text_of(api, status));
  }
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = open_driver();
  return api;
}

void throw_status(Status status, std::string_view action) {
  refuse(status == out_of_memory ? ErrorKind::memory : ErrorKind::device, "cuda",
         "could not {}: {} (error {})", action, text_of(driver(), status), status);
}

}  // namespace restride::cuda
