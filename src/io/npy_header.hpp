// The header of a `.npy` file: a magic string, a version, a length, and the text of a Python
// dictionary.
#pragma once

#include <string>

#include "io/file.hpp"
#include "lanewise/core/dtype.hpp"
#include "lanewise/core/shape.hpp"

namespace lanewise::detail::io {

struct NpyHeader {
  DType type = float32;
  Shape shape;
  bool fortran_order = false;
  bool swapped = false;  // Its bytes are not in the host's order.
};

/// Throws `FileError` if it is damaged, or if the rest of the file is too short for its elements.
NpyHeader read_npy_header(InputFile& file);

/// For row-major elements in the host's byte order.
std::string format_npy_header(DType type, const Shape& shape);

}  // namespace lanewise::detail::io
