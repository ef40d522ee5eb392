// This program's operator new, which counts, and fails on request.
#pragma once

#include <cstdint>

namespace restride::testing {

std::int64_t allocations_by_this_thread();
/// Over all threads.
std::int64_t live_heap_bytes();

/// While it lives, counts the allocations of one kind, and makes some fail. One at a time.
class Shortage {
 public:
  enum class Kind : std::uint8_t {
    this_thread,  ///< Host memory; it leaves a GPU driver's threads alone.
    any_thread,
    device,
  };

  /// Allocations number `first` to `last` fail, counting from 0.
  Shortage(Kind kind, std::int64_t first, std::int64_t last);
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();

  /// How many the latest shortage has seen.
  static std::int64_t allocations();
  /// Counts an allocation on a device.
  static bool strikes_device();
};

/// Keeps a shortage from this thread, while it is in code that is not under test.
class Sheltered {
 public:
  Sheltered();
  Sheltered(const Sheltered&) = delete;
  Sheltered& operator=(const Sheltered&) = delete;
  ~Sheltered();
};

}  // namespace restride::testing
