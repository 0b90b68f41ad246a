// What all kinds of pass share.
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {

Value shifted(const Value& key, const Value& shift) {
  // The mask spares the shift its test for counts past the width.
  return cast(key >> (cast(shift, key.dtype()) & (bits_of(key.dtype()) - 1)), int32);
}

Value bit_width(const Value& x) { return -cast(countl_zero(x), int32) + bits_of(x.dtype()); }

Value PassArguments::digit_of(const Value& pattern) const {
  const Value key = order.key_of(pattern);
  return shifted(key, shift) & (RadixPass::digits - 1);
}

Value PassArguments::origin_of(const Value& row, const Value& place) const {
  return positions ? cast(positions(row, place), place.dtype()) : place;
}

}  // namespace lanewise::detail::tensor
