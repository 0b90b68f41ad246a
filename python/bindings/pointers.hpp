// Taking arrays that have only `__cuda_array_interface__`, as Numba's and PyCUDA's do.
#pragma once

#include "bindings/convert.hpp"

namespace lanewise::python {

bool has_cuda_interface(nb::handle object);

/// A `Tensor` over the object's memory, or for structs a `Buffer`. It keeps the object alive.
nb::object borrow_cuda_array(nb::handle object);

}  // namespace lanewise::python
