// Reductions and scans across a group, in the row-major order of its lanes. Each is also a barrier:
// the kernel states its group size, and every lane must reach it. The order of combining depends
// only on that size, so floats give the same bits on every device that has exact ones.
#pragma once

#include "lanewise/lang/operators.hpp"

namespace lanewise {

#define LANEWISE_COMBINE(name, combine, part)                                           \
  template <detail::Scalar T>                                                           \
  Var<T> name(const Var<T>& value, detail::Location where = detail::Location::here()) { \
    static_assert(detail::number_type<Var<T>>() == dtype_of<T>);                        \
    return Var<T>(detail::group_combine(detail::Op::combine, detail::GroupPart::part,   \
                                        value.handle(), where));                        \
  }

/// Every lane gets the same result.
LANEWISE_COMBINE(group_sum, add, total)
LANEWISE_COMBINE(group_prod, mul, total)
LANEWISE_COMBINE(group_min, min, total)
LANEWISE_COMBINE(group_max, max, total)
/// Over this lane and those before it.
LANEWISE_COMBINE(group_inclusive_sum, add, inclusive)
LANEWISE_COMBINE(group_inclusive_prod, mul, inclusive)
LANEWISE_COMBINE(group_inclusive_min, min, inclusive)
LANEWISE_COMBINE(group_inclusive_max, max, inclusive)
/// The sum over the lanes before this one.
LANEWISE_COMBINE(group_exclusive_sum, add, exclusive)

#undef LANEWISE_COMBINE

}  // namespace lanewise
