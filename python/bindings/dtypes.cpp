// `lw.float32` and the other scalar types.
#include <fmt/core.h>

#include "bindings/define.hpp"
#include "bindings/host_data.hpp"
#include "lanewise/tensor/dtypes.hpp"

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

/// Of a tensor, or a dtype itself.
DType type_in(nb::handle given, const char* function) {
  const Tensor* tensor = instance_of<Tensor>(given);
  return tensor != nullptr ? tensor->dtype() : Reader<DType>::read(given, function);
}

bool is_of_kind(Given<DType> given, nb::handle kind) {
  const DType type = given.read("isdtype");
  if (PyUnicode_Check(kind.ptr())) return isdtype(type, nb::str(kind).c_str());
  if (!PyTuple_Check(kind.ptr())) return type == Reader<DType>::read(kind, "isdtype");
  bool is_any = false;
  for (const nb::handle each : kind) is_any = is_any || is_of_kind(given, each);
  return is_any;
}

DType meeting_type(const nb::args& given) {
  std::vector<DType> tensors, numbers;
  for (const nb::handle each : given) {
    if (PyBool_Check(each.ptr()) || PyLong_CheckExact(each.ptr()) ||
        PyFloat_CheckExact(each.ptr()) || PyComplex_CheckExact(each.ptr())) {
      numbers.push_back(PyBool_Check(each.ptr())      ? bool_
                        : PyComplex_Check(each.ptr()) ? complex128
                        : PyFloat_Check(each.ptr())   ? float64
                                                      : int64);
    } else {
      tensors.push_back(type_in(each, "result_type"));
    }
  }
  return result_type(tensors, numbers);
}

void bind_questions(nb::module_& module) {
  module.def(
      "float_limits",
      [](nb::handle type) {
        const auto [bits, eps, most, least, smallest_normal, own] = finfo(type_in(type, "finfo"));
        return nb::make_tuple(bits, eps, most, least, smallest_normal, own);
      },
      "type"_a.none());
  module.def(
      "integer_limits",
      [](nb::handle type) {
        const auto [bits, most, least, own] = iinfo(type_in(type, "iinfo"));
        return nb::make_tuple(bits, most, least, own);
      },
      "type"_a.none());
  module.def(
      "isdtype", is_of_kind, "dtype"_a.none(), "kind"_a.none(),
      "Whether a dtype is another, of a kind such as \"integral\", or any of a tuple of those.");
  module.def("result_type", meeting_type,
             "The dtype in which tensors, dtypes and Python numbers meet.");
  module.def(
      "can_cast",
      [](nb::handle from, Given<DType> to) {
        return can_cast(type_in(from, "can_cast"), to.read("can_cast"));
      },
      "from_"_a.none(), "to"_a.none(),
      "Whether promotion takes a dtype, or a tensor's, to another.");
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
                          "The type of a number. In a kernel, calling it converts a value.")
      .def_prop_ro(
          "name", [](Self self) { return to_string(self.type); }, "Such as \"float32\".")
      .def_prop_ro(
          "itemsize", [](Self self) { return size_of(self.type); }, "The bytes of one element.")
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
          nb::sig("def __call__(self, value: typing.Any, /) -> typing.Any"),
          "In a kernel, converts a value as `cast` does.")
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
  bind_questions(module);
}

}  // namespace lanewise::python
