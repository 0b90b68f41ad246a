#include "lanewise/compute/buffer.hpp"

#include <cstring>

#include "compute/host_transfers.hpp"
#include "core/report.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/work/event_state.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/transfers.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail {
namespace {

using lanewise::to_string;

void require_same_size(const ArrayRef& buffer, std::size_t count, const char* action) {
  if (static_cast<std::size_t>(buffer.layout.shape.size()) == count) return;
  throw ValueError(fmt::format("a buffer of {} elements cannot be {} {} elements.",
                               buffer.layout.shape.size(), action, count),
                   "make the sizes equal; slice(begin, end) gives a part of a buffer.");
}

void require_writable(const ArrayRef& buffer) {
  if (!buffer.writable)
    throw ValueError("a read-only view is written to.",
                     "write to the buffer that the view came from.");
}

}  // namespace

Device BufferBase::device() const { return Device(array_.allocation->device); }

ArrayRef make_buffer(const Device& device, const ElementType& element, const Shape& shape,
                     const void* values, bool zeroed) {
  free_backlog_memory(device.state());
  ArrayRef array = allocate_array(device.state(), element, shape);
  const auto fill = [&] {
    if (values != nullptr) upload_array(array, values);
    if (zeroed) clear_array(array);
  };
  if (active_recording(device.state()) != nullptr) {
    // Each replay fills it anew, and it is also valid before the first.
    const RecordingScope paused(nullptr);
    fill();
  }
  fill();
  array.allocation->awaits_graph = false;
  return array;
}

ArrayRef make_pinned(const Device& device, const ElementType& element, const Shape& shape,
                     bool zeroed) {
  ArrayRef array = allocate_array(device.state(), element, shape, MemoryKind::pinned);
  wait_until_idle(device.state(), *array.allocation->block);
  if (zeroed) std::memset(origin_of(array).memory->host, 0, shape.size() * element.size);
  return array;
}

ArrayRef slice_buffer(const ArrayRef& array, std::int64_t begin, std::int64_t end) {
  const Shape& shape = array.layout.shape;
  if (shape.rank() == 0 || begin < 0 || begin > end || end > shape[0]) {
    throw ValueError(
        fmt::format("the slice from {} to {} is outside a buffer of shape {}.", begin, end,
                    to_string(shape)),
        "give a begin and an end with 0 <= begin <= end <= the size of the first axis.");
  }
  ArrayRef part = array;
  part.layout.shape[0] = end - begin;
  // An empty view keeps its origin inside the allocation.
  if (!part.layout.is_empty()) part.layout.offset += begin * array.layout.strides[0];
  return part;
}

ArrayRef reshape_buffer(const ArrayRef& array, const Shape& shape) {
  ArrayRef view = array;
  view.layout = layout_for(array.layout.shape.size(), shape);
  view.layout.offset = array.layout.offset;
  return view;
}

void write_buffer(const ArrayRef& target, const void* values, std::size_t count) {
  require_writable(target);
  require_same_size(target, count, "written from");
  write_from_host(target, values);
}

void read_buffer(void* values, std::size_t count, const ArrayRef& source) {
  require_same_size(source, count, "read into");
  read_to_host(values, source);
}

void copy_buffer(const ArrayRef& target, const ArrayRef& source) {
  require_writable(target);
  require_same_size(target, source.layout.shape.size(), "written from");
  if (&target.allocation->device != &source.allocation->device) {
    throw ValueError(
        fmt::format("a buffer of {} is copied to one of {}.", source.allocation->device.info.name,
                    target.allocation->device.info.name),
        "go through the host, as in target.write(source.read()).");
  }
  copy_observed(target, source);
}

void* settle_pinned(const ArrayRef& array) {
  require_may_wait(array.allocation->device);
  wait_until_idle(array.allocation->device, *array.allocation->block, collect);
  require_written(*array.allocation);
  throw_read_fault(*array.allocation);
  const Place origin = origin_of(array);
  return origin.memory->host + origin.offset;
}

Download::Download(const ArrayRef& source) {
  DeviceState& device = source.allocation->device;
  require_may_wait(device);
  require_exportable(*source.allocation);
  staging = allocate_array(device, *source.element, source.layout.shape, MemoryKind::pinned);
  copy_array(staging, source);
  finished = std::make_shared<EventState>(device, ThreadChoice::hold_stream(device), false);
}

bool Download::ready() const { return finished->done(); }

const void* Download::wait() const {
  finished->wait();
  throw_read_fault(*staging.allocation);
  return origin_of(staging).memory->host;
}

}  // namespace lanewise::detail
