// Devices, and the Array that lives on any of them.
#include <algorithm>
#include <utility>

#include "bindings.hpp"
#include "core/text.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"

namespace restride::python {
namespace {

using nb::handle;
using namespace nb::literals;

/// A name, or an object that prints as one, such as a torch.device.
Device to_device_name(handle device) { return Device::named(text_of(device)); }

Array py_to_device(handle x, handle device) {
  const Device target = to_device_name(device);
  Imported source;
  import_any("to_device", x, Use::read, source);
  const Device origin = source.view->device();
  const bool on_gpu = origin != Device::cpu();
  void* const theirs = on_gpu ? source.library->current_stream(source) : nullptr;
  const bool foreign = on_gpu && (theirs != nullptr || source.library->has_hidden_streams());
  // An Array belongs to the default stream, so the source's own is waited for on both sides.
  const ReleasedGil released;
  if (theirs != nullptr) synchronize(origin, Stream(origin, theirs));
  Array copy = to_device(*source.view, target);
  if (foreign) synchronize(origin, Stream());
  return copy;
}

Slice to_slice(handle slice) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice.ptr(), &start, &stop, &step) < 0) throw nb::python_error();
  return {start, stop, step};
}

Array index_array(Array array, handle index) {
  constexpr std::string_view op = "Array[]";
  const auto items =
      PyTuple_Check(index.ptr()) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index);
  const int rank = array.view().rank();
  int skipped = rank;
  int ellipses = 0;
  for (const handle item : items) {
    ellipses += item.is(Py_Ellipsis) ? 1 : 0;
    skipped -= item.is(Py_Ellipsis) || item.is_none() ? 0 : 1;
  }
  if (skipped < 0) refuse(ErrorKind::index, op, "{} indices for {} axes", rank - skipped, rank);
  if (ellipses > 1) refuse(ErrorKind::index, op, "an index has one ellipsis at most");
  int axis = 0;
  for (const handle item : items) {
    if (item.is(Py_Ellipsis)) {
      axis += skipped;
    } else if (item.is_none()) {
      array = array.unsqueeze(axis++);
    } else if (PySlice_Check(item.ptr())) {
      array = array.slice(axis++, to_slice(item));
    } else if (PyBool_Check(item.ptr())) {
      refuse(ErrorKind::dtype, op, "an index must be an integer or a slice, not bool");
    } else {
      array = array.select(axis, to_integer(op, "an index", item, ErrorKind::index));
    }
  }
  return array;
}

nb::object dlpack_device(const Array& array) {
  const DLDevice device = to_dlpack(array.device());
  return nb::make_tuple(static_cast<int>(device.device_type), device.device_id);
}

nb::object export_array(Array array, handle stream, handle max_version, handle dl_device,
                        handle copy) {
  constexpr std::string_view op = "__dlpack__";
  if (!dl_device.is_none() && dl_device.not_equal(dlpack_device(array))) {
    throw nb::buffer_error("an Array is exported only on its own device; use to_device() first");
  }
  // PyTorch does not survive a negative stride, and a producer cannot tell who is asking.
  const bool reversed =
      std::ranges::any_of(array.view().strides(), [](auto step) { return step < 0; });
  if (reversed && copy.is(Py_False)) {
    throw nb::buffer_error("an Array with a reversed axis is exported only as a copy");
  }
  // -1 asks for no ordering, and 0 is what some consumers send for the default stream.
  const bool other_stream = array.device() != Device::cpu() && !stream.is_none() &&
                            to_integer(op, "stream", stream) > dlpack_default_stream;
  const Export options{
      .versioned = !max_version.is_none() && to_integer(op, "a version", max_version[0]) >= 1,
      .copied = reversed || copy.is(Py_True),
      .wait_before_release = other_stream};
  {
    const ReleasedGil released;
    if (options.copied) array = to_device(array, array.device());
    if (other_stream) synchronize(array.device(), Stream());
  }
  return to_capsule(array, options);
}

