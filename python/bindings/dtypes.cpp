// `lw.float32` and the other scalar types.
#include <fmt/core.h>

#include "bindings/define.hpp"
#include "bindings/host_data.hpp"

namespace lanewise::python {
namespace {

struct DTypeObject {
  DType type;
};

nb::handle dtype_objects[detail::dtype_count];

std::optional<DType> dtype_named(std::string_view name) {
  for (int k = 0; k < detail::dtype_count; ++k) {
    if (name == to_string(static_cast<DType>(k))) return static_cast<DType>(k);
  }
  return std::nullopt;
}

/// That of NumPy's dtype, to which it is equal.
Py_hash_t hash_of(DType type) {
  return nb::hash(type == bfloat16 ? nb::str("bfloat16") : numpy_dtype(type));
}

}  // namespace

nb::object to_python(DType type) { return nb::borrow(dtype_objects[static_cast<int>(type)]); }

std::optional<DType> dtype_from(nb::handle object) {
  if (const DTypeObject* own = instance_of<DTypeObject>(object)) return own->type;
  if (PyUnicode_Check(object.ptr()) && object.equal(nb::str("bfloat16"))) return bfloat16;
  if (object.is_none()) return std::nullopt;
  try {
    // NumPy takes microseconds to work out a name.
    static const nb::handle names = nb::dict().release();
    const nb::object dtype = numpy().attr("dtype")(object);
    if (PyDict_Contains(names.ptr(), dtype.ptr()) != 1) names[dtype] = dtype.attr("name");
    return dtype_named(nb::str(nb::object(names[dtype])).c_str());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return std::nullopt;
  }
}

void bind_dtypes(nb::module_& module) {
  using Self = const DTypeObject&;
  nb::class_<DTypeObject>(module, "DType", nb::is_final(),
                          "A scalar type. In a kernel, calling it converts a value.")
      .def_prop_ro("name", [](Self self) { return to_string(self.type); })
      .def_prop_ro("itemsize", [](Self self) { return size_of(self.type); })
      .def_prop_ro(
          "dtype", [](Self self) { return numpy_dtype(self.type); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"),
          "NumPy's dtype, through which NumPy takes this one.")
      .def(
          "__call__",
          [](Self self, nb::handle /*value*/) {
            throw CompileError(
                fmt::format("lw.{} converts only in a kernel.", to_string(self.type)),
                "use lw.astype for a tensor, and NumPy's types for a number.");
          },
          nb::sig("def __call__(self, value: typing.Any, /) -> typing.Any"))
      .def(
          "__eq__", [](Self self, nb::handle other) { return dtype_from(other) == self.type; },
          "other"_a.none())
      .def("__hash__", [](Self self) { return hash_of(self.type); })
      .def("__reduce__",
           [](Self self) {
             return to_string(self.type) + std::string(self.type == bool_ ? "_" : "");
           })
      .def("__str__", [](Self self) { return to_string(self.type); })
      .def("__repr__", [](Self self) { return fmt::format("lanewise.{}", to_string(self.type)); });
  for (int k = 0; k < detail::dtype_count; ++k) {
    const auto type = static_cast<DType>(k);
    dtype_objects[k] = nb::cast(DTypeObject{type}).release();
    module.attr(type == bool_ ? "bool_" : to_string(type)) = dtype_objects[k];
  }
  module.def(
      "as_dtype", [](Given<DType> type, const char* function) { return type.read(function); },
      "dtype"_a.none(), "function"_a);
  module.def("promote", [](Given<DType> a, Given<DType> b) {
    return detail::promote(a.read("result_type"), b.read("result_type"));
  });
}

}  // namespace lanewise::python
