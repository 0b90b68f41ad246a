#include "grid/cells.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/complex.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::grid {
namespace {

Tensor padded(const GridState& plane) { return plane.view(plane.padded()); }

}  // namespace

Cells::Cells(DeviceState& device, const GridOptions& options, CellType its_type,
             std::span<const Boundaries> boundaries)
    : type(std::move(its_type)) {
  for (const CellType& member : type.members) {
    members.push_back(
        std::make_shared<Cells>(device, options, member, boundaries.subspan(planes.size())));
    planes.insert(planes.end(), members.back()->planes.begin(), members.back()->planes.end());
  }
  if (!members.empty()) return;
  for (const Field& field : type.element.fields) {
    own_.push_back(
        std::make_unique<GridState>(device, options, field.type, boundaries[planes.size()]));
    planes.push_back(own_.back().get());
  }
}

void Cells::require_numbers(const char* action) const {
  if (members.empty()) return;
  throw TypeError(
      fmt::format("{}: the cells of this grid are {}, and not numbers.", action, type.element.name),
      "take one member's grid with member, or move whole cells with scatter and gather.");
}

Tensor Cells::view(bool with_halo) {
  require_numbers(with_halo ? "padded" : "interior");
  const GridState& grid = geometry();
  Tensor all = own_.size() == 1 ? grid.view(with_halo ? grid.padded() : grid.interior()) : joined();
  if (own_.size() == 1 && type.shape.rank() == 0) return all;
  Shape shape;
  std::vector<Subscript> inside;
  const Shape halo = to_shape(grid.halo, grid.rank);
  for (int axis = 0; axis < grid.rank; ++axis) {
    shape.push_back(all.shape()[axis]);
    inside.emplace_back(Slice{halo[axis], shape[axis] - halo[axis]});
  }
  for (const std::int64_t size : type.shape) shape.push_back(size);
  if (is_complex(type.dtype)) shape.push_back(2);
  all = is_complex(type.dtype) ? view_as_complex(reshape(all, shape)) : reshape(all, shape);
  return with_halo || own_.size() == 1 ? all : all.subscript(inside);
}

Tensor Cells::stacked() const {
  std::vector<Tensor> parts;
  parts.reserve(planes.size());
  for (const GridState* plane : planes) parts.push_back(padded(*plane));
  return stack(parts, -1);
}

Tensor Cells::joined() {
  const std::lock_guard lock(mutex_);
  if (joined_.allocation == nullptr) {
    const RecordingScope paused(nullptr);  // It is filled once, not at each launch of a graph.
    joined_ = contiguous(stacked()).evaluated();
  }
  return Storage::wrap(joined_);
}

// A graph always goes through the joined form, since a view may be taken between two launches.
void Cells::split() {
  for (const std::shared_ptr<Cells>& member : members) member->split();
  if (own_.size() < 2) return;
  if (const std::lock_guard lock(mutex_); joined_.allocation == nullptr && !is_recording()) return;
  {
    const Tensor all = joined();
    for (int k = 0; k < std::ssize(planes); ++k) padded(*planes[k]).assign(all(ellipsis, k));
  }
  const std::lock_guard lock(mutex_);
  if (joined_.allocation.use_count() == 1 && !is_recording()) joined_ = {};
}

void Cells::join() {
  for (const std::shared_ptr<Cells>& member : members) member->join();
  if (const std::lock_guard lock(mutex_); joined_.allocation == nullptr) return;
  joined().assign(stacked());
}

}  // namespace lanewise::detail::grid
