// Choices made by a fuzzer's bytes. Once those run out, each choice is the usual one.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <span>

namespace restride::fuzz {

class Draws {
 public:
  explicit Draws(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  [[nodiscard]] bool are_left() const { return !bytes_.empty(); }

  /// In [0, count), for a count of up to 256.
  int below(std::int64_t count) {
    if (bytes_.empty()) return 0;
    const int byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return static_cast<int>(byte % count);
  }
  bool one_in(int count) { return below(count) == count - 1; }

  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[below(std::ssize(items))];
  }

  /// Near a power of two, or minus one: where arithmetic overflows.
  std::int64_t edge() {
    const std::uint64_t power = std::uint64_t{1} << one_of({63, 62, 61, 60, 50, 32, 31, 16, 8, 0});
    const std::uint64_t near = power + one_of({0, -1, 1, -4, -16});
    return static_cast<std::int64_t>(one_in(4) ? -near : near);
  }
  /// Mostly in [low, high].
  std::int64_t number(int low, int high) {
    return one_in(16) ? edge() : low + below(high - low + 1);
  }

 private:
  std::span<const std::uint8_t> bytes_;
};

/// Makes libFuzzer keep the input.
inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

}  // namespace restride::fuzz
