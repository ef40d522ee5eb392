#include "library.hpp"

#include <array>
#include <cstddef>

#include "arguments.hpp"
#include "core/fail.hpp"
#include "numpy.hpp"
#include "restride/array.hpp"

namespace restride::python {
namespace {

/// The library of the array types seen last. It owns them, so that no address is reused.
class KnownTypes {
 public:
  [[nodiscard]] Library* find(nb::handle type) const {
    for (const Entry& entry : entries_) {
      if (entry.type.is(type)) return entry.library;
    }
    return nullptr;
  }

  void insert(nb::handle type, Library* library) {
    entries_[inserted_++ % entries_.size()] = {nb::borrow(type), library};
  }

 private:
  struct Entry {
    nb::object type;
    Library* library = nullptr;
  };

  std::array<Entry, 16> entries_;
  std::size_t inserted_ = 0;
};

Library* framework_of(std::string_view op, nb::handle object) {
  if (nb::isinstance<Array>(object)) return &restride_library();
  if (nb::isinstance<Borrowed>(object)) return &borrowed_library();
  if (is_instance(object, "restride._tracing.steps", "Step")) throw Traced{};
  if (is_instance(object, "numpy.ma", "MaskedArray")) {
    refuse(ErrorKind::dtype, op, "a MaskedArray's mask would be lost; pass .filled() or .data");
  }
  if (is_instance(object, "numpy", "ndarray")) return &numpy_library();
  if (is_instance(object, "torch", "Tensor")) return &torch_library();
  if (is_instance(object, "cupy", "ndarray")) return &cupy_library();
  if (is_instance(object, "jax", "Array")) return &jax_library();
  return nullptr;
}

}  // namespace

Library* library_of(std::string_view op, nb::handle object) {
  auto& known = immortal<KnownTypes>();
  if (Library* library = known.find(object.type())) return library;
  if (is_python_number(object) || is_numpy_scalar(object)) return nullptr;
  if (Library* library = framework_of(op, object)) {
    known.insert(object.type(), library);
    return library;
  }
  const bool exports = nb::hasattr(object, "__dlpack__") && !PyType_Check(object.ptr());
  return exports ? &dlpack_library() : nullptr;
}

void import_any(std::string_view op, nb::handle object, Use use, Imported& imported,
                const Library* entered) {
  imported.library = library_of(op, object);
  if (imported.library != nullptr) {
    imported.array = nb::borrow(object);
  } else if (use != Use::write && is_numpy_scalar(object)) {
    imported.library = &numpy_library();
    imported.array = object.attr("__array__")();
  } else {
    refuse(ErrorKind::dtype, op, "expected an array, not {}", class_of(object));
  }
  if (imported.library != entered) imported.library->enter();
  imported.library->open(op, use, imported);
}

}  // namespace restride::python
