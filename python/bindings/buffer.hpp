// `Buffer`: device memory for structs, which a tensor cannot hold.
#pragma once

#include "bindings/convert.hpp"

namespace lanewise::python {

struct RecordBuffer {
  detail::ArrayRef array;
  nb::object dtype;
};

}  // namespace lanewise::python
