#include "bindings/host_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

namespace lanewise::python {
namespace {

using detail::ElementType;

void add_fields(ElementType& element, nb::handle dtype, int offset, const char* function) {
  if (const nb::object repeated = dtype.attr("subdtype"); !repeated.is_none()) {
    const int step = nb::cast<int>(repeated[0].attr("itemsize"));
    for (int at = 0; at < nb::cast<int>(dtype.attr("itemsize")); at += step)
      add_fields(element, repeated[0], offset + at, function);
  } else if (const nb::object names = dtype.attr("names"); !names.is_none()) {
    for (const nb::handle name : names) {
      const nb::object field = dtype.attr("fields")[name];
      add_fields(element, field[0], offset + nb::cast<int>(field[1]), function);
    }
  } else if (const std::optional<DType> type = dtype_from(dtype)) {
    for (const detail::Field& field : detail::scalar_element(*type).fields)
      element.fields.push_back({field.type, offset + field.offset});
  } else {
    throw TypeError(
        fmt::format("{} is given elements of the dtype {}.", function, nb::str(dtype).c_str()),
        "convert them to bools, integers, floats of up to 64 bits, complex64 or complex128.");
  }
}

/// An array in this machine's byte order, whose strides are whole elements.
nb::object plain_array(nb::handle object) {
  if (nb::hasattr(object, "mask") && is_numpy_array(object))
    throw TypeError("a masked array is given, whose mask would be lost.",
                    "pass its filled(value).");
  nb::object array = is_numpy_array(object) ? nb::borrow(object) : numpy().attr("asarray")(object);
  const nb::object dtype = array.attr("dtype");
  if (!nb::cast<bool>(dtype.attr("isnative")))
    return array.attr("astype")(dtype.attr("newbyteorder")("="));
  const auto size = std::max<std::int64_t>(nb::cast<std::int64_t>(dtype.attr("itemsize")), 1);
  for (const nb::handle stride : array.attr("strides")) {
    if (nb::cast<std::int64_t>(stride) % size != 0) return array.attr("copy")();
  }
  return array;
}

/// `type` keeps the class of that name, which is slow to look up.
bool is_numpys(nb::handle object, const char* name, PyTypeObject*& type) {
  if (type == nullptr)
    type = reinterpret_cast<PyTypeObject*>(nb::object(numpy().attr(name)).release().ptr());
  return PyObject_TypeCheck(object.ptr(), type) != 0;
}

}  // namespace

const ElementType& element_of_dtype(nb::handle dtype, const char* function) {
  static const nb::handle known = nb::dict().release();
  if (PyObject* const found = PyDict_GetItem(known.ptr(), dtype.ptr()))
    return *static_cast<const ElementType*>(PyLong_AsVoidPtr(found));
  ElementType element{nb::str(dtype).c_str(), nb::cast<int>(dtype.attr("itemsize")), {}};
  add_fields(element, dtype, 0, function);
  element.is_complex = nb::str(dtype.attr("kind")).equal(nb::str("c"));
  if (element.fields.empty())
    throw TypeError(fmt::format("{} is given records without fields.", function), "add a field.");
  const ElementType& lasting = intern(std::move(element));
  known[dtype] = reinterpret_cast<std::uintptr_t>(&lasting);
  return lasting;
}

void require_same_places(nb::handle wanted, nb::handle given, const std::string& subject) {
  if (wanted.is(given)) return;
  const nb::object ours = wanted.attr("base").attr("fields"),
                   theirs = given.attr("base").attr("fields");
  if (ours.is_none() || theirs.is_none()) return;
  for (const nb::handle name : ours) {
    if (PyMapping_HasKey(theirs.ptr(), name.ptr()) == 0) continue;
    const nb::object our = ours[name], their = theirs[name];
    const int here = nb::cast<int>(our[1]), there = nb::cast<int>(their[1]);
    if (here != there) {
      throw TypeError(
          fmt::format(
              "{} has the field \"{}\" at byte {}, but is given structs with it at byte {}.",
              subject, nb::str(name).c_str(), here, there),
          "declare the fields in the same order, with the dtype of the @lw.struct.");
    }
    require_same_places(our[0], their[0], subject);
  }
}

nb::handle numpy() {
  // Not an initialiser, whose guard would deadlock: an import lets other threads take the GIL.
  static nb::handle module;
  if (!module.is_valid()) module = nb::module_::import_("numpy").release();
  return module;
}

bool is_numpy_scalar(nb::handle object) {
  static PyTypeObject* type = nullptr;
  return is_numpys(object, "generic", type);
}

bool is_numpy_array(nb::handle object) {
  static PyTypeObject* type = nullptr;
  return is_numpys(object, "ndarray", type);
}

nb::object numpy_dtype(DType type) {
  static nb::handle known[detail::dtype_count];
  nb::handle& dtype = known[static_cast<int>(type)];
  if (dtype.is_valid()) return nb::borrow(dtype);
  if (type == bfloat16 && !nb::steal(PyImport_ImportModule("ml_dtypes")).is_valid()) {
    PyErr_Clear();
    throw TypeError("NumPy has no bfloat16.",
                    "convert with lw.astype(x, lw.float32), or install ml_dtypes.");
  }
  dtype = numpy().attr("dtype")(to_string(type)).release();
  return nb::borrow(dtype);
}

const ElementType& intern(ElementType element) {
  static auto& all = *new std::deque<ElementType>;
  if (element.is_number()) return detail::scalar_element(element.dtype());
  validate_record(element);
  const auto found = std::ranges::find_if(all, [&](const ElementType& known) {
    return known == element && known.name == element.name;
  });
  return found != all.end() ? *found : all.emplace_back(std::move(element));
}

NumpyArray numpy_empty(const Shape& shape, nb::handle dtype) {
  detail::require_host_room(shape.size() * nb::cast<std::size_t>(dtype.attr("itemsize")));
  return {numpy().attr("empty")(to_python(shape), dtype)};
}

HeldBuffer::HeldBuffer(nb::handle object, int flags) {
  if (PyObject_GetBuffer(object.ptr(), &view, flags) != 0) throw nb::python_error();
}

HostData::HostData(nb::handle object, const char* function)
    : array(plain_array(object)), element(&element_of_dtype(array.attr("dtype"), function)) {
  held_ = std::make_shared<HeldBuffer>(array, PyBUF_STRIDES);
  const Py_buffer& view = held_->view;
  origin = view.buf;
  for (int axis = 0; axis < view.ndim; ++axis) {
    layout.shape.push_back(view.shape[axis]);
    layout.strides.push_back(view.strides[axis] / element->size);
  }
}

HostData HostData::target(nb::handle object, const char* function) {
  if (!is_numpy_array(object)) refuse(function, "a NumPy array", object, "make one with np.empty.");
  HostData data(object, function);
  if (data.array.is(object) && data.held_->view.readonly == 0) return data;
  throw ValueError(fmt::format("{} cannot write to an array that is read-only, byte-swapped or a "
                               "field of packed records.",
                               function),
                   "pass an array from np.empty.");
}

detail::HostArray HostData::scalars(const char* function) const {
  if (element->is_number()) return {origin, element->dtype(), layout};
  throw TypeError(fmt::format("{}: a tensor holds numbers, and not {}.", function, element->name),
                  "keep structs in an lw.Buffer.");
}

}  // namespace lanewise::python
