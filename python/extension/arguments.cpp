#include "arguments.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/text.hpp"
#include "numpy.hpp"

namespace restride::python {
namespace {

/// Reading one of torch.compile's symbols would tie the compiled code to its present value.
void divert_if_symbolic(nb::handle object) {
  if (is_instance(object, "torch", "SymInt") || is_instance(object, "torch", "SymFloat"))
    throw Traced{};
}

Scalar integer_scalar(nb::handle object) {
  int sign = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &sign);
  if (sign == 0) return value;
  const std::uint64_t unsigned_value = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return unsigned_value;
  PyErr_Clear();
  const double beyond = sign * std::numeric_limits<double>::infinity();
  const double nearest = PyLong_AsDouble(object.ptr());
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return HugeInteger{beyond};
  }
  // Integers just below -2^63 round to it, and int64 holds that.
  return HugeInteger{nearest == -0x1p63 ? std::nextafter(nearest, beyond) : nearest};
}

/// The dtype objects seen last. It owns them, so that no address is reused.
struct KnownDTypes {
  std::array<std::pair<nb::object, DType>, 32> entries;
  std::size_t inserted = 0;
};

DType read_dtype(std::string_view op, nb::handle object) {
  if (PyUnicode_Check(object.ptr())) return dtype_from_name(op, text_of(object));
  if (is_instance(object, "torch", "dtype")) {
    return dtype_from_name(op, text_of(object).substr(std::string_view("torch.").size()));
  }
  const DType dtype = dtype_from_numpy(op, object);
  if (nb::getattr(object, "isnative", Py_True).is(Py_False)) {
    refuse(ErrorKind::dtype, op, "a result is in native byte order, and dtype {} is not",
           text_of(object));
  }
  return dtype;
}

}  // namespace

std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

std::string class_of(nb::handle object) { return nb::inst_name(object).c_str(); }

nb::object to_tuple(const Dims& dims) {
  nb::object tuple = checked(PyTuple_New(dims.size()));
  for (int i = 0; i < dims.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, checked(PyLong_FromLongLong(dims[i])).release().ptr());
  }
  return tuple;
}

bool is_instance(nb::handle object, const char* module, const char* type) {
  const nb::handle loaded = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  if (!loaded) return false;
  const nb::object found = nb::getattr(loaded, type, nb::none());
  return PyType_Check(found.ptr()) && nb::isinstance(object, found);
}

std::int64_t to_integer(std::string_view op, std::string_view name, nb::handle object,
                        ErrorKind overflow) {
  if (!PyLong_Check(object.ptr())) divert_if_symbolic(object);
  int sign = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &sign);
  if (value == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse(ErrorKind::dtype, op, "{} must be an integer, not {}", name, class_of(object));
  }
  if (sign != 0) refuse(overflow, op, "{} must fit int64, and {} does not", name, text_of(object));
  return value;
}

Dims to_axes(std::string_view op, nb::handle object) {
  Dims axes;
  const auto append = [&](nb::handle axis) {
    if (axes.size() == max_rank) refuse(ErrorKind::value, op, "more than {} axes", max_rank);
    axes.push_back(to_axis(op, axis));
  };
  if (PyTuple_Check(object.ptr())) {
    for (const nb::handle axis : nb::borrow<nb::tuple>(object)) append(axis);
  } else if (!PyLong_Check(object.ptr()) && nb::isinstance<nb::iterable>(object) &&
             nb::getattr(object, "ndim", nb::int_(1)).not_equal(nb::int_(0))) {
    for (const nb::handle axis : object) append(axis);
  } else {
    append(object);
  }
  return axes;
}

std::size_t to_choice(std::string_view op, std::string_view name, nb::handle object,
                      std::span<const std::string_view> choices) {
  if (PyUnicode_Check(object.ptr())) {
    const auto found =
        std::ranges::find(choices, std::string_view(nb::borrow<nb::str>(object).c_str()));
    if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  }
  refuse(ErrorKind::value, op, "{} must be one of '{}', not {}", name, join(choices, "', '"),
         nb::repr(object).c_str());
}

Scalar to_scalar(std::string_view op, nb::handle object) {
  PyObject* number = object.ptr();
  if (PyBool_Check(number)) return number == Py_True;
  if (PyLong_Check(number)) return integer_scalar(object);
  if (PyFloat_Check(number)) return PyFloat_AS_DOUBLE(number);
  if (PyComplex_Check(number)) {
    return std::complex(PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number));
  }
  if (is_numpy_scalar(object)) {
    dtype_from_numpy(op, object.attr("dtype"));  // Refuses dates, strings and long doubles.
    return to_scalar(op, object.attr("item")());
  }
  divert_if_symbolic(object);
  if (library_of(op, object) != nullptr && nb::hasattr(object, "item")) {
    Imported array;
    import_any(op, object, Use::read, array);
    if (array.view->rank() == 0 && array.view->device() == Device::cpu()) {
      return to_scalar(op, object.attr("item")());
    }
  }
  refuse(ErrorKind::dtype, op, "expected a number, not {}", class_of(object));
}

DType dtype_from_name(std::string_view op, std::string_view name) {
  if (const std::optional<DType> dtype = dtype_named(name)) return *dtype;
  std::string names;
  for (const DTypeInfo& info : dtypes) names.append(names.empty() ? "" : ", ").append(info.name);
  refuse(ErrorKind::dtype, op, "dtype {} is not one of {}", name, names);
}

std::optional<DType> to_dtype(std::string_view op, nb::handle object) {
  if (object.is_none()) return std::nullopt;
  auto& known = immortal<KnownDTypes>();
  for (const auto& [spelling, dtype] : known.entries) {
    if (spelling.is(object)) return dtype;
  }
  if (library_of(op, object) != nullptr) {
    refuse(ErrorKind::dtype, op, "expected a dtype, not {}", class_of(object));
  }
  const DType dtype = read_dtype(op, object);
  known.entries[known.inserted++ % known.entries.size()] = {nb::borrow(object), dtype};
  return dtype;
}

}  // namespace restride::python
