#include "core/text.hpp"

#include <iterator>

namespace restride {

void append_arguments(std::string& text, std::string_view format, std::format_args args) {
  std::vformat_to(std::back_inserter(text), format, args);
}

}  // namespace restride
