#include "bindings/convert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "bindings/gil.hpp"
#include "bindings/host_data.hpp"
#include "tensor/operands/host_numbers.hpp"

namespace lanewise::python {

using detail::Number;

namespace {

std::optional<Number> integer_in_64_bits(nb::handle object) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  return std::nullopt;
}

detail::TensorOperand integer_operand(nb::handle object) {
  if (const std::optional<Number> number = integer_in_64_bits(object))
    return detail::TensorOperand(*number);
  double nearest = PyLong_AsDouble(object.ptr());
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    nearest = (object < nb::int_(0) ? -1 : 1) * std::numeric_limits<double>::infinity();
  }
  return detail::TensorOperand(nearest, detail::NumberKind::huge_integer);
}

Number integer_number(nb::handle object, const char* function) {
  if (const std::optional<Number> number = integer_in_64_bits(object)) return *number;
  throw ValueError(
      fmt::format("{} is given {}, which is past 64 bits.", function, describe(object)),
      "use a smaller number, or a float.");
}

}  // namespace

std::optional<Number> number_of(nb::handle object, const char* function) {
  PyObject* const raw = object.ptr();
  if (PyBool_Check(raw)) return Number(raw == Py_True);
  if (PyLong_Check(raw)) return integer_number(object, function);
  if (PyFloat_Check(raw)) return Number(PyFloat_AsDouble(raw));
  if (!is_numpy_scalar(object) || !dtype_from(object.attr("dtype"))) return std::nullopt;
  return number_of(object.attr("item")(), function);
}

std::optional<detail::TensorOperand> number_operand(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return integer_operand(object);
  // NumPy's float64 derives from Python's float.
  if (PyFloat_CheckExact(raw) || (PyFloat_Check(raw) && !is_numpy_scalar(object)))
    return PyFloat_AsDouble(raw);
  const auto complex_operand = [](nb::handle number, DType part, detail::NumberKind kind) {
    detail::TensorOperand z({part, detail::convert(PyComplex_RealAsDouble(number.ptr()), part)},
                            kind);
    z.imaginary = {part, detail::convert(PyComplex_ImagAsDouble(number.ptr()), part)};
    return z;
  };
  if (PyComplex_Check(raw) && !is_numpy_scalar(object))
    return complex_operand(object, float64, detail::NumberKind::weak);
  const bool is_single = is_numpy_scalar(object) || (object.type().is(numpy().attr("ndarray")) &&
                                                     nb::cast<int>(object.attr("ndim")) == 0);
  if (!is_single) return std::nullopt;
  const std::optional<DType> type = dtype_from(object.attr("dtype"));
  if (!type) return std::nullopt;
  if (detail::is_complex(*type))
    return complex_operand(object.attr("item")(), detail::part_type(*type),
                           detail::NumberKind::typed);
  const Number value = Reader<Number>::read(object.attr("item")(), "NumPy's number");
  return detail::TensorOperand({*type, convert(value, *type)}, detail::NumberKind::typed);
}

int choice_of(Given<std::string> given, std::initializer_list<const char*> names,
              const char* function) {
  const std::string name = given.read(function);
  if (const auto* found = std::ranges::find(names, name); found != names.end())
    return static_cast<int>(found - names.begin());
  throw ValueError(fmt::format("{} is given {}.", function, nb::repr(given.object).c_str()),
                   fmt::format("use one of \"{}\".", fmt::join(names, "\", \"")));
}

bool is_sequence(nb::handle object) {
  return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr());
}

nb::object to_python(const Shape& shape) {
  nb::object sizes = nb::steal(PyTuple_New(shape.rank()));
  for (int axis = 0; axis < shape.rank(); ++axis)
    PyTuple_SetItem(sizes.ptr(), axis, PyLong_FromLongLong(shape[axis]));
  return sizes;
}

bool Reader<bool>::read(nb::handle object, const char* function) {
  const std::optional<Number> number = number_of(object, function);
  if (!number || detail::is_float(number->type))
    refuse(function, "a bool", object, "pass True or False.");
  return number->bits != 0;
}

