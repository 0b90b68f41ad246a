// Where a lane is in a launch whose rank is chosen while the program runs.
#pragma once

#include <vector>

#include "lanewise/lang/value.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The questions of lanes.hpp, with the axis as an argument.
class AnyLanes {
 public:
  /// Gives the kernel that is being recorded this rank. `index_type` is int32 or int64.
  explicit AnyLanes(int rank, DType index_type = int32,
                    detail::Location where = detail::Location::here());

  /// What it was made with.
  int rank() const { return rank_; }
  DType index_type() const { return index_type_; }

  /// The answers of the functions with these names, in the index type.
  Value index(int axis = 0) const { return query(detail::Op::index, index_type_, axis); }
  Value lane_count(int axis = 0) const { return query(detail::Op::lane_count, index_type_, axis); }
  Value group_index(int axis = 0) const {
    return query(detail::Op::group_index, index_type_, axis);
  }
  Value group_count(int axis = 0) const {
    return query(detail::Op::group_count, index_type_, axis);
  }
  /// The index on every axis.
  std::vector<Value> position() const;

  /// These are int32.
  Value local_index(int axis = 0) const { return query(detail::Op::local_index, int32, axis); }
  Value group_size(int axis = 0) const { return query(detail::Op::group_size, int32, axis); }

 private:
  Value query(detail::Op op, DType type, int axis) const;

  int rank_;
  DType index_type_;
  detail::Location where_;
};

/// This lane's position in its group, in row-major order. Ask for it after `index` in a launch with
/// several axes, unless the kernel states its group size.
I32 flat_local_index();

/// The group size that the kernel states, for the host's code. It has no axes if there is none.
Shape stated_group();

}  // namespace lanewise
LANEWISE_EXPORT_END
