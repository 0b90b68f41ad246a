// The order of sorting, as that of unsigned integers.
#pragma once

#include <cmath>

#include "ir/builder.hpp"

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
  ir::Expr key_of(ir::Expr pattern) const {
    ir::Builder& out = *pattern.builder;
    const ir::Expr bits = pattern.cast(size_of(type) == 8 ? uint64 : uint32);
    const Bits sign = Bits{1} << (bits_of(type) - 1);
    const Bits ones = 2 * sign - 1;
    if (!is_float(type)) return bits ^ ((is_signed(type) ? sign : 0) ^ (descending ? ones : 0));
    const ir::Expr size = bits & (sign - 1);
    const ir::Expr middle = bits.like(sign);
    const ir::Expr is_low = descending ? bits < sign : bits >= sign;
    return out.select(size > convert(INFINITY, type), bits.like(ones),
                      out.select(is_low, middle - size, middle + size));
  }

  /// The reverse, for 32 or 64 bits. Every zero becomes +0, and every NaN one NaN.
  ir::Expr pattern_of(ir::Expr key) const {
    if (!is_float(type)) return key_of(key);
    const ir::Expr middle = key.like(Bits{1} << (bits_of(type) - 1));
    const ir::Expr low = middle - key;
    const ir::Expr high = key - middle;
    return key.builder->select(descending ? key <= middle : key < middle,
                               descending ? low : low | middle, descending ? high | middle : high);
  }
};

}  // namespace lanewise::detail::tensor
