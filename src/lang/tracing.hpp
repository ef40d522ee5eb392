// What this thread is tracing, and where: for errors that name the kernel and the line.
#pragma once

#include <format>
#include <string>

#include "core/text.hpp"
#include "restride/error.hpp"
#include "restride/kernel/value.hpp"

namespace restride::lang {

/// Makes a builder the thread's current one while it lives.
class Tracing {
 public:
  explicit Tracing(Builder& builder);
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing();

  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  /// Refuses a builder that is gone, or is another thread's.
  static Builder& builder_of(std::uint64_t serial);
  static const Builder* current();

 private:
  Builder& builder_;
  std::uint64_t serial_;
};

/// The last line that was noted, apart from the language's own.
SourceLine current_line();

/// ", at file:line", or nothing if the line is unknown.
std::string describe(SourceLine line);

[[noreturn]] void throw_mistake(ErrorKind kind, std::string_view what);

/// Refuses a mistake in the kernel that is being traced.
template <class... Args>
void require(bool holds, ErrorKind kind, std::format_string<Args...> format, Args&&... args) {
  if (!holds) throw_mistake(kind, formatted(format, std::forward<Args>(args)...));
}

inline void require(bool holds, std::string_view rule) {
  if (!holds) throw_mistake(ErrorKind::value, rule);
}

}  // namespace restride::lang
