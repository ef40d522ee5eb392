#include "function.hpp"

#include <structmember.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "arguments.hpp"

namespace restride::python {
namespace {

/// These live as long as the process, so they need no destructor.
struct Function {
  PyObject base;
  vectorcallfunc vectorcall;
  PyObject* native;
  PyObject* dict;
  PyObject* weak_references;
};

// Set once, when the module loads.
PyTypeObject* function_type = nullptr;
PyObject* traced_type = nullptr;

/// A function of this package that is written in Python, or null with an error set.
nb::object helper(const char* module, const char* name) {
  const nb::object loaded = nb::steal(PyImport_ImportModule(module));
  return nb::steal(loaded ? PyObject_GetAttrString(loaded.ptr(), name) : nullptr);
}

/// Whether a second try may get past the pending MemoryError, which is then cleared.
bool made_room() {
  nb::python_error error;
  const nb::object make_room = helper("restride._retry", "make_room");
  const nb::object made =
      nb::steal(make_room ? PyObject_CallOneArg(make_room.ptr(), error.value().ptr()) : nullptr);
  if (made.is(Py_True)) return true;
  error.restore();
  return false;
}

PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t count, PyObject* keywords) {
  const auto hand_to = [&](const nb::object& function) {
    const nb::object bound = nb::steal(function ? PyMethod_New(function.ptr(), self) : nullptr);
    return bound ? PyObject_Vectorcall(bound.ptr(), arguments, count, keywords) : nullptr;
  };
  const Py_ssize_t named = keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0;
  if (std::any_of(arguments, arguments + PyVectorcall_NARGS(count) + named, PyIter_Check)) {
    return hand_to(helper("restride._retry", "with_tuples"));
  }
  PyObject* const native = reinterpret_cast<Function*>(self)->native;
  PyObject* const result = PyObject_Vectorcall(native, arguments, count, keywords);
  if (result != nullptr) return result;
  // A refused call has written nothing, so it can be made again.
  if (PyErr_ExceptionMatches(PyExc_MemoryError) != 0 && made_room()) {
    return PyObject_Vectorcall(native, arguments, count, keywords);
  }
  if (PyErr_ExceptionMatches(traced_type) == 0) return nullptr;
  PyErr_Clear();
  return hand_to(helper("restride._tracing", "divert"));
}

PyObject* bind_to(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(self)
                                                    : PyMethod_New(self, instance);
}

PyObject* qualified_name(PyObject* self) { return PyObject_GetAttrString(self, "__qualname__"); }

PyObject* represent(PyObject* self) {
  const nb::object name = nb::steal(qualified_name(self));
  return name ? PyUnicode_FromFormat("<function restride.%U>", name.ptr()) : nullptr;
}

PyObject* signature(PyObject* self, void* /*closure*/) {
  const nb::object read = helper("restride._tracing", "signature_of");
  return read ? PyObject_CallOneArg(read.ptr(), self) : nullptr;
}

PyTypeObject* make_function_type() {
  static auto members = std::to_array<PyMemberDef>({
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, vectorcall), READONLY},
      {"__dictoffset__", T_PYSSIZET, offsetof(Function, dict), READONLY},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Function, weak_references), READONLY},
      {"native", T_OBJECT, offsetof(Function, native), READONLY},
      {},
  });
  static auto properties = std::to_array<PyGetSetDef>({
      {"__dict__", PyObject_GenericGetDict},
      {"__signature__", signature},
      {},
  });
  // It is pickled by name.
  static auto methods = std::to_array<PyMethodDef>({
      {"__reduce__", [](PyObject* self, PyObject*) { return qualified_name(self); }, METH_NOARGS},
      {},
  });
  auto slots = std::to_array<PyType_Slot>({
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_descr_get, reinterpret_cast<void*>(bind_to)},
      {Py_tp_repr, reinterpret_cast<void*>(represent)},
      {Py_tp_members, members.data()},
      {Py_tp_getset, properties.data()},
      {Py_tp_methods, methods.data()},
      {},
  });
  PyType_Spec spec{.name = "restride._core._Function",
                   .basicsize = sizeof(Function),
                   .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                            Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   .slots = slots.data()};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

}  // namespace

PyObject* traced_error() { return traced_type; }

void make_traceable(nb::handle scope, const char* name) {
  const nb::object native = nb::getattr(scope, name);
  const nb::handle function = checked(PyType_GenericAlloc(function_type, 0)).release();
  auto& fields = *reinterpret_cast<Function*>(function.ptr());
  fields.vectorcall = call;
  fields.native = native.inc_ref().ptr();
  for (const char* attribute : {"__name__", "__qualname__", "__doc__"}) {
    function.attr(attribute) = native.attr(attribute);
  }
  function.attr("__module__") = "restride._core";
  nb::setattr(scope, name, function);
}

void bind_function_type(nb::module_& module) {
  function_type = make_function_type();
  traced_type = checked(PyErr_NewException("restride._core._Traced", PyExc_ValueError, nullptr))
                    .release()
                    .ptr();
  // torch.compile does not call a function: it looks up __call__ and traces that. So the type's
  // dictionary gets one written in Python, while its slots, which Python itself calls, stay native.
  const nb::object traceable = nb::module_::import_("restride._dynamo").attr("call");
  nb::borrow<nb::dict>(function_type->tp_dict)["__call__"] = traceable;
  PyType_Modified(function_type);
  module.attr("_Traced") = nb::handle(traced_type);
  module.attr("_Function") = nb::handle(reinterpret_cast<PyObject*>(function_type));
}

}  // namespace restride::python
