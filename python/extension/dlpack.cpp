#include "dlpack.hpp"

#include <memory>
#include <type_traits>
#include <utility>

#include "arguments.hpp"
#include "gil.hpp"
#include "restride/runtime.hpp"

namespace restride::python {
namespace {

template <class Managed>
constexpr const char* capsule_name =
    std::is_same_v<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

template <class Managed>
Managed* content_of(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
}

constexpr std::uint8_t code_of(DType dtype) {
  if (dtype == DType::bfloat16) return kDLBfloat;
  if (dtype == DType::float8_e4m3fn) return kDLFloat8_e4m3fn;
  if (dtype == DType::float8_e5m2) return kDLFloat8_e5m2;
  if (dtype == DType::boolean) return kDLBool;
  if (is_integer(dtype)) return is_signed(dtype) ? kDLInt : kDLUInt;
  return is_complex(dtype) ? kDLComplex : kDLFloat;
}

constexpr auto dlpack_dtypes = [] {
  std::array<DLDataType, dtypes.size()> table{};
  for (std::size_t i = 0; i < table.size(); ++i) {
    table[i] = {code_of(dtypes[i].dtype), static_cast<std::uint8_t>(8 * dtypes[i].bytes), 1};
  }
  return table;
}();

DType dtype_of(std::string_view op, DLDataType type) {
  for (std::size_t i = 0; i < dlpack_dtypes.size() && type.lanes == 1; ++i) {
    if (dlpack_dtypes[i].bits == type.bits && dlpack_dtypes[i].code == type.code) {
      return dtypes[i].dtype;
    }
  }
  refuse(ErrorKind::dtype, op, "the dtype with DLPack code {}, {} bits and {} lanes is unsupported",
         type.code, type.bits, type.lanes);
}

/// An exported tensor. Its deleter may run on any thread, so it holds nothing of Python's.
template <class Managed>
struct Exported {
  Managed managed{};
  Array array;
  Dims shape;
  Dims strides;
  bool wait_before_release = false;

  static void release(Managed* tensor) noexcept {
    const std::unique_ptr<Exported> self(static_cast<Exported*>(tensor->manager_ctx));
    if (!self->wait_before_release) return;
    // A host callback that the device waits for may need the GIL.
    std::optional<ReleasedGil> released;
    if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) released.emplace();
    try {
      synchronize(self->array.device());
    } catch (const Error&) {  // NOLINT(*-empty-catch): the device has failed or shut down.
    }
  }
};

template <class Managed>
nb::object make_capsule(const Array& array, Export options) {
  auto self = std::make_unique<Exported<Managed>>(
      Exported<Managed>{.array = array,
                        .shape = array.shape(),
                        .strides = array.view().strides(),
                        .wait_before_release = options.wait_before_release});
  Managed& managed = self->managed;
  managed.manager_ctx = self.get();
  managed.deleter = Exported<Managed>::release;
  managed.dl_tensor = {.data = array.view().size() == 0 ? nullptr : array.data(),
                       .device = to_dlpack(array.device()),
                       .ndim = self->shape.size(),
                       .dtype = dlpack_dtypes[static_cast<std::size_t>(array.dtype())],
                       .shape = self->shape.data(),
                       .strides = self->strides.data(),
                       .byte_offset = 0};
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = options.copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0;
  }
  // A consumer takes the tensor over by renaming the capsule.
  nb::object capsule = checked(PyCapsule_New(&managed, capsule_name<Managed>, [](PyObject* unused) {
    if (auto* tensor = content_of<Managed>(unused)) tensor->deleter(tensor);
  }));
  std::ignore = self.release();
  return capsule;
}

}  // namespace

Device from_dlpack(std::string_view op, DLDevice device) {
  const DLDeviceType type = device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost) return Device::cpu();
  if (type == kDLCUDA || type == kDLCUDAManaged) return Device::cuda(device.device_id);
  refuse(ErrorKind::value, op, "arrays must be on the CPU or CUDA, not on DLPack device type {}",
         static_cast<int>(type));
}

DLDevice to_dlpack(Device device) {
  if (device.kind == DeviceKind::cpu) return {kDLCPU, 0};
  if (device.kind == DeviceKind::cuda) return {kDLCUDA, device.index};
  throw nb::buffer_error(("DLPack cannot share an array on " + to_string(device)).c_str());
}

void view_dlpack(std::string_view op, const DLTensor& tensor, Imported& imported) {
  if (tensor.ndim < 0 || tensor.ndim > max_rank) {
    refuse(ErrorKind::value, op, "an array has at most {} axes, not {}", max_rank, tensor.ndim);
  }
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const Dims shape(std::span<const std::int64_t>(tensor.shape, rank));
  const Dims strides = tensor.strides == nullptr
                           ? row_major_strides(shape)
                           : Dims(std::span<const std::int64_t>(tensor.strides, rank));
  if (tensor.data == nullptr && std::ranges::count(shape, 0) == 0) {
    refuse(ErrorKind::value, op, "this {} has no memory of its own", class_of(imported.array));
  }
  imported.view.emplace(static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
                        dtype_of(op, tensor.dtype), shape, strides, from_dlpack(op, tensor.device));
}

bool view_capsule(std::string_view op, nb::object capsule, Imported& imported) {
  // The capsule is left unconsumed, so it releases the tensor when the guard is dropped.
  imported.guard = std::move(capsule);
  if (const auto* legacy = content_of<DLManagedTensor>(imported.guard.ptr())) {
    view_dlpack(op, legacy->dl_tensor, imported);
    return false;  // This form cannot say that an array is read-only.
  }
  const auto* tensor = content_of<DLManagedTensorVersioned>(imported.guard.ptr());
  if (tensor == nullptr || tensor->version.major != DLPACK_MAJOR_VERSION) {
    refuse(ErrorKind::value, op, "{}.__dlpack__ gave no capsule of DLPack 0 or 1",
           class_of(imported.array));
  }
  view_dlpack(op, tensor->dl_tensor, imported);
  return (tensor->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
}

nb::object to_capsule(const Array& array, Export options) {
  return options.versioned ? make_capsule<DLManagedTensorVersioned>(array, options)
                           : make_capsule<DLManagedTensor>(array, options);
}

}  // namespace restride::python
