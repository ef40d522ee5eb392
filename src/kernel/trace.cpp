#include "kernel/trace.hpp"

#include <cstddef>

#include "core/text.hpp"
#include "kernel/traced_array.hpp"
#include "lang/lanes.hpp"

namespace restride::kernel {

using enum DType;

Trace::Trace(std::string_view name, const Capabilities& capabilities, const GridClass& grid)
    : grid_(grid),
      ir_(std::string(name), capabilities,
          grid.group_size[0] * grid.group_size[1] * grid.group_size[2]),
      fault_record_(ir_.argument(uint64)),
      fault_site_(ir_.constant(uint32, 0)),
      fault_numbers_(ir_.constant(int64, 0).spread(2)) {
  if (grid.fast_math) ir_.allow_fast_math();
  for (std::size_t axis = 0; axis < group_counts_.size(); ++axis) {
    const Value count = ir_.argument(int64);
    group_counts_[axis] = axis < grid.rank ? count : ir_.constant(int64, 1);
  }
}

Value Trace::locate_group() {
  using enum lang::Position;
  const auto launched = [&](lang::Position which) { return cast(ir_.position(which), int64); };
  if (!grid_.is_reshaped) {
    group_ids_ = {launched(group_x), launched(group_y), launched(group_z)};
    std::fill(group_ids_.begin() + grid_.rank, group_ids_.end(), ir_.constant(int64, 0));
    return ir_.constant(boolean, 1);
  }
  Value rest = launched(group_x) + (launched(group_y) * ir_.capabilities().max_groups);
  for (std::size_t axis = 0; axis < group_ids_.size(); ++axis) {
    group_ids_[axis] = rest % group_counts_[axis];
    rest = rest / group_counts_[axis];
  }
  return rest == 0;
}

Parameter Trace::parameter(const ParameterClass& parameter_class, std::size_t position) {
  const DType dtype = parameter_class.dtype;
  if (parameter_class.kind == ParameterKind::constant) return parameter_class.constant;
  if (parameter_class.kind == ParameterKind::scalar)
    return cast(ir_.argument(lang::stored_as(dtype)), dtype);

  ArrayLayout layout;
  layout.address = ir_.argument(uint64);
  layout.size = ir_.argument(int64);
  for (int axis = 0; axis < parameter_class.rank; ++axis) {
    layout.extents.push_back(ir_.argument(int64));
    layout.byte_strides.push_back(ir_.argument(int64));
  }
  auto array = std::make_shared<TracedArray>(*this, formatted("argument {}", position),
                                             parameter_class, std::move(layout));
  if (parameter_class.kind == ParameterKind::in) return In(std::move(array));
  return Out(std::move(array));
}

void Trace::run(const Untyped::Body& body, std::span<const ParameterClass> classes) {
  std::vector<Parameter> parameters;
  parameters.reserve(classes.size());
  for (const ParameterClass& each : classes)
    parameters.push_back(parameter(each, parameters.size()));
  ir_.when(locate_group(), [&] {
    Builder builder(*this);
    body(builder, parameters);
  });
  if (may_fault_) report_fault();
}

Value Trace::allocate_shared(std::int64_t bytes) {
  const Capabilities& capabilities = ir_.capabilities();
  lang::require(bytes <= capabilities.max_shared_bytes - shared_bytes_, ErrorKind::memory,
                "{} more bytes of shared memory, after {}, pass the {} that {} has", bytes,
                shared_bytes_, capabilities.max_shared_bytes, capabilities.name);
  return ir_.constant(
      uint32, std::exchange(shared_bytes_, shared_bytes_ + static_cast<int>(round_up(bytes, 16))));
}

void Trace::note_fault(const FaultSite& site, const Value& index, const Value& extent) {
  may_fault_ = true;
  fault_site_.set(number_of(site));
  fault_numbers_.set(concat(std::array{index, extent}));
}

void Trace::report_fault() {
  const Value site = fault_site_.get();
  ir_.when(site != 0, [&] {
    // Looking first spares most threads an atomic across the bus.
    ir_.when(ir_.atomic_load(fault_record_, uint32) == 0, [&] {
      ir_.when(ir_.compare_exchange(fault_record_, ir_.constant(uint32, 0), site) == 0, [&] {
        ir_.store(fault_record_ + offsetof(FaultRecord, index), fault_numbers_.get(), 8);
      });
    });
  });
}

}  // namespace restride::kernel
