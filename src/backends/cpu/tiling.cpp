#include "backends/cpu/tiling.hpp"

#include <algorithm>

namespace lanewise::detail::cpu {
namespace {

/// A kernel that walks down columns touches a cache line for each lane of a row. With rows this
/// short, the lines are still cached when the next rows use the rest of them.
constexpr std::int64_t strided_row = 16;
constexpr std::int64_t strided_rows = 256;

std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return a <= b ? 1 : b == 1 ? a : (a - 1) / b + 1;  // A division is slow beside a brief launch.
}

}  // namespace

llvm_ir::Box whole_box(const llvm_ir::LaunchInfo& launch_info, const Geometry& geometry) {
  llvm_ir::Box box;
  const bool flatten = geometry.lanes.rank() != launch_info.rank;
  for (int axis = 0; axis < launch_info.rank; ++axis) {
    box.begin[axis] = 0;
    box.end[axis] = box.lanes[axis] = flatten ? geometry.lanes.size() : geometry.lanes[axis];
    if (launch_info.grouped == 0) continue;
    box.group[axis] = flatten ? geometry.group.size() : geometry.group[axis];
    box.end[axis] = divide_up(box.lanes[axis], box.group[axis]);
  }
  return box;
}

Tiling::Tiling(const llvm_ir::LaunchInfo& launch_info, const llvm_ir::Box& whole,
               std::int64_t wanted)
    : whole_(whole), rank_(static_cast<int>(launch_info.rank)) {
  const int last = rank_ - 1;
  const bool narrow = launch_info.strided != 0 && launch_info.grouped == 0 && rank_ > 1;
  for (int axis = 0; axis <= last; ++axis) {
    std::int64_t size = divide_up(whole.end[axis], divide_up(wanted, count_));
    if (narrow && whole.end[last] > strided_row) {
      size = axis == last       ? std::max(strided_row, launch_info.lanes)
             : axis == last - 1 ? strided_rows
                                : 1;
    } else if (axis == last && launch_info.grouped == 0) {
      size = divide_up(size, launch_info.lanes) * launch_info.lanes;
    }
    sizes_[axis] = size;
    counts_[axis] = divide_up(whole.end[axis], size);
    count_ *= counts_[axis];
    if (size > 1) wanted = count_;
  }
}

llvm_ir::Box Tiling::operator[](std::int64_t piece) const {
  llvm_ir::Box box = whole_;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    if (counts_[axis] == 1) continue;
    box.begin[axis] = piece % counts_[axis] * sizes_[axis];
    box.end[axis] = std::min(box.begin[axis] + sizes_[axis], whole_.end[axis]);
    piece /= counts_[axis];
  }
  return box;
}

llvm_ir::Box Tiling::take(std::int64_t& piece, std::int64_t stop) const {
  llvm_ir::Box box = (*this)[piece];
  int axis = rank_ - 1;
  while (axis > 0 && counts_[axis] == 1) --axis;
  const std::int64_t taken = std::min(stop - piece, counts_[axis] - piece % counts_[axis]);
  box.end[axis] = std::min(box.begin[axis] + taken * sizes_[axis], whole_.end[axis]);
  piece += taken;
  return box;
}

}  // namespace lanewise::detail::cpu
