// Python objects as plain arguments, and back.
#pragma once

#include <span>
#include <string>

#include "core/fail.hpp"
#include "library.hpp"
#include "restride/scalar.hpp"

namespace restride::python {

/// Owns a new reference from the C API, or throws the error behind a null one.
inline nb::object checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

inline nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }
/// A name to look up on every call, made once.
inline nb::object interned(const char* name) { return checked(PyUnicode_InternFromString(name)); }
/// str(object)
std::string text_of(nb::handle object);
std::string class_of(nb::handle object);
nb::object to_tuple(const Dims& dims);

/// False if `module` has not been imported.
bool is_instance(nb::handle object, const char* module, const char* type);

/// Runs `step`, which calls Python, and turns an exception from there into a refusal.
template <class Step>
auto refusing(ErrorKind kind, std::string_view op, std::string_view what, const Step& step) {
  try {
    return step();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    // PyTorch goes on with its own stack.
    const std::string text = text_of(error.value());
    refuse(kind, op, "{}: {}", what, text.substr(0, text.find('\n')));
  }
}

inline bool is_python_number(nb::handle object) {
  PyObject* number = object.ptr();
  return PyLong_Check(number) || PyFloat_Check(number) || PyComplex_Check(number);
}

/// An int64. A larger integer is refused with an error of kind `overflow`.
std::int64_t to_integer(std::string_view op, std::string_view name, nb::handle object,
                        ErrorKind overflow = ErrorKind::value);
inline std::int64_t to_axis(std::string_view op, nb::handle object) {
  return to_integer(op, "an axis", object, ErrorKind::index);
}
/// One axis, or a sequence of them.
Dims to_axes(std::string_view op, nb::handle object);

/// The position of a string among `choices`, which follow the order of some enumeration.
std::size_t to_choice(std::string_view op, std::string_view name, nb::handle object,
                      std::span<const std::string_view> choices);

/// A Python or NumPy number, or an array of rank 0 on the CPU.
Scalar to_scalar(std::string_view op, nb::handle object);

DType dtype_from_name(std::string_view op, std::string_view name);
/// A dtype's name, or any library's object for it. None gives nothing.
std::optional<DType> to_dtype(std::string_view op, nb::handle object);

}  // namespace restride::python
