#include "runtime/work/borrowed_arrays.hpp"

#include <array>
#include <cmath>

#include "core/report.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail {
namespace {

/// Whether it certainly repeats elements, as a broadcast or a sliding window does.
bool repeats_elements(const Layout& layout) {
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] == 0) return true;
  }
  return layout.shape.size() > layout.last() + 1;
}

}  // namespace

Layout borrowed_layout(const Shape& shape, const std::int64_t* strides, int element_bytes) {
  Layout layout = Layout::contiguous(shape);
  if (shape.size() == 0) return layout;
  double elements = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (strides != nullptr && shape[axis] > 1) layout.strides[axis] = strides[axis];
    elements +=
        std::abs(static_cast<double>(layout.strides[axis])) * static_cast<double>(shape[axis] - 1);
  }
  if (elements * element_bytes >= 0x1p62) {
    throw ValueError(fmt::format("the shape {} with the strides {} spans more than 2^62 bytes.",
                                 to_string(shape), to_string(layout.strides)),
                     "give the array's real shape, and its strides in elements.");
  }
  layout.offset = -layout.first();
  return layout;
}

ArrayRef borrow_array(DeviceState& device, const ElementType& element, std::uint64_t origin,
                      const Layout& layout, std::shared_ptr<void> lender, bool writable) {
  const auto bytes = static_cast<std::size_t>(layout.last() + 1) * element.size;
  auto block = std::make_unique<Block>(
      Block{device.backend->borrow(origin - layout.offset * element.size, bytes),
            MemoryKind::device, bytes});
  block->lender = std::move(lender);
  return {std::make_shared<Allocation>(device, device.pool, std::move(block), bytes), &element,
          layout, writable && !repeats_elements(layout)};
}

void note_arrival(const ArrayRef& array) {
  DeviceState& device = array.allocation->device;
  const std::array touches{Touch{&array.allocation, true}};
  if (capturing_stream(device, peer_streams(device, touches))) return;
  const Submission arrival(device, touches);
}

void share_array(const ArrayRef& array) {
  DeviceState& device = array.allocation->device;
  require_may_wait(device);
  require_exportable(*array.allocation);
  Memory& memory = *array.allocation->block->memory;
  if (memory.address == 0) {
    throw Unsupported(fmt::format("an array on {} has no address to share.", device.info.name),
                      "move it to another device first, as in x.to(lw::Device(\"cpu\")).");
  }
  array.allocation->is_shared = true;
  // As a write, because the other code may make one.
  const std::array touches{Touch{&array.allocation, true, true}};
  {
    const Submission submission(device, touches);
    memory.assume_written();
  }
  if (!device.backend->runs_on_host) return;
  finish_and_collect(ThreadChoice::route(device).stream);
  throw_read_fault(*array.allocation);
}

}  // namespace lanewise::detail
