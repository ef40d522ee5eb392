#include "restride/device.hpp"

#include <charconv>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace restride {
namespace {

std::string_view name_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::cpu:
      return "cpu";
    case DeviceKind::cuda:
      return "cuda";
    case DeviceKind::vulkan:
      return "vulkan";
    case DeviceKind::simulated:
      return "simulated";
  }
  internal_error("unknown kind of device");
}

/// The number after the colon, zero without a colon, and -1 for anything else.
int index_in(std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return 0;
  const char* const end = name.data() + name.size();
  int index = -1;
  return std::from_chars(name.data() + colon + 1, end, index).ptr == end ? index : -1;
}

}  // namespace

Device Device::named(std::string_view name) {
  const int index = index_in(name);
  for (const DeviceKind kind :
       {DeviceKind::cpu, DeviceKind::cuda, DeviceKind::vulkan, DeviceKind::simulated}) {
    const bool numbered = kind == DeviceKind::cpu ? index == 0 : index >= 0;
    if (numbered && name.substr(0, name.find(':')) == name_of(kind)) return {kind, index};
  }
  refuse(ErrorKind::value, "device", R"(expected "cpu", "cuda:N" or "vulkan:N", got "{}")", name);
}

std::string to_string(Device device) {
  if (device == Device::cpu()) return "cpu";
  return formatted("{}:{}", name_of(device.kind), device.index);
}

}  // namespace restride
