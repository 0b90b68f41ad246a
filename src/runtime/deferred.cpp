#include "runtime/deferred.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "runtime/device_state.hpp"

namespace lanewise::detail {
namespace {

using WorkList = std::vector<std::weak_ptr<Deferred>>;

bool is_over(const std::weak_ptr<Deferred>& entry) {
  const std::shared_ptr<Deferred> work = entry.lock();
  return work == nullptr || !work->is_pending();
}

/// Sweeping whenever the list is full keeps it in proportion to the live work.
void append(WorkList& list, std::weak_ptr<Deferred> work) {
  if (list.size() == list.capacity()) {
    std::erase_if(list, is_over);
    list.reserve(2 * list.size() + 1);
  }
  list.push_back(std::move(work));
}

thread_local bool thread_is_ending = false;

/// Null once the thread's objects are being destroyed.
WorkList* thread_work(const DeviceState& device) {
  struct Lists {
    ~Lists() { thread_is_ending = true; }
    std::map<const DeviceState*, WorkList> by_device;
  };
  if (thread_is_ending) return nullptr;
  thread_local Lists lists;
  return &lists.by_device[&device];
}

}  // namespace

void PendingReaders::add(std::weak_ptr<Deferred> reader) {
  append(readers_, std::move(reader));
  empty_ = false;
}

WorkList PendingReaders::take() {
  std::erase_if(readers_, is_over);
  empty_ = true;
  return std::exchange(readers_, {});
}

void PendingReaders::start_all() {
  // The latest first: it may absorb earlier ones, which then end with it.
  for (const WorkList all = readers_;
       const std::weak_ptr<Deferred>& entry : all | std::views::reverse) {
    if (const std::shared_ptr<Deferred> reader = entry.lock()) reader->start();
  }
  std::erase_if(readers_, is_over);
  empty_ = readers_.empty();
}

bool PendingReaders::any_pending() const { return !std::ranges::all_of(readers_, is_over); }

void settle_readers(Allocation& allocation) {
  if (allocation.readers.is_empty()) return;
  const std::lock_guard lock(allocation.device.deferred_mutex);
  allocation.readers.start_all();
}

void note_deferred(const std::shared_ptr<Deferred>& work) {
  if (WorkList* list = thread_work(work->device)) append(*list, work);
}

void start_deferred(DeviceState& device, bool ends_recording) {
  WorkList* list = thread_work(device);
  if (list == nullptr || list->empty()) return;
  const std::lock_guard lock(device.deferred_mutex);
  // Chosen first, because starting one frees those that it consumes.
  WorkList chosen;
  for (const std::weak_ptr<Deferred>& entry : *list) {
    const std::shared_ptr<Deferred> work = entry.lock();
    if (work != nullptr && (ends_recording ? work->is_recorded() : !work->is_consumed()))
      chosen.push_back(entry);
  }
  for (; !chosen.empty(); chosen.pop_back()) {
    if (const std::shared_ptr<Deferred> work = chosen.back().lock()) work->start();
  }
  std::erase_if(*list, is_over);
}

}  // namespace lanewise::detail
