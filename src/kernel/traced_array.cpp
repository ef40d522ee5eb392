#include "kernel/traced_array.hpp"

#include "core/text.hpp"
#include "lang/lanes.hpp"
#include "lang/semantics.hpp"

namespace restride::kernel {
namespace {

using enum DType;

/// One comparison serves, since a negative index wraps to a huge one.
Value is_below(const Value& index, const Value& extent) {
  lang::Builder& ir = index.builder();
  const lang::Instruction& limit = ir.program()[extent.registers()[0]];
  if (limit.op == lang::Op::constant && is_unsigned(index.dtype()) &&
      limit.immediate > lang::all_ones(index.dtype())) {
    return ir.constant(boolean, 1);
  }
  return cast(index, uint64) < cast(extent, uint64);
}

}  // namespace

Value TracedArray::check(const std::vector<Coordinate>& coordinates) const {
  Value inside = ir().constant(boolean, 1);
  if (trace_.grid().checks == Checks::none) return inside;
  for (const Coordinate& each : coordinates) inside = inside & is_below(each.given, each.extent);
  ir().when(~inside, [&] {
    for (const Coordinate& each : coordinates) {
      const FaultSite site{ir().program().name,
                           each.axis + name_ + lang::describe(lang::current_line()),
                           is_unsigned(each.given.dtype())};
      ir().when(~is_below(each.given, each.extent),
                [&] { trace_.note_fault(site, cast(each.given, int64), each.extent); });
    }
  });
  return inside;
}

Value TracedArray::offset_of(const std::vector<Value>& indices) const {
  const DType dtype = layout_.address.dtype();
  Value offset = ir().constant(dtype, 0);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    Value stride = cast(layout_.byte_strides[axis], dtype);
    if (axis + 1 == indices.size()) {
      stride = (traits_.has_dense_rows ? ir().constant(dtype, size_of(traits_.dtype)) : stride) *
               traits_.lanes;
    }
    offset = offset + (cast(indices[axis], dtype) * stride);
  }
  return offset;
}

Value TracedArray::flat_offset_of(const Value& index) const {
  if (traits_.is_row_major) {
    return cast(index, layout_.address.dtype()) * (size_of(traits_.dtype) * traits_.lanes);
  }
  std::vector<Value> indices(layout_.extents.size(), cast(index, uint64));
  for (std::size_t axis = indices.size() - 1; axis > 0; --axis) {
    const Value extent = cast(layout_.extents[axis], uint64);
    indices[axis - 1] = indices[axis] / extent;
    indices[axis] = indices[axis] - (indices[axis - 1] * extent);
  }
  return offset_of(indices);
}

Location TracedArray::locate(const Index& index) const {
  lang::note_line(index.line());
  const std::size_t count = index.coordinates().size();
  const bool is_flat = count == 1;
  lang::require(is_flat || count == traits_.rank, ErrorKind::index,
                "{} has {} axes, and takes one index or one for each, not {}", name_, traits_.rank,
                count);
  std::vector<Value> indices;
  std::vector<Coordinate> coordinates;
  for (std::size_t axis = 0; axis < count; ++axis) {
    const Value& given = indices.emplace_back(index.coordinates()[axis].resolve(ir(), int64));
    lang::require(is_integer(given.dtype()) && given.lanes() == 1, ErrorKind::dtype,
                  "an index is one integer, not {} x {}", given.lanes(), name_of(given.dtype()));
    coordinates.push_back(
        is_flat ? Coordinate{given, layout_.size, ""}
                : Coordinate{given, layout_.extents[axis], formatted("axis {} of ", axis)});
  }
  const Value offset = is_flat ? flat_offset_of(indices[0]) : offset_of(indices);
  return {layout_.address + offset, check(coordinates)};
}

Value TracedArray::lane_address(const Location& element, int lane) const {
  if (traits_.has_dense_rows) return element.address + (lane * size_of(traits_.dtype));
  return element.address + (cast(layout_.byte_strides.back(), uint64) * lane);
}

}  // namespace restride::kernel
