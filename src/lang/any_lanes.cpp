#include "lanewise/lang/any_lanes.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lang/refusal.hpp"

namespace lanewise {

using namespace detail;

AnyLanes::AnyLanes(int rank, DType index_type, Location where)
    : rank_(rank), index_type_(index_type), where_(where) {
  if (rank < 1 || rank > max_rank || (index_type != int32 && index_type != int64)) {
    refuse(
        fmt::format("a launch is given {} axes, with indices of {}.", rank, to_string(index_type)),
        fmt::format("use 1 to {} axes, and int32 or int64.", max_rank), where);
  }
  int& known = Recorder::current().builder.program().rank;
  if (known != 0 && known != rank) {
    refuse(fmt::format("a launch is given {} axes, but has {} elsewhere in the kernel or in its "
                       "group size.",
                       rank, known),
           "use one number of axes throughout.", where);
  }
  known = rank;
}

Value AnyLanes::query(Op op, DType type, int axis) const {
  if (axis < 0 || axis >= rank_) {
    refuse(fmt::format("the launch has rank {}, so it has no axis {}.", rank_, axis),
           "ask for an axis below the rank.", where_);
  }
  return {launch_query(op, type, axis, rank_, where_), type};
}

std::vector<Value> AnyLanes::position() const {
  std::vector<Value> indices;
  indices.reserve(rank_);
  for (int axis = 0; axis < rank_; ++axis) indices.push_back(index(axis));
  return indices;
}

I32 flat_local_index() {
  Recorder& recorder = Recorder::current();
  int& rank = recorder.builder.program().rank;
  rank = std::max(rank, 1);
  return I32(recorder.hold(recorder.builder.flat_local_index()));
}

Shape stated_group() { return Recorder::current().builder.program().group; }

}  // namespace lanewise
