#include "grid/grid_state.hpp"

#include "runtime/device/backlog.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/transfers.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::grid {

GridState::GridState(DeviceState& its_device, const GridOptions& options, DType its_type,
                     const Boundaries& boundaries)
    : GridLayout(its_device, options, its_type, boundaries), cells_(zeros()) {}

ArrayRef GridState::zeros() const {
  const ArrayRef array = allocate();
  clear_array(array);
  return array;
}

ArrayRef GridState::cells() const {
  const std::lock_guard lock(mutex_);
  return cells_;
}

ArrayRef GridState::spare() {
  const std::lock_guard lock(mutex_);
  const RecordingScope paused(nullptr);  // It is cleared once, not at each launch of a graph.
  if (spare_.allocation == nullptr) spare_ = zeros();
  return spare_;
}

void GridState::accept_spare() {
  const ArrayRef result = spare();
  before_write(*cells().allocation);
  {
    // Views and graphs refer to the memory itself. Only without any can the two change places.
    const std::lock_guard lock(mutex_);
    if (cells_.allocation.use_count() == 1 && active_recording(device) == nullptr)
      return std::swap(cells_, spare_);
  }
  copy_array(cells(), result);
}

Tensor GridState::view(const Box& box) const {
  ArrayRef array = part(cells(), box);
  array.layout.shape = to_shape(array.layout.shape, rank);
  array.layout.strides = to_shape(array.layout.strides, rank);
  return Storage::wrap(array);
}

}  // namespace lanewise::detail::grid
