// The order of sorting, as that of unsigned integers.
#pragma once

#include <cmath>

#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

/// Elements are moved as bit patterns, so that no driver flushes a subnormal or changes a NaN.
struct Order {
  DType type;
  bool descending = false;

  DType pattern_type() const { return unsigned_of_size(size_of(type)); }
  /// One whose key is all ones.
  Bits last_pattern() const {
    const Bits sign = Bits{1} << (bits_of(type) - 1);
    if (is_float(type)) return sign - 1;
    return (descending ? 0 : 2 * sign - 1) ^ (is_signed(type) ? sign : 0);
  }

  /// An integer whose low `bits_of(type)` bits ascend as the elements should.
  Value key_of(const Value& pattern) const {
    const Value bits = cast(pattern, size_of(type) == 8 ? uint64 : uint32);
    const Bits sign = Bits{1} << (bits_of(type) - 1);
    const Bits ones = 2 * sign - 1;
    if (!is_float(type))
      return bits ^ bits.like((is_signed(type) ? sign : 0) ^ (descending ? ones : 0));
    const Value size = bits & bits.like(sign - 1);
    const Value middle = bits.like(sign);
    const Value is_low = descending ? bits < sign : bits >= sign;
    return select(size > convert(INFINITY, type), bits.like(ones),
                  select(is_low, middle - size, middle + size));
  }

  /// The reverse, in the low bits. Every zero becomes +0, and every NaN one NaN.
  Value pattern_of(const Value& key) const {
    if (!is_float(type)) return key_of(key);
    const Value middle = key.like(Bits{1} << (bits_of(type) - 1));
    const Value low = middle - key;
    const Value high = key - middle;
    return select(descending ? key <= middle : key < middle, descending ? low : low | middle,
                  descending ? high | middle : high);
  }
};

}  // namespace lanewise::detail::tensor
