#include "process/heap.hpp"

#ifdef __APPLE__
#include <malloc/malloc.h>
#define malloc_usable_size malloc_size
#else
#include <malloc.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace restride::testing {
namespace {

// Relaxed throughout, so that they order nothing in ThreadSanitizer's eyes.
constexpr std::memory_order relaxed = std::memory_order_relaxed;

std::atomic<std::int64_t> live_bytes;
thread_local std::int64_t own_allocations = 0;

std::atomic<bool> is_short;
std::atomic<Shortage::Kind> short_kind;
std::atomic<std::int64_t> seen;
std::atomic<std::int64_t> first_failure;
std::atomic<std::int64_t> last_failure;
thread_local bool made_shortage = false;
thread_local bool sheltered = false;

bool strikes(Shortage::Kind kind) {
  if (!is_short.load(relaxed) || short_kind.load(relaxed) != kind || sheltered) return false;
  const std::int64_t number = seen.fetch_add(1, relaxed);
  return first_failure.load(relaxed) <= number && number <= last_failure.load(relaxed);
}

void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
  ++own_allocations;
  void* memory = nullptr;
  if (strikes(Shortage::Kind::any_thread) ||
      (made_shortage && strikes(Shortage::Kind::this_thread)) ||
      posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)),
                     std::max<std::size_t>(bytes, 1)) != 0) {
    return nullptr;
  }
  live_bytes.fetch_add(static_cast<std::int64_t>(malloc_usable_size(memory)), relaxed);
  return memory;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

void release(void* memory) noexcept {
  live_bytes.fetch_sub(static_cast<std::int64_t>(malloc_usable_size(memory)), relaxed);
  std::free(memory);
}

}  // namespace

std::int64_t allocations_by_this_thread() { return own_allocations; }
std::int64_t live_heap_bytes() { return live_bytes; }

Shortage::Shortage(Kind kind, std::int64_t first, std::int64_t last) {
  short_kind = kind;
  first_failure = first;
  last_failure = last;
  seen = 0;
  is_short = made_shortage = true;
}

Shortage::~Shortage() { is_short = made_shortage = false; }
std::int64_t Shortage::allocations() { return seen; }
bool Shortage::strikes_device() { return strikes(Kind::device); }

Sheltered::Sheltered() { sheltered = true; }
Sheltered::~Sheltered() { sheltered = false; }

}  // namespace restride::testing

// Every form, since a sanitizer's own do not call each other.
using restride::testing::allocate;
using restride::testing::or_throw;
using restride::testing::release;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(size_t n) { return or_throw(allocate(n, 1)); }
void* operator new[](size_t n) { return or_throw(allocate(n, 1)); }
void* operator new(size_t n, align_val_t a) { return or_throw(allocate(n, size_t(a))); }
void* operator new[](size_t n, align_val_t a) { return or_throw(allocate(n, size_t(a))); }
void* operator new(size_t n, const nothrow_t&) noexcept { return allocate(n, 1); }
void* operator new[](size_t n, const nothrow_t&) noexcept { return allocate(n, 1); }
void* operator new(size_t n, align_val_t a, const nothrow_t&) noexcept {
  return allocate(n, size_t(a));
}
void* operator new[](size_t n, align_val_t a, const nothrow_t&) noexcept {
  return allocate(n, size_t(a));
}
void operator delete(void* p) noexcept { release(p); }
void operator delete[](void* p) noexcept { release(p); }
void operator delete(void* p, size_t) noexcept { release(p); }
void operator delete[](void* p, size_t) noexcept { release(p); }
void operator delete(void* p, align_val_t) noexcept { release(p); }
void operator delete[](void* p, align_val_t) noexcept { release(p); }
void operator delete(void* p, size_t, align_val_t) noexcept { release(p); }
void operator delete[](void* p, size_t, align_val_t) noexcept { release(p); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
