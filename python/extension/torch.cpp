// PyTorch tensors, through DLPack's C exchange table. The table knows nothing of gradients, of the
// conjugate and negative bits, of storages or of version counters, so those are asked for apart.
#include <array>

#include "arguments.hpp"
#include "backends/cpu/host_memory.hpp"
#include "core/layout.hpp"
#include "dlpack.hpp"
#include "torch_calls.hpp"

namespace restride::python {
namespace {

const DLPackExchangeAPI* exchange_table(nb::handle tensor_type) {
  const nb::object capsule = nb::getattr(tensor_type, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) != 0) {
    // The tables of older versions hang from the newest.
    const auto* header =
        static_cast<DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), name));
    while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) {
      header = header->prev_api;
    }
    if (header != nullptr) return reinterpret_cast<const DLPackExchangeAPI*>(header);
  }
  refuse(ErrorKind::value, "restride", "tensors need PyTorch 2.10 or later, for its DLPack table");
}

/// Remembers the last tuple, since a loop asks for the same one again and again.
class LastTuple {
 public:
  nb::object tuple_of(const Dims& dims) {
    if (!tuple_ || dims != dims_) {
      tuple_ = to_tuple(dims);
      dims_ = dims;
    }
    return tuple_;
  }

 private:
  Dims dims_;
  nb::object tuple_;
};

class Torch final : public Library {
 public:
  /// torch.jit.trace and make_fx watch ordinary tensors, and would take our result for a constant.
  void enter() override {
    if ((!is_tracing_.is_none() && ask(is_tracing_).is(Py_True)) ||
        PyLong_AsLong(ask(dispatch_modes_).ptr()) > 0) {
      throw Traced{};
    }
  }

  void open(std::string_view op, Use use, Imported& imported) override {
    const nb::handle tensor = imported.array;
    if (intercepts_operators(tensor.type())) throw Traced{};
    take_view(op, imported);
    if (use == Use::locate) return;
    if (needs_gradient(op, tensor)) throw Traced{};
    imported.conjugated = is_complex(imported.view->dtype()) && ask(is_conj_, tensor).is(Py_True);
    imported.negated = ask(is_neg_, tensor).is(Py_True);
    if (use == Use::defer || !(imported.conjugated || imported.negated)) return;
    if (use == Use::write && may_overlap_itself(*imported.view)) {
      refuse(ErrorKind::value, op, "the output overlaps itself");
    }
    // Work on a copy that holds the values themselves; wrote() brings an output's back.
    imported.array = tensor.attr("resolve_conj")().attr("resolve_neg")();
    take_view(op, imported);
  }

  void reopen(std::string_view op, const Imported& leaf) override {
    Imported now{.array = leaf.array};
    take_view(op, now);
    const View& before = *leaf.view;
    if (now.view->data() != before.data() || now.view->dtype() != before.dtype() ||
        now.view->shape() != before.shape() || now.view->strides() != before.strides()) {
      refuse(ErrorKind::value, op, "a tensor was resized or moved after it entered the expression");
    }
    if (needs_gradient(op, leaf.array)) {
      refuse(
          ErrorKind::value, op,
          "a tensor requires grad, but did not when it entered the expression; build that again");
    }
  }

  [[nodiscard]] bool wants_determinism() const override {
    return ask(is_deterministic_).is(Py_True);
  }

  void wrote(const Imported& imported) override {
    const nb::handle tensor = imported.destination;
    if (imported.array.is(tensor)) {
      increment_version_(nb::make_tuple(tensor));
    } else {
      tensor.attr("copy_")(imported.array);
    }
  }

  void* current_stream(const Imported& on_gpu) override {
    const Device gpu = on_gpu.view->device();
    void* stream = nullptr;
    if (table_->current_work_stream(kDLCUDA, gpu.index, &stream) != 0) throw nb::python_error();
    return stream;
  }

  void allocate(std::string_view op, const Dims& shape, DType dtype, Device device,
                Imported& result) override {
    const Dims strides = strides_of(shape);
    try {
      result.array =
          empty(shapes_.tuple_of(shape), strides_.tuple_of(strides), dtype_object(dtype), device);
    } catch (const nb::python_error& error) {
      // PyTorch's error for the CPU is a plain RuntimeError.
      const bool exhausted = device == Device::cpu() || error.matches(out_of_memory_);
      if (!exhausted || !error.matches(PyExc_RuntimeError)) throw;
      refuse(ErrorKind::memory, op, "cannot allocate the result: {}", text_of(error.value()));
    }
    const MutableView& view =
        result.view.emplace(storages_.data_of(op, result.array), dtype, shape, strides, device);
    if (device == Device::cpu()) cpu::advise_huge_pages(view.data(), view.size() * size_of(dtype));
  }

