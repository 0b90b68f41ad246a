#include "runtime/work/transfers.hpp"

#include <array>

#include "runtime/streams/interruption.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail {
namespace {

/// Holds back writes to an allocation, from a submission until the end of its download. The
/// device's lock must not be taken meanwhile, because a writer waits with it.
class Reading {
 public:
  Reading(const Submission& start, Allocation& source, std::uint64_t& position) : source_(source) {
    position = start.stream.submitted;
    ++source_.downloads;
  }
  ~Reading() {
    if (--source_.downloads == 0) source_.downloads.notify_all();
  }
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;

 private:
  Allocation& source_;
};

}  // namespace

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
    const RecordingScope paused(nullptr);
    submit(device, std::array{Touch{&to.allocation, true}}, "upload",
           [&](Queue& queue) { queue.upload(origin_of(to), source, bytes); });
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
  require_exportable(*source.allocation);
  const std::array touches{Touch{&source.allocation, false}};
  StreamState& stream = Submission(device, touches).stream;
  std::uint64_t position = 0;
  const std::size_t bytes = bytes_in(source);
  wait_interruptibly(device, stream);
  // With a profile, so that the span shows the copy alone.
  if (bytes == 0 || DeviceProfile::enabled()) position = finish(device, stream);
  if (bytes != 0) {
    device.pool.with_room([&] {
      const HostSpan span("copy", "download");
      // Ordered again, because another thread may have written meanwhile.
      const Reading reading(Submission(device, touches), *source.allocation, position);
      stream.queue->download(target, origin_of(source), bytes);
    });
  }
  collect(stream, position);
  device.pool.borrowed.give_back();
  throw_read_fault(*source.allocation);
}

void copy_observed(const ArrayRef& target, const ArrayRef& source) {
  Observer* const following = observer();
  following != nullptr ? following->copy(target, source) : copy_array(target, source);
}

}  // namespace lanewise::detail
