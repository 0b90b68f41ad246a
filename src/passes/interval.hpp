// Interval arithmetic on the IR's integers.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// The whole numbers from `low` to `high`. Bools are 0 and 1.
struct Interval {
  __extension__ using Bound = __int128;
  Bound low = 0;
  Bound high = 0;

  /// Every value of a type. For a float it is a stand-in that decides nothing.
  static Interval of_type(DType type);
  static Interval exactly(DType type, Bits bits);

  bool is_empty() const { return low > high; }
  bool is(Bound value) const { return low == value && high == value; }
  bool holds(const Interval& other) const { return low <= other.low && other.high <= high; }
  Interval hull(const Interval& other) const;
  Interval meet(const Interval& other) const;
};

/// The results of an integer operation other than `select` on these operands.
Interval apply_interval(Op op, DType result, const Interval& a, const Interval& b);
/// Whether the exact result of one that is not a comparison may lie outside its type.
bool may_wrap(Op op, DType result, const Interval& a, const Interval& b);

}  // namespace lanewise::detail::passes