 private:
  /// As PyTorch lays out a new tensor: an empty axis counts as one element.
  static Dims strides_of(Dims shape) {
    for (std::int64_t& extent : shape) extent = std::max<std::int64_t>(extent, 1);
    return row_major_strides(shape);
  }

  DLTensor describe(std::string_view op, nb::handle tensor) const {
    return refusing(ErrorKind::value, op, "the tensor is not a strided array in memory", [&] {
      DLTensor described{};
      if (table_->dltensor_from_py_object_no_sync(tensor.ptr(), &described) != 0) {
        throw nb::python_error();
      }
      return described;
    });
  }

  void take_view(std::string_view op, Imported& imported) const {
    view_dlpack(op, describe(op, imported.array), imported);
    // A storage can be shrunk or freed under its views, as FSDP does.
    const View& view = *imported.view;
    if (view.size() == 0) return;
    const auto [start, bytes] = storages_.place_of(op, imported.array);
    if (const std::int64_t end = (start * size_of(view.dtype())) + reach(view).end; end > bytes) {
      refuse(ErrorKind::value, op, "a tensor reaches byte {} of a storage of {}", end, bytes);
    }
  }

  /// As the tensors do with which PyTorch traces.
  [[nodiscard]] bool intercepts_operators(nb::handle type) const {
    return !type.is(tensor_type_) && !nb::getattr(type, dispatch_).is(plain_dispatch_);
  }

  [[nodiscard]] bool needs_gradient(std::string_view op, nb::handle tensor) const {
    if (PyLong_AsLong(nb::getattr(forward_ad_, dual_level_).ptr()) >= 0 &&
        !forward_ad_.attr("unpack_dual")(tensor).attr("tangent").is_none()) {
      refuse(ErrorKind::value, op, "a tensor has a tangent, and only backward mode is supported");
    }
    return requires_grad_(tensor).is(Py_True) && is_grad_enabled_().is(Py_True);
  }

  nb::handle dtype_object(DType dtype) {
    nb::object& object = dtypes_[static_cast<std::size_t>(dtype)];
    if (!object) object = nb::getattr(torch_, to_str(name_of(dtype)));
    return object;
  }

  // The table's own allocator gives tensors that cannot be resized and that ignore record_stream().
  // The functions that torch.compile's code calls give ordinary ones in a third of torch.empty's
  // time, but only on the current GPU.
  nb::object empty(nb::handle shape, nb::handle strides, nb::handle dtype, Device device) {
    if (device == Device::cpu()) return ask(empty_cpu_, shape, strides, dtype);
    if (gpu_count_ == 0) gpu_count_ = nb::cast<int>(internals_.attr("_cuda_getDeviceCount")());
    if (gpu_count_ == 1 || nb::cast<int>(current_gpu_()) == device.index)
      return ask(empty_cuda_, shape, strides, dtype);
    return torch_.attr("empty")(shape, nb::arg("dtype") = dtype,
                                nb::arg("device") = to_str(to_string(device)));
  }

  nb::object torch_ = nb::module_::import_("torch");
  nb::object internals_ = torch_.attr("_C");
  nb::object tensor_type_ = torch_.attr("Tensor");
  const DLPackExchangeAPI* table_ = exchange_table(tensor_type_);
  Storages storages_{internals_, tensor_type_};
  nb::object dispatch_ = interned("__torch_dispatch__");
  nb::object plain_dispatch_ = nb::getattr(tensor_type_, dispatch_);
  nb::object is_conj_ = tensor_type_.attr("is_conj");
  nb::object is_neg_ = tensor_type_.attr("is_neg");
  Property requires_grad_{tensor_type_, "requires_grad"};
  nb::object is_grad_enabled_ = torch_.attr("is_grad_enabled");
  nb::object forward_ad_ = nb::module_::import_("torch.autograd.forward_ad");
  nb::object dual_level_ = interned("_current_level");
  nb::object increment_version_ = internals_.attr("_increment_version");
  nb::object is_deterministic_ = internals_.attr("_get_deterministic_algorithms");
  /// It goes with torch.jit.trace.
  nb::object is_tracing_ = nb::getattr(internals_, "_is_tracing", nb::none());
  nb::object dispatch_modes_ = internals_.attr("_len_torch_dispatch_stack");
  nb::object out_of_memory_ = torch_.attr("OutOfMemoryError");
  nb::object empty_cpu_ = internals_.attr("_dynamo").attr("guards").attr("_empty_strided_cpu");
  nb::object empty_cuda_ = internals_.attr("_dynamo").attr("guards").attr("_empty_strided_cuda");
  /// Only builds with CUDA have it.
  nb::object current_gpu_ = nb::getattr(internals_, "_cuda_getDevice", nb::none());
  int gpu_count_ = 0;
  std::array<nb::object, dtypes.size()> dtypes_;
  LastTuple shapes_;
  LastTuple strides_;
};

}  // namespace

Library& torch_library() { return immortal<Torch>(); }

}  // namespace restride::python
