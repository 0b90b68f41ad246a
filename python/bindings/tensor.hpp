// The `Tensor` class, to which several subjects add methods.
#pragma once

#include "bindings/define.hpp"

namespace lanewise::python {

inline nb::class_<Tensor> tensor_class() {
  return nb::borrow<nb::class_<Tensor>>(nb::type<Tensor>());
}

/// Of a function that takes any number of them.
std::vector<Tensor> tensors_in(const nb::args& given, const char* function);

}  // namespace lanewise::python
