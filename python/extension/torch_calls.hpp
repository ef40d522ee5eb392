// Short ways into PyTorch. A small call on a tensor is mostly questions to it, of 30 to 100 ns
// each.
#pragma once

#include <dlfcn.h>

#include <array>
#include <concepts>

#include "arguments.hpp"

namespace restride::python {

/// A call with less ado than nanobind's.
template <std::same_as<nb::handle>... Arguments>
nb::object ask(nb::handle function, Arguments... arguments) {
  const std::array<PyObject*, sizeof...(Arguments)> list{arguments.ptr()...};
  return checked(PyObject_Vectorcall(function.ptr(), list.data(), list.size(), nullptr));
}

/// An attribute that a type computes, looked up once.
class Property {
 public:
  Property(nb::handle type, const char* name) : descriptor_(nb::getattr(type, name)) {}

  [[nodiscard]] nb::object operator()(nb::handle object) const {
    const descrgetfunc get = Py_TYPE(descriptor_.ptr())->tp_descr_get;
    return checked(get(descriptor_.ptr(), object.ptr(), object.type().ptr()));
  }

 private:
  nb::object descriptor_;
};

/// Where a strided tensor lies, from PyTorch's stable C interface.
class Storages {
 public:
  struct Place {
    std::int64_t offset_elements = 0;
    std::int64_t storage_bytes = 0;
  };

  Storages(nb::handle extension, nb::handle tensor_type)
      : library_(dlopen(text_of(extension.attr("__file__")).c_str(), RTLD_LAZY | RTLD_NOLOAD)),
        implementation_(tensor_type, "_cdata") {}

  [[nodiscard]] Place place_of(std::string_view op, nb::handle tensor) const {
    const Handle handle = handle_of(tensor);
    return {get(op, offset_, handle), get(op, bytes_, handle)};
  }
  [[nodiscard]] void* data_of(std::string_view op, nb::handle tensor) const {
    return get(op, data_, handle_of(tensor));
  }

 private:
  /// An at::Tensor, which is this one pointer.
  struct Handle {
    void* implementation;
  };
  template <class T>
  using Getter = std::int32_t (*)(const Handle* tensor, T* result);

  [[nodiscard]] Handle handle_of(nb::handle tensor) const {
    return {PyLong_AsVoidPtr(implementation_(tensor).ptr())};
  }

  template <class T>
  static T get(std::string_view op, Getter<T> getter, Handle handle) {
    T result{};
    if (handle.implementation == nullptr || getter(&handle, &result) != 0) {
      PyErr_Clear();
      refuse(ErrorKind::value, op, "a tensor has no storage");
    }
    return result;
  }

  template <class T>
  [[nodiscard]] Getter<T> find(const char* name) const {
    void* const function = dlsym(library_, name);
    if (function == nullptr) refuse(ErrorKind::value, "restride", "PyTorch lacks {}", name);
    return reinterpret_cast<Getter<T>>(function);
  }

  void* library_;
  Property implementation_;
  Getter<std::int64_t> offset_ = find<std::int64_t>("aoti_torch_get_storage_offset");
  Getter<std::int64_t> bytes_ = find<std::int64_t>("aoti_torch_get_storage_size");
  Getter<void*> data_ = find<void*>("aoti_torch_get_data_ptr");
};

}  // namespace restride::python
