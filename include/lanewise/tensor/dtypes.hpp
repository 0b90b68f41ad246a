// The array API standard's questions about element types.
#pragma once

#include <span>
#include <string_view>

#include "lanewise/core/dtype.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// What `finfo` gives. `eps` is the step from 1 to the next number, and `min` is `-max`.
struct FloatInfo {
  int bits;
  double eps, max, min, smallest_normal;
  DType dtype;
};
/// The limits of a float, or of a complex number's parts. Throws `TypeError` for other types.
FloatInfo finfo(DType type);

/// What `iinfo` gives.
struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
  DType dtype;
};
/// The limits of an integer type. Throws `TypeError` for other types.
IntegerInfo iinfo(DType type);

/// Whether a type is of a kind. `kind` is "bool", "signed integer", "unsigned integer", "integral",
/// "real floating", "complex floating" or "numeric".
bool isdtype(DType type, std::string_view kind);

/// The type in which tensors of some types meet, and host numbers of others.
DType result_type(std::span<const DType> tensors, std::span<const DType> numbers = {});
inline DType result_type(std::initializer_list<DType> tensors) {
  return result_type(std::span(tensors));
}
/// Whether promotion takes one type to the other.
inline bool can_cast(DType from, DType to) { return result_type({from, to}) == to; }

}  // namespace lanewise
LANEWISE_EXPORT_END
