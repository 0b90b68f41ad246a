// The header of a `.npy` file: the text of a Python dictionary.
#pragma once

#include <string>
#include <string_view>

#include "lanewise/core/dtype.hpp"
#include "lanewise/core/shape.hpp"

namespace lanewise::detail::io {

struct NpyHeader {
  DType type = float32;
  Shape shape;
  bool fortran_order = false;
  bool swapped = false;  // Its bytes are not in the host's order.
};

/// Throws `FileError`, whose message starts with `subject`.
NpyHeader parse_npy_header(std::string_view text, const std::string& subject);

/// For row-major elements in the host's byte order.
std::string format_npy_header(DType type, const Shape& shape);

}  // namespace lanewise::detail::io
