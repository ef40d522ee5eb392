#include "kernel/signature.hpp"

#include <algorithm>
#include <bit>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/scalars.hpp"
#include "kernel/tuning.hpp"
#include "lang/tracing.hpp"

namespace restride {
namespace kernel {
namespace {

constexpr std::array<std::int64_t, 3> to_array(Extents extents) {
  return {extents.x, extents.y, extents.z};
}

ParameterClass classify_array(ParameterKind kind, const View& view, int lanes) {
  const int bytes = size_of(view.dtype());
  // Each set bit is a power of two that some element's address need not be a multiple of.
  std::int64_t misalignments = 16 | address_of(view.data());
  std::int64_t packed_stride = 1;
  ParameterClass result{.kind = kind,
                        .dtype = view.dtype(),
                        .rank = static_cast<std::uint8_t>(view.rank()),
                        .lanes = static_cast<std::uint8_t>(lanes),
                        .has_dense_rows = true,
                        .is_row_major = true};
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    const bool is_last = axis == view.rank() - 1;
    const bool steps = view.size() != 0 && view.shape()[axis] > 1;
    const std::int64_t stride = steps ? view.strides()[axis] : packed_stride;
    result.is_row_major = result.is_row_major && stride == packed_stride;
    if (is_last) result.has_dense_rows = stride == 1;
    if (!is_last) misalignments |= stride * bytes;
    packed_stride *= view.shape()[axis];
  }
  misalignments |= result.has_dense_rows ? lanes * bytes : bytes;
  result.alignment = static_cast<std::uint16_t>(misalignments & -misalignments);
  return result;
}

ParameterClass classify(const Argument& argument) {
  if (const auto* in = std::get_if<ArrayArgument<View>>(&argument)) {
    return classify_array(ParameterKind::in, *in->view, in->lanes);
  }
  if (const auto* out = std::get_if<ArrayArgument<MutableView>>(&argument)) {
    return classify_array(ParameterKind::out, *out->view, out->lanes);
  }
  if (const auto* scalar = std::get_if<ScalarArgument>(&argument)) {
    return {.kind = ParameterKind::scalar, .dtype = scalar->dtype()};
  }
  return {.constant = std::get<std::int64_t>(argument)};
}

/// The arrays' device; with no array, the stream's.
Device device_of(std::string_view name, std::span<const Argument> arguments, Stream stream) {
  std::optional<Device> device;
  for (const Argument& argument : arguments) {
    const View* const view = view_of(argument);
    if (view == nullptr) continue;
    if (device && view->device() != *device) {
      refuse(ErrorKind::value, name, "the arrays must be on one device, got {} and {}",
             to_string(*device), to_string(view->device()));
    }
    device = view->device();
  }
  const Device found = device.value_or(stream.device().value_or(Device::cpu()));
  require_stream_on(name, found, stream);
  return found;
}

Extents default_group_size(Extents threads, const Capabilities& capabilities) {
  const tuning::GroupSize size = capabilities.is_gpu ? tuning::gpu_group : tuning::cpu_group;
  const int total = std::min(size.threads, capabilities.max_group_threads);
  if (threads.y == 1 && threads.z == 1) return {total};
  return {size.row_threads, total / size.row_threads};
}

std::array<std::int32_t, 3> checked_group_size(std::string_view name, Extents size,
                                               const Capabilities& capabilities) {
  const int most = capabilities.max_group_threads;
  const auto [x, y, z] = size;
  if (std::min({x, y, z}) < 1 || std::max({x, y, z}) > most || x * y * z > most) {
    refuse(ErrorKind::value, name, "a group must have 1 to {} threads on {}, got {} x {} x {}",
           most, capabilities.name, x, y, z);
  }
  return {static_cast<std::int32_t>(x), static_cast<std::int32_t>(y), static_cast<std::int32_t>(z)};
}

/// Sets the call's groups and its grid's class.
void shape_grid(Call& call, const Grid& grid, const Capabilities& capabilities) {
  GridClass& result = call.signature.grid;
  result.group_size = checked_group_size(
      call.name, grid.group_size.value_or(default_group_size(grid.count, capabilities)),
      capabilities);
  const std::array limits{capabilities.max_groups, max_outer_groups, max_outer_groups};
  const std::array counts = to_array(grid.count);
  __int128_t total = 1;
  const std::int64_t most = capabilities.max_groups * max_outer_groups;
  for (std::size_t axis = 0; axis < counts.size(); ++axis) {
    const std::int64_t count = counts[axis];
    if (count < 0)
      refuse(ErrorKind::value, call.name, "a grid's extent cannot be negative, got {}", count);
    const std::int64_t unit = grid.group_size ? 1 : result.group_size[axis];
    call.groups[axis] = (count / unit) + (count % unit != 0 ? 1 : 0);
    call.launched_groups[axis] = static_cast<std::uint32_t>(call.groups[axis]);
    total = std::min<__int128_t>(total * call.groups[axis], most + 1);
    if (call.groups[axis] > 1) result.rank = static_cast<std::uint8_t>(axis + 1);
    result.is_reshaped = result.is_reshaped || call.groups[axis] > limits[axis];
  }
  if (total > most) {
    refuse(ErrorKind::value, call.name, "{} takes at most {} groups, got {} x {} x {}",
           capabilities.name, most, call.groups[0], call.groups[1], call.groups[2]);
  }
  const auto count = static_cast<std::int64_t>(total);
  if (result.is_reshaped || count == 0) {
    call.launched_groups = {static_cast<std::uint32_t>(std::min(count, limits[0])),
                            static_cast<std::uint32_t>(ceil_div(count, limits[0])), 1};
  }
}

void pack_array(const View& view, std::int64_t lanes, lang::Arguments& words) {
  words.push(view.data());
  words.push(DType::int64, view.size() / lanes);
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t extent = view.shape()[axis];
    words.push(DType::int64, axis == view.rank() - 1 ? extent / lanes : extent);
    words.push(DType::int64, step_of(view, axis) * size_of(view.dtype()));
  }
}

void require_lanes(std::string_view name, const View& view, int count, SourceLine line) {
  if (count < 1 || count > max_lanes) {
    refuse(ErrorKind::value, name, "an element has 1 to {} lanes, got {}{}", max_lanes, count,
           lang::describe(line));
  }
  if ((view.rank() == 0 ? 1 : view.shape().back()) % count != 0) {
    refuse(ErrorKind::value, name, "{} lanes do not divide the last extent of shape {}{}", count,
           to_string(view.shape()), lang::describe(line));
  }
}

int lanes_of(const Argument& argument) {
  const auto* in = std::get_if<ArrayArgument<View>>(&argument);
  return in != nullptr ? in->lanes : std::get<ArrayArgument<MutableView>>(argument).lanes;
}

}  // namespace