/// A NumPy view. DLPack would lose the dtypes of ml_dtypes, so it goes as opaque elements.
nb::object to_numpy(handle self, handle dtype, handle copy) {
  const auto& array = nb::cast<const Array&>(self);
  if (array.device() != Device::cpu()) {
    refuse(ErrorKind::dtype, "asarray", R"(the Array is on {}; use to_device(x, "cpu") first)",
           to_string(array.device()));
  }
  Dims strides = array.view().strides();
  for (std::int64_t& stride : strides) stride *= size_of(array.dtype());
  nb::dict interface;
  interface["version"] = 3;
  interface["typestr"] = to_str(formatted("|V{}", size_of(array.dtype())));
  interface["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()), false);
  interface["shape"] = to_tuple(array.shape());
  interface["strides"] = to_tuple(strides);
  const nb::object holder = nb::module_::import_("types").attr("SimpleNamespace")(
      "__array_interface__"_a = interface, "owner"_a = self);
  const nb::object make = nb::module_::import_("numpy").attr("array");
  const nb::object view =
      make(holder, "copy"_a = false).attr("view")(numpy_dtype("asarray", array.dtype()));
  return make(view, dtype, "copy"_a = copy);
}

void bind_array(nb::module_& module) {
  nb::class_<Array>(module, "Array", nb::is_final(),
                    "A small owner of memory on any device. See to_device().")
      .def_prop_ro("shape", [](const Array& self) { return to_tuple(self.shape()); })
      .def_prop_ro("dtype", [](const Array& self) { return to_str(name_of(self.dtype())); })
      .def_prop_ro("device", [](const Array& self) { return to_str(to_string(self.device())); })
      .def("__getitem__", index_array, "index"_a.none(),
           "A view, by integers, slices, None and an ellipsis.")
      .def(
          "transpose",
          [](const Array& self, handle axes) { return self.transpose(to_axes("transpose", axes)); },
          "axes"_a, "A view whose axis i is axis `axes[i]` of this array.")
      .def("__repr__",
           [](handle self) {
             return nb::str("restride.Array(shape={}, dtype={!r}, device={!r})")
                 .format(self.attr("shape"), self.attr("dtype"), self.attr("device"));
           })
      .def("__bool__",
           [](const Array& /*self*/) -> bool {
             refuse(ErrorKind::dtype, "bool",
                    R"(an Array has no truth value; ask np.asarray(to_device(x, "cpu")))");
           })
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__dlpack__", export_array, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
}

Borrowed borrow_capsule(const nb::object& capsule, std::uintptr_t stream) {
  Imported imported{.array = capsule};
  view_capsule("jit", capsule, imported);
  return {*imported.view, capsule, reinterpret_cast<void*>(stream)};
}

Borrowed as_strided(const nb::object& array, handle shape, handle strides, std::int64_t start) {
  constexpr std::string_view op = "as_strided";
  const auto& owner = nb::cast<const Array&>(array);
  const std::span memory(owner.buffer().data(), owner.buffer().size());
  return {MutableView(memory, start, owner.dtype(), to_axes(op, shape), to_axes(op, strides),
                      owner.device()),
          array};
}

nb::list to_list(const std::vector<std::string>& lines) {
  nb::list list;
  for (const std::string& line : lines) list.append(to_str(line));
  return list;
}

/// For each operation, the dtypes at each level of support.
nb::dict describe_atomics(const Capabilities& found) {
  nb::dict operations;
  for (std::size_t i = 0; i < atomic_op_names.size(); ++i) {
    nb::dict levels;
    for (const DTypeInfo& info : dtypes) {
      const Support support = atomic_support(found, static_cast<AtomicOp>(i), info.dtype);
      levels.attr("setdefault")(to_str(name_of(support)), nb::list())
          .attr("append")(to_str(info.name));
    }
    operations[to_str(atomic_op_names[i])] = levels;
  }
  return operations;
}

nb::dict describe(handle device) {
  const Capabilities& found = capabilities(to_device_name(device));
  nb::dict facts;
  facts["name"] = to_str(found.name);
  facts["target"] = to_str(found.target);
  facts["processors"] = found.processors;
  facts["cache bytes"] = found.cache_bytes;
  if (!found.is_gpu) {
    facts["threads"] = num_threads();
    return facts;
  }
  facts["threads in a group"] = found.max_group_threads;
  facts["threads in a subgroup"] = found.subgroup_threads;
  facts["shared bytes"] = found.max_shared_bytes;
  facts["asynchronous copies"] = found.has_async_copy;
  return facts;
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_array(module);
  const nb::class_<Borrowed> borrowed(module, "_Borrowed");
  module.def("_borrow_capsule", borrow_capsule, "capsule"_a, "stream"_a);
  module.def("_as_strided", as_strided, "array"_a, "shape"_a, "strides"_a, "start"_a);
  module.def("_capabilities", describe, "device"_a);
  module.def(
      "_atomics",
      [](handle device) { return describe_atomics(capabilities(to_device_name(device))); },
      "device"_a);
  module.def("_missing_devices", [] { return to_list(missing_devices()); });

  module.def(
      "devices",
      [] {
        nb::list names;
        for (const Device device : devices()) names.append(to_str(to_string(device)));
        return names;
      },
      R"(Return the names of the CPU and of every usable GPU. This starts the GPU drivers.

>>> rs.devices()[0]
'cpu')");

  module.def("to_device", py_to_device, "x"_a, "device"_a,
             R"(Return a row-major copy of `x` as an Array on "cpu", "cuda:0" or "vulkan:0".

A copy between devices waits until it is done.

>>> rs.to_device(np.zeros((2, 3), "int8"), "cpu")
restride.Array(shape=(2, 3), dtype='int8', device='cpu'))");

  module.def(
      "synchronize",
      [](handle device) {
        const Device named = to_device_name(device);
        const ReleasedGil released;
        synchronize(named);
      },
      "device"_a, R"(Wait for all work on a device, on every stream.

>>> rs.synchronize("cpu"))");

  module.def("set_num_threads", set_num_threads, "n"_a,
             R"(Set the most threads that a CPU operation uses. Zero, the default, follows OpenMP.

>>> rs.set_num_threads(0))");

  module.def("get_num_threads", num_threads, R"(Return the most threads that a CPU operation uses.

>>> rs.get_num_threads() >= 1
True)");
}

}  // namespace restride::python
