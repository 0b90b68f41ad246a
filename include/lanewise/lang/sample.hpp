// The types of `sample`, and the call that records it, for C++ and Python alike. Internal.
#pragma once

#include "lanewise/lang/boundary.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

/// Of a position in an image whose components have the type `held`.
constexpr DType coordinate_type(DType held, DType default_float) {
  return held == float32 || held == float64 ? held : default_float;
}

/// Of the result's components.
constexpr DType sampled_type(DType held, DType coordinate) {
  return size_of(held) == 8 ? float64 : coordinate;
}

/// Gives each component, interpolated along the array's last two axes. `leading` has an index for
/// each axis before those. `y` and `x` have the `coordinate_type`.
void sample_image(ArrayHandle image, std::span<const Operand> leading, Handle y, Handle x,
                  const Boundaries& boundaries, Location where, Handle* fields);

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
