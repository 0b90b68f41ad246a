// Which host numbers a tensor's type can take.
#pragma once

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::tensor {

/// The number in `type`. A float is truncated to an integer, and rounded to a narrower float.
/// Throws `ValueError` for NaN, an infinity or any other number beyond an integer type.
LANEWISE_EXPORT Number stored_as(const TensorOperand& number, DType type, const char* action);
inline Number stored_as(Number number, DType type, const char* action) {
  return stored_as(TensorOperand(number), type, action);
}

/// Whether `stored_as` takes every value of one type to the other.
bool always_fits(DType from, DType to);
/// Throws unless it takes every element.
LANEWISE_EXPORT void require_fit(const HostArray& host, DType type, const char* action);

/// Whether float32 holds numbers, to its precision, of which this is the largest magnitude.
LANEWISE_EXPORT bool fits_default_float(double largest);
/// For numbers that get float32 only because no type was stated. Throws unless it holds them.
LANEWISE_EXPORT void require_default_floats(std::span<const Number> numbers, const char* action);

}  // namespace lanewise::detail::tensor
