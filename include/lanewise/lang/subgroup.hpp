// Operations across a subgroup: the consecutive lanes of a group that the hardware runs together.
// Every lane of the subgroup must reach them. Lanes past the end of the launch take no part.
#pragma once

#include "lanewise/lang/operators.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The lanes in a full subgroup: a power of two, at most 64.
inline I32 subgroup_size() { return I32(detail::subgroup_query(detail::Op::subgroup_size)); }
/// This lane's position in its subgroup.
inline I32 subgroup_lane() { return I32(detail::subgroup_query(detail::Op::subgroup_lane)); }

/// This subgroup's position in its group. Ask for it after `index` in a launch with several axes.
inline I32 subgroup_index(detail::Location where = detail::Location::here()) {
  return I32(detail::subgroup_position(where));
}

#define LANEWISE_COMBINE(name, op, combine, rule)                                                  \
  template <detail::Scalar T>                                                                      \
  auto name(const Var<T>& value, detail::Location where = detail::Location::here()) {              \
    using Number = detail::VarOf<detail::rule<Var<T>>()>;                                          \
    const Number number = value;                                                                   \
    return Number(                                                                                 \
        detail::subgroup_combine(detail::Op::op, detail::Op::combine, number.handle(), where));    \
  }                                                                                                \
  template <detail::IsValue V>                                                                     \
  Value name(const V& value, detail::Location where = detail::Location::here()) {                  \
    const Value number = detail::convert_under(detail::rule##_rule, value);                        \
    return {detail::subgroup_combine(detail::Op::op, detail::Op::combine, number.handle(), where), \
            number.dtype()};                                                                       \
  }

/// Over the whole subgroup. Every lane gets the same result.
LANEWISE_COMBINE(subgroup_sum, subgroup_reduce, add, number_type)
LANEWISE_COMBINE(subgroup_prod, subgroup_reduce, mul, number_type)
LANEWISE_COMBINE(subgroup_min, subgroup_reduce, min, ordered_type)
LANEWISE_COMBINE(subgroup_max, subgroup_reduce, max, ordered_type)
/// Over this lane and those before it.
LANEWISE_COMBINE(subgroup_inclusive_sum, subgroup_scan, add, number_type)
LANEWISE_COMBINE(subgroup_inclusive_prod, subgroup_scan, mul, number_type)
LANEWISE_COMBINE(subgroup_inclusive_min, subgroup_scan, min, ordered_type)
LANEWISE_COMBINE(subgroup_inclusive_max, subgroup_scan, max, ordered_type)

#undef LANEWISE_COMBINE

/// The value in lane `lane` of the subgroup, or this lane's own if there is no such lane.
template <detail::Scalar T>
Var<T> subgroup_shuffle(const Var<T>& value, const I32& lane,
                        detail::Location where = detail::Location::here()) {
  return Var<T>(detail::subgroup_read(value.handle(), lane.handle(), where));
}
template <detail::IsValue V>
Value subgroup_shuffle(const V& value, const I32& lane,
                       detail::Location where = detail::Location::here()) {
  return {detail::subgroup_read(value.handle(), lane.handle(), where), value.dtype()};
}

/// The sum over the lanes before this one.
template <detail::KernelScalar V>
auto subgroup_exclusive_sum(const V& value, detail::Location where = detail::Location::here()) {
  const auto before =
      subgroup_shuffle(subgroup_inclusive_sum(value, where), subgroup_lane() - 1, where);
  return select(subgroup_lane() == 0, 0, before);
}

/// Bit k tells whether `condition` holds in lane k.
inline U64 subgroup_ballot(const Bool& condition,
                           detail::Location where = detail::Location::here()) {
  return U64(detail::subgroup_vote(condition.handle(), where));
}
/// Whether it holds in any lane, and whether in all.
inline Bool subgroup_any(const Bool& condition, detail::Location where = detail::Location::here()) {
  return Bool(detail::subgroup_combine(detail::Op::subgroup_reduce, detail::Op::bit_or,
                                       condition.handle(), where));
}
inline Bool subgroup_all(const Bool& condition, detail::Location where = detail::Location::here()) {
  return !subgroup_any(!condition, where);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
