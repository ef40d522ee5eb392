#include "core/fail.hpp"

#include <format>
#include <stdexcept>

#include "core/text.hpp"
#include "restride/small_vector.hpp"

namespace restride {

void throw_error(ErrorKind kind, std::string_view op, std::string_view format,
                 std::format_args args) {
  std::string message = formatted("{}: ", op);
  append_arguments(message, format, args);
  throw Error(kind, message);
}

void refuse_devices(std::string_view op, Device a, Device b) {
  refuse(ErrorKind::value, op, "all arrays must be on one device, got {} and {}", to_string(a),
         to_string(b));
}

void internal_error(std::string_view what) {
  throw std::logic_error(formatted("internal error in restride, please report it: {}", what));
}

void detail::refuse_length(std::size_t length, std::size_t capacity) {
  refuse(ErrorKind::value, "restride", "at most {} axes or items are supported, got {} or more",
         capacity, length);
}

}  // namespace restride
