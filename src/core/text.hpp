// Formatted text. These compile std::format's machinery once, where each file that calls it
// directly takes several times as long to build.
#pragma once

#include <format>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace restride {

void append_arguments(std::string& text, std::string_view format, std::format_args args);

template <class... Args>
void append(std::string& text, std::format_string<Args...> format, Args&&... args) {
  append_arguments(text, format.get(), std::make_format_args(args...));
}

template <class... Args>
std::string formatted(std::format_string<Args...> format, Args&&... args) {
  std::string text;
  append(text, format, std::forward<Args>(args)...);
  return text;
}

std::string join(const std::ranges::input_range auto& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) append(text, "{}{}", std::exchange(before, separator), item);
  return text;
}

}  // namespace restride
