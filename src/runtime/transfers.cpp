#include "runtime/transfers.hpp"

#include <array>

#include "runtime/interruption.hpp"
#include "runtime/submit.hpp"

namespace lanewise::detail {

std::size_t bytes_in(const ArrayRef& array) {
  return static_cast<std::size_t>(array.layout.shape.size()) * array.element->size;
}

ArrayRef view_as(const ArrayRef& array, const ElementType& element) {
  const std::int64_t offset = array.layout.offset * array.element->size / element.size;
  return {array.allocation, &element, Layout::contiguous(bytes_in(array) / element.size, offset),
          array.writable};
}

void clear_array(const ArrayRef& target) {
  const std::size_t bytes = bytes_in(target);
  if (bytes == 0) return;
  submit(target.allocation->device, std::array{Touch{&target.allocation, true}}, "clear",
         [to = origin_of(target), bytes](Queue& queue) { queue.zero(to, bytes); });
}

void copy_array(const ArrayRef& target, const ArrayRef& source) {
  const std::size_t bytes = bytes_in(target);
  if (bytes == 0) return;
  DeviceState& device = target.allocation->device;
  if (share_bytes(target, source)) {
    const ArrayRef between = allocate_array(device, *source.element, source.layout.shape);
    copy_array(between, source);
    return copy_array(target, between);
  }
  submit(device, std::array{Touch{&source.allocation, false}, Touch{&target.allocation, true}},
         "copy", [to = origin_of(target), from = origin_of(source), bytes](Queue& queue) {
           queue.copy(to, from, bytes);
         });
}

void upload_array(const ArrayRef& target, const void* source) {
  const std::size_t bytes = bytes_in(target);
  if (bytes == 0) return;
  DeviceState& device = target.allocation->device;
  const auto send = [&](const ArrayRef& to) {
    Submission(device, std::array{Touch{&to.allocation, true}})
        .run("copy", "upload", [&](Queue& queue) { queue.upload(origin_of(to), source, bytes); });
  };
  if (active_recording(device) == nullptr) return send(target);
  // A graph freezes the data, as it does scalars. Its launches may be unordered, hence the wait.
  const ArrayRef frozen = allocate_array(device, *target.element, target.layout.shape);
  send(frozen);
  wait_until_idle(device, *frozen.allocation->block);
  copy_array(target, frozen);
}

void download_array(void* target, const ArrayRef& source) {
  DeviceState& device = source.allocation->device;
  require_may_wait(device);
  StreamState& stream = ThreadChoice::route(device).stream;
  const std::uint64_t position =
      Submission(device, std::array{Touch{&source.allocation, false}}).stream.submitted;
  const std::size_t bytes = bytes_in(source);
  wait_interruptibly(stream);
  if (bytes == 0) {
    finish(stream);
  } else {
    if (DeviceProfile::enabled()) finish(stream);  // So that the span shows the copy alone.
    const HostSpan span("copy", "download");
    stream.queue->download(target, origin_of(source), bytes);
  }
  collect(stream, position);
  device.loans.give_back();
}

}  // namespace lanewise::detail