const View* view_of(const Argument& argument) {
  if (const auto* in = std::get_if<ArrayArgument<View>>(&argument)) return in->view;
  const auto* out = std::get_if<ArrayArgument<MutableView>>(&argument);
  return out == nullptr ? nullptr : out->view;
}

Call::Call(std::string_view kernel_name, KernelOptions kernel_options, const LaunchOptions& options,
           std::span<const Argument> given)
    : name(kernel_name), arguments(given), device(device_of(name, given, options.stream)) {
  const Capabilities& capabilities = backend_of(device).capabilities();
  if (options.checks == Checks::all && device.kind == DeviceKind::cuda) {
    refuse(ErrorKind::value, name, "Checks::all runs on the CPU only, and the arrays are on {}",
           to_string(device));
  }
  if (given.size() > max_parameters) {
    refuse(ErrorKind::value, name, "a kernel has at most {} parameters, got {}", max_parameters,
           given.size());
  }
  signature.grid.checks = options.checks;
  signature.grid.fast_math = kernel_options.fast_math;
  shape_grid(*this, options.grid, capabilities);
  int bytes = 32;
  for (const Argument& argument : given) {
    if (const View* const view = view_of(argument))
      require_lanes(name, *view, lanes_of(argument), {});
    signature.parameters.push_back(classify(argument));
    bytes += 16 * (1 + signature.parameters.back().rank);
  }
  if (bytes > capabilities.max_argument_bytes) {
    refuse(ErrorKind::value, name,
           "the arguments take 16 bytes each and 16 an axis, {} in all, and {} has {}", bytes,
           capabilities.name, capabilities.max_argument_bytes);
  }
}

void Call::pack(const void* fault_record, lang::Arguments& words) const {
  words.push(fault_record);
  for (const std::int64_t count : groups) words.push(DType::int64, count);
  for (const Argument& argument : arguments) {
    if (const View* const view = view_of(argument)) pack_array(*view, lanes_of(argument), words);
    if (const auto* scalar = std::get_if<ScalarArgument>(&argument)) {
      words.push(scalar->dtype(), stored_bits(name, scalar->number(), scalar->dtype()));
    }
  }
}

}  // namespace kernel

Lanes<View> lanes(const View& view, int count, SourceLine line) {
  kernel::require_lanes("lanes", view, count, line);
  return {view, count};
}

Lanes<MutableView> lanes(const MutableView& view, int count, SourceLine line) {
  kernel::require_lanes("lanes", view, count, line);
  return {view, count};
}

}  // namespace restride
