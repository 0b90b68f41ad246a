// NumPy's arrays and dtypes, as the library sees them. NumPy is imported at the first use.
#pragma once

#include "bindings/convert.hpp"

namespace lanewise::python {

nb::handle numpy();
bool is_numpy_scalar(nb::handle object);
bool is_numpy_array(nb::handle object);

/// Throws `TypeError` for bfloat16 unless ml_dtypes is installed.
nb::object numpy_dtype(DType type);

/// An element type that is never destroyed, so that arrays can point to it.
const detail::ElementType& intern(detail::ElementType element);
/// That of a NumPy dtype, which may be structured.
const detail::ElementType& element_of_dtype(nb::handle dtype, const char* function);

/// The runtime matches structs by their numbers alone. This refuses a field of `given` that
/// `wanted` has in another place, since its values would go to the wrong name. Both are NumPy's
/// dtypes.
void require_same_places(nb::handle wanted, nb::handle given, const std::string& subject);

/// A result that stubs show as a NumPy array.
struct NumpyArray {
  nb::object array;
};
NumpyArray numpy_empty(const Shape& shape, nb::handle dtype);

/// Holds an object's memory through the buffer protocol. It is made and destroyed with the GIL.
class HeldBuffer {
 public:
  HeldBuffer(nb::handle object, int flags);
  ~HeldBuffer() { PyBuffer_Release(&view); }
  HeldBuffer(const HeldBuffer&) = delete;
  HeldBuffer& operator=(const HeldBuffer&) = delete;

  Py_buffer view{};
};

/// The elements of anything that `numpy.asarray` takes, of a scalar or structured dtype.
class HostData {
 public:
  HostData(nb::handle object, const char* function);
  /// The memory of a NumPy array that will be written.
  static HostData target(nb::handle object, const char* function);

  /// Throws `TypeError` for a structured dtype.
  detail::HostArray scalars(const char* function) const;

  nb::object array;
  void* origin;
  const detail::ElementType* element;
  detail::Layout layout;

 private:
  std::shared_ptr<HeldBuffer> held_;
};

}  // namespace lanewise::python

template <>
struct nanobind::detail::type_caster<lanewise::python::NumpyArray> {
  NB_TYPE_CASTER(lanewise::python::NumpyArray, const_name("numpy.typing.NDArray[typing.Any]"))
  static handle from_cpp(const Value& result, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return result.array.inc_ref();
  }
};
