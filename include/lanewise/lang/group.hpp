// Reductions and scans across a group, in the row-major order of its lanes. Each is also a barrier:
// the kernel states its group size, and every lane must reach it. The order of combining depends
// only on that size, so floats give the same bits on every device that has exact ones.
#pragma once

#include <vector>

#include "lanewise/lang/operators.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

#define LANEWISE_COMBINE(name, combine, part, rule)                                              \
  template <detail::Scalar T>                                                                    \
  auto name(const Var<T>& value, detail::Location where = detail::Location::here()) {            \
    using Number = detail::VarOf<detail::rule<Var<T>>()>;                                        \
    const Number number = value;                                                                 \
    return Number(detail::group_combine(detail::Op::combine, detail::GroupPart::part,            \
                                        number.handle(), where));                                \
  }                                                                                              \
  template <detail::IsValue V>                                                                   \
  Value name(const V& value, detail::Location where = detail::Location::here()) {                \
    const Value number = detail::convert_under(detail::rule##_rule, value);                      \
    return {detail::group_combine(detail::Op::combine, detail::GroupPart::part, number.handle(), \
                                  where),                                                        \
            number.dtype()};                                                                     \
  }

/// Over the whole group. Every lane gets the same result.
LANEWISE_COMBINE(group_sum, add, total, number_type)
LANEWISE_COMBINE(group_prod, mul, total, number_type)
LANEWISE_COMBINE(group_min, min, total, ordered_type)
LANEWISE_COMBINE(group_max, max, total, ordered_type)
/// Over this lane and those before it.
LANEWISE_COMBINE(group_inclusive_sum, add, inclusive, number_type)
LANEWISE_COMBINE(group_inclusive_prod, mul, inclusive, number_type)
LANEWISE_COMBINE(group_inclusive_min, min, inclusive, ordered_type)
LANEWISE_COMBINE(group_inclusive_max, max, inclusive, ordered_type)
/// The sum over the lanes before this one.
LANEWISE_COMBINE(group_exclusive_sum, add, exclusive, number_type)

#undef LANEWISE_COMBINE

/// How `group_scan` combines two values.
enum class ScanBy : std::uint8_t { sum, prod, min, max };

/// What a lane learns from the scan of one value.
struct Scanned {
  Value inclusive;  ///< Over this lane and those before it.
  Value exclusive;  ///< Over the lanes before it. For the first lane, an empty float sum is -0.
  Value total;      ///< Over the whole group.
};

/// Scans several values of one type at once, with as few barriers as one of them needs. Lanes talk
/// by shuffles within runs of `subgroup_size`, a power of two that must not exceed the device's
/// own. It changes only the speed, and 1 suits every device.
std::vector<Scanned> group_scan(ScanBy kind, const std::vector<Value>& values,
                                int subgroup_size = 1,
                                detail::Location where = detail::Location::here());

}  // namespace lanewise
LANEWISE_EXPORT_END