std::int64_t Reader<std::int64_t>::read(nb::handle object, const char* function) {
  const nb::object whole = nb::steal(PyNumber_Index(object.ptr()));
  if (!whole.is_valid() && PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  if (!whole.is_valid() || PyBool_Check(object.ptr())) {
    PyErr_Clear();
    refuse(function, "an integer", object,
           number_of(object, function) ? "convert it with int()."
                                       : "pass an int there. help() shows what each argument is.");
  }
  const Number number = integer_number(whole, function);
  if (number.type != int64) detail::throw_size_too_large(number.bits);
  return static_cast<std::int64_t>(number.bits);
}

int Reader<int>::read(nb::handle object, const char* function) {
  const std::int64_t value = Reader<std::int64_t>::read(object, function);
  if (std::in_range<int>(value)) return static_cast<int>(value);
  throw ValueError(fmt::format("{} is given {}, which is past 32 bits.", function, value),
                   "use a smaller number.");
}

Number Reader<Number>::read(nb::handle object, const char* function) {
  if (const std::optional<Number> number = number_of(object, function)) return *number;
  refuse(function, "a number", object, "pass a bool, an int or a float.");
}

HostNumber Reader<HostNumber>::read(nb::handle object, const char* function) {
  if (const Tensor* tensor = instance_of<Tensor>(object);
      tensor != nullptr && tensor->rank() == 0) {
    HostNumber element = read(object.attr("item")(), function);
    if (detail::part_type(tensor->dtype()) == float64) element.kind = detail::NumberKind::typed;
    return element;
  }
  if (const std::optional<detail::TensorOperand> number = number_operand(object)) return {*number};
  refuse(function, "a number", object, "pass a bool, an int, a float or a complex.");
}

double Reader<double>::read(nb::handle object, const char* function) {
  return to_double(
      detail::tensor::stored_as(Reader<HostNumber>::read(object, function), float64, function));
}

Path Reader<Path>::read(nb::handle object, const char* function) {
  if (!nb::isinstance<nb::str>(object) && !nb::isinstance<nb::bytes>(object) &&
      !nb::hasattr(object, "__fspath__"))
    refuse(function, "a path", object, "pass a str or a pathlib.Path.");
  const auto encoded = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(object));
  return {{encoded.c_str(), encoded.size()}};
}

std::string Reader<std::string>::read(nb::handle object, const char* function) {
  if (!PyUnicode_Check(object.ptr())) refuse(function, "text", object, "pass a str.");
  const auto bytes =
      nb::steal<nb::bytes>(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "backslashreplace"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

Shape Reader<Shape>::read(nb::handle object, const char* function) {
  if (!is_sequence(object)) return Reader<std::int64_t>::read(object, function);
  Shape shape;
  for (const nb::handle size : object) shape.push_back(Reader<std::int64_t>::read(size, function));
  return shape;
}

Axes Reader<Axes>::read(nb::handle object, const char* function) {
  if (object.is_none()) return {};
  if (!is_sequence(object)) return Reader<int>::read(object, function);
  std::vector<int> axes;
  for (const nb::handle axis : object) axes.push_back(Reader<int>::read(axis, function));
  return axes;
}

DType Reader<DType>::read(nb::handle object, const char* function) {
  if (const std::optional<DType> type = dtype_from(object)) return *type;
  refuse(function, "the dtype of a bool or a number", object, "pass one such as lw.float32.");
}

Device Reader<Device>::read(nb::handle object, const char* function) {
  if (const Device* device = instance_of<Device>(object)) return *device;
  if (object.is_none()) return without_gil(default_device);
  if (!PyUnicode_Check(object.ptr()))
    refuse(function, "a device", object, "pass an lw.Device, or a name such as \"cuda:0\".");
  const std::string name = Reader<std::string>::read(object, function);
  return without_gil([&] { return Device(name); });
}

Range Reader<Range>::read(nb::handle object, const char* function) {
  if (!is_sequence(object) || nb::len(object) != 2)
    refuse(function, "a range", object, "pass (low, high).");
  return {Reader<double>::read(object[0], function), Reader<double>::read(object[1], function)};
}

Tensor Reader<Tensor>::read(nb::handle object, const char* function) {
  if (const Tensor* tensor = instance_of<Tensor>(object)) return *tensor;
  refuse(function, "a tensor", object, "make one with lw.asarray.");
}

std::vector<Tensor> Reader<std::vector<Tensor>>::read(nb::handle object, const char* function) {
  if (!is_sequence(object)) refuse(function, "several tensors", object, "pass a list of them.");
  std::vector<Tensor> tensors;
  for (const nb::handle item : object) tensors.push_back(Reader<Tensor>::read(item, function));
  return tensors;
}

Counts Reader<Counts>::read(nb::handle object, const char* function) {
  if (const Tensor* tensor = instance_of<Tensor>(object)) return *tensor;
  if (is_sequence(object))
    refuse(function, "a count or a tensor of them", object, "make a tensor with lw.asarray.");
  return Reader<std::int64_t>::read(object, function);
}

detail::TensorOperand Reader<detail::TensorOperand>::read(nb::handle object, const char* function) {
  if (const Tensor* tensor = instance_of<Tensor>(object)) return *tensor;
  if (std::optional<detail::TensorOperand> number = number_operand(object))
    return *std::move(number);
  refuse(function, "a tensor or a number", object, "make a tensor with lw.asarray.");
}

}  // namespace lanewise::python
