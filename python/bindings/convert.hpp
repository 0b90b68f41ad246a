// Reads Python objects as the library's types. Each reader refuses with advice, and names the
// `function` that was called.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <variant>

#include "bindings/errors.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise::python {

namespace nb = nanobind;

/// `Reader<T>` has `read(object, function)`, and the `name` that stubs show.
template <class T>
struct Reader;

#define LANEWISE_READER(Type, annotation)                            \
  template <>                                                        \
  struct Reader<Type> {                                              \
    static constexpr auto name = nb::detail::const_name(annotation); \
    static Type read(nb::handle object, const char* function);       \
  }

LANEWISE_READER(bool, "bool");
LANEWISE_READER(int, "int");
LANEWISE_READER(std::int64_t, "int");
LANEWISE_READER(double, "float");
LANEWISE_READER(std::string, "str");
struct Path {
  std::string bytes;
};
LANEWISE_READER(Path, "str | bytes | os.PathLike[str]");
/// Bools, and integers and floats of 64 bits.
LANEWISE_READER(detail::Number, "float");
using Range = std::pair<double, double>;
LANEWISE_READER(Range, "collections.abc.Sequence[float]");
LANEWISE_READER(Shape, "int | collections.abc.Sequence[int]");
LANEWISE_READER(Axes, "int | collections.abc.Sequence[int] | None");
LANEWISE_READER(DType, "lanewise._core.DType | numpy.typing.DTypeLike");
/// None is the default device.
LANEWISE_READER(Device, "lanewise._core.Device | str | None");
LANEWISE_READER(Tensor, "lanewise._core.Tensor");
LANEWISE_READER(std::vector<Tensor>, "collections.abc.Sequence[lanewise._core.Tensor]");
LANEWISE_READER(detail::TensorOperand, "lanewise._core.Tensor | complex");
/// A number with its kind. A tensor without axes is read, which waits.
struct HostNumber : detail::TensorOperand {};
LANEWISE_READER(HostNumber, "complex");
using Counts = std::variant<std::int64_t, Tensor>;
LANEWISE_READER(Counts, "int | lanewise._core.Tensor");

template <class T>
struct Reader<std::optional<T>> {
  static constexpr auto name = Reader<T>::name + nb::detail::const_name(" | None");
  static std::optional<T> read(nb::handle object, const char* function) {
    if (object.is_none()) return std::nullopt;
    return Reader<T>::read(object, function);
  }
};

/// A parameter that takes any object, so that its reader, and not nanobind, refuses a wrong one.
template <class T>
struct Given {
  T read(const char* function) const { return Reader<T>::read(object, function); }
  nb::handle object;
};

/// The position of a name in a list.
int choice_of(Given<std::string> given, std::initializer_list<const char*> names,
              const char* function);

/// The C++ object inside an instance of a bound class, or null.
template <class T>
T* instance_of(nb::handle object) {
  static PyTypeObject* const type = reinterpret_cast<PyTypeObject*>(nb::type<T>().ptr());
  const bool is_one = PyObject_TypeCheck(object.ptr(), type) && nb::inst_ready(object);
  return is_one ? nb::inst_ptr<T>(object) : nullptr;
}

/// The value of a Python or NumPy number, or nothing.
std::optional<detail::Number> number_of(nb::handle object, const char* function);
/// The same as an operand: Python's are weak. NumPy's, and its arrays without axes, keep their
/// types.
std::optional<detail::TensorOperand> number_operand(nb::handle object);
std::optional<DType> dtype_from(nb::handle object);
bool is_sequence(nb::handle object);

nb::object to_python(const Shape& shape);
nb::object to_python(DType type);

}  // namespace lanewise::python

namespace nanobind::detail {

template <class T>
struct type_caster<lanewise::python::Given<T>> {
  NB_TYPE_CASTER(lanewise::python::Given<T>, lanewise::python::Reader<T>::name)
  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = source;
    return true;
  }
};

// These two are for results.
#define LANEWISE_RESULT_CASTER(Type, annotation)                                    \
  template <>                                                                       \
  struct type_caster<Type> {                                                        \
    NB_TYPE_CASTER(Type, const_name(annotation))                                    \
    static handle from_cpp(const Type& result, rv_policy, cleanup_list*) noexcept { \
      return lanewise::python::to_python(result).release();                         \
    }                                                                               \
  }
LANEWISE_RESULT_CASTER(lanewise::Shape, "tuple[int, ...]");
LANEWISE_RESULT_CASTER(lanewise::DType, "lanewise._core.DType");
#undef LANEWISE_RESULT_CASTER

}  // namespace nanobind::detail
