#include "runtime/kernel_cache.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "runtime/test_hooks.hpp"

namespace restride {
namespace {

struct Entry {
  std::shared_ptr<const Executable> kernel;
  std::int64_t last_use = 0;
};

struct Cache {
  std::mutex mutex;
  std::unordered_map<std::string, Entry> entries;
  std::int64_t clock = 0;
  std::int64_t compiled = 0;
};

Cache& cache() {
  static auto* const instance = new Cache;  // Never destroyed: at exit a driver may be gone.
  return *instance;
}

}  // namespace

std::shared_ptr<const Executable> cached_kernel(Backend& backend, KernelKey key,
                                                const std::function<lang::Program()>& trace) {
  key << address_of(&backend);
  auto& [mutex, entries, clock, compiled] = cache();
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = entries.find(key.bytes()); found != entries.end()) {
      found->second.last_use = ++clock;
      return found->second.kernel;
    }
  }
  // Compiling and unloading are slow, so both happen outside the lock.
  const std::shared_ptr<const Executable> kernel = backend.compile(trace());
  Entry evicted;
  const std::scoped_lock lock(mutex);
  ++compiled;
  if (entries.size() >= max_cached_kernels) {
    const auto oldest = std::ranges::min_element(
        entries, {}, [](const auto& item) { return item.second.last_use; });
    evicted = std::move(entries.extract(oldest).mapped());
  }
  return entries.try_emplace(key.bytes(), Entry{kernel, ++clock}).first->second.kernel;
}

void forget_kernels() {
  const std::scoped_lock lock(cache().mutex);
  cache().entries.clear();
}

std::int64_t compiled_kernel_count() {
  const std::scoped_lock lock(cache().mutex);
  return cache().compiled;
}

}  // namespace restride
