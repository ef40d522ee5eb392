#include "backends/cpu/host_memory.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace restride::cpu {
namespace {

constexpr std::size_t line_bytes = 64;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;
/// Any range this long holds a whole huge page.
constexpr std::size_t large_bytes = 2 * huge_page_bytes;
/// A smaller spare keeps its pages, as it would in glibc's heap. Offering them to the system costs
/// 0.1 ms on two Zen 3 cores and 0.3 ms on 16 of a Xeon, which doubles a copy of 6 MB.
constexpr std::size_t offered_bytes = std::size_t{32} << 20U;
constexpr std::size_t impossible_bytes = PTRDIFF_MAX / 2;

/// It lies just before the memory that is handed out.
struct Header {
  void* block;  ///< The C allocator's pointer.
  /// Whole huge pages; zero for a block that is not worth keeping.
  std::size_t reusable_bytes;
};

Header& header_of(std::byte* memory) { return *reinterpret_cast<Header*>(memory - sizeof(Header)); }

/// Blocks are aligned by hand, because calloc's lazy zeros have no aligned form.
std::byte* allocate_aligned(std::size_t bytes, std::size_t alignment, bool zeroed) {
  std::size_t space = bytes + alignment;
  const std::size_t total = sizeof(Header) + space;
  void* const block = zeroed ? std::calloc(total, 1) : std::malloc(total);
  if (block == nullptr) return nullptr;
  void* start = static_cast<std::byte*>(block) + sizeof(Header);
  std::align(alignment, bytes, start, space);
  auto* const memory = static_cast<std::byte*>(start);
  header_of(memory) = {block, 0};
  return memory;
}

void free_aligned(std::byte* memory) { std::free(header_of(memory).block); }

/// Freed blocks that are still mapped. It has no lock, so a fork may come at any moment.
class Spares {
 public:
  /// A block of at least `bytes` and at most twice that; otherwise null, and none is left.
  std::byte* take(std::size_t bytes) {
    for (std::atomic<std::byte*>& slot : slots_) {
      std::byte* const memory = remove(slot);
      if (memory == nullptr) continue;
      const std::size_t size = header_of(memory).reusable_bytes;
      if (bytes <= size && size / 2 <= bytes) return memory;
      keep(memory);
    }
    clear();
    return nullptr;
  }

  /// Frees the block if there is no room for it.
  void keep(std::byte* memory) {
    const std::size_t size = header_of(memory).reusable_bytes;
    if (bytes_.fetch_add(size) + size <= max_bytes) {
      for (std::atomic<std::byte*>& slot : slots_) {
        std::byte* empty = nullptr;
        if (slot.compare_exchange_strong(empty, memory)) return;
      }
    }
    bytes_ -= size;
    free_aligned(memory);
  }

  void clear() {
    for (std::atomic<std::byte*>& slot : slots_) {
      if (std::byte* const memory = remove(slot)) free_aligned(memory);
    }
  }

 private:
  static constexpr std::size_t max_bytes = std::size_t{1} << 30U;

  std::byte* remove(std::atomic<std::byte*>& slot) {
    std::byte* const memory = slot.exchange(nullptr);
    if (memory != nullptr) bytes_ -= header_of(memory).reusable_bytes;
    return memory;
  }

  std::array<std::atomic<std::byte*>, 4> slots_{};
  std::atomic<std::size_t> bytes_{0};
};

constinit Spares spares;

}  // namespace

std::byte* allocate(std::size_t bytes) {
  if (bytes > impossible_bytes) return nullptr;
  if (bytes < large_bytes) return allocate_aligned(bytes, line_bytes, false);
  if (std::byte* const memory = spares.take(bytes)) return memory;
  const std::size_t whole_bytes = (bytes + huge_page_bytes - 1) & ~(huge_page_bytes - 1);
  std::byte* const memory = allocate_aligned(whole_bytes, huge_page_bytes, false);
  if (memory == nullptr) return nullptr;
  header_of(memory).reusable_bytes = whole_bytes;
  advise_huge_pages(memory, whole_bytes);
  return memory;
}

std::byte* allocate_zeroed(std::size_t bytes) {
  if (bytes > impossible_bytes) return nullptr;
  if (bytes >= large_bytes) spares.clear();
  return allocate_aligned(bytes, line_bytes, true);
}

void deallocate(void* memory) noexcept {
  if (memory == nullptr) return;
  auto* const start = static_cast<std::byte*>(memory);
  const std::size_t size = header_of(start).reusable_bytes;
  if (size > 0 && (size <= offered_bytes || madvise(start, size, MADV_FREE) == 0)) {
    spares.keep(start);
  } else {
    free_aligned(start);
  }
}

void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef MADV_HUGEPAGE
  if (bytes < large_bytes) return;
  std::align(huge_page_bytes, huge_page_bytes, memory, bytes);
  // Only advice: a kernel without huge pages refuses it, and the memory works all the same.
  madvise(memory, bytes - (bytes % huge_page_bytes), MADV_HUGEPAGE);
#endif
}

}  // namespace restride::cpu
