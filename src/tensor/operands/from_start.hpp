// Negative indices, inside a kernel.
#pragma once

#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

/// One that is out of range stays as it was given, for the fault.
inline Value from_start(const Value& given, const Value& size) {
  if (is_unsigned(given.dtype())) return given;
  const DType type = promote(given.dtype(), size.dtype());
  const Value moved = cast(given, type) + cast(size, type);
  return select((given < 0) & (moved >= 0), moved, cast(given, type));
}

inline constexpr const char* bad_index =
    "use indices from minus the size of their axis up to one below that size.";

}  // namespace lanewise::detail::tensor
