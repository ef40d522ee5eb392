// The two ways to fail: the caller's mistake, and ours.
#pragma once

#include <format>
#include <string_view>

#include "restride/device.hpp"
#include "restride/error.hpp"

namespace restride {

[[noreturn]] void throw_error(ErrorKind kind, std::string_view op, std::string_view format,
                              std::format_args args);

/// Refuses a call with the message "op: ...".
template <class... Args>
[[noreturn]] void refuse(ErrorKind kind, std::string_view op, std::format_string<Args...> format,
                         Args&&... args) {
  throw_error(kind, op, format.get(), std::make_format_args(args...));
}

[[noreturn]] void refuse_devices(std::string_view op, Device a, Device b);

inline void require_same_device(std::string_view op, Device a, Device b) {
  if (a != b) refuse_devices(op, a, b);
}

/// Throws std::logic_error, for a broken invariant of the library's own.
[[noreturn]] void internal_error(std::string_view what);

inline void ensure(bool holds, std::string_view what) {
  if (!holds) internal_error(what);
}

}  // namespace restride
