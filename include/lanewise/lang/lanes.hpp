// Where a lane is in its launch. Each gives one value, or for `<N>` an array with one for each
// axis.
#pragma once

#include <array>
#include <utility>

#include "lanewise/lang/var.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

template <DType Type, int Rank>
auto query_axes(Op op, Location where) {
  static_assert(Rank >= 1 && Rank <= max_rank,
                "lanewise: a launch has 1 to 8 axes. Fix: merge some.");
  if constexpr (Rank == 1) {
    return VarOf<Type>(launch_query(op, Type, 0, 1, where));
  } else {
    return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      return std::array<VarOf<Type>, Rank>{
          VarOf<Type>(launch_query(op, Type, Axis, Rank, where))...};
    }(std::make_integer_sequence<int, Rank>());
  }
}

}  // namespace detail

#define LANEWISE_QUERY(name, op, type)                            \
  template <int Rank = 1>                                         \
  auto name(detail::Location where = detail::Location::here()) {  \
    return detail::query_axes<type, Rank>(detail::Op::op, where); \
  }

/// This lane's position in the launch. Axes of more than 2^31 lanes need `index64`.
LANEWISE_QUERY(index, index, int32)
LANEWISE_QUERY(index64, index, int64)
/// The size of the launch.
LANEWISE_QUERY(lane_count, lane_count, int32)
LANEWISE_QUERY(lane_count64, lane_count, int64)
/// This lane's position in its group, and the size of a group.
LANEWISE_QUERY(local_index, local_index, int32)
LANEWISE_QUERY(group_size, group_size, int32)
/// This group's position in the launch, and the number of groups.
LANEWISE_QUERY(group_index, group_index, int32)
LANEWISE_QUERY(group_count, group_count, int32)

#undef LANEWISE_QUERY

}  // namespace lanewise
LANEWISE_EXPORT_END
