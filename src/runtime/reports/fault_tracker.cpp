#include "runtime/reports/fault_tracker.hpp"

#include <algorithm>

#include "ir/report_format.hpp"

namespace lanewise::detail {
namespace {

namespace record = ir::fault_record;

constexpr int most_slots = 256;
constexpr std::size_t most_steps = 512;
/// Where the host must wait to see a fault queue, it does so once this many batches are open.
constexpr std::size_t most_unseen_batches = 8;

}  // namespace

Queue& FaultTracker::queue() {
  if (queue_ == nullptr) queue_ = device_.backend->create_queue();
  return *queue_;
}

int FaultTracker::slots_in_batch() const { return device_.backend->runs_on_host ? 1 : most_slots; }

FaultTracker::Batch& FaultTracker::batch_with_room() {
  if (open_ != 0) {
    Batch& last = batches_[open_ - 1];
    if (last.slots_used < slots_in_batch() && last.steps.size() < most_steps) return last;
    for (Reach& reach : last.reaches) {
      if (device_.backend->maps_pinned && reach.position > reach.stream->completed)
        reach.fence = reach.stream->queue->signal(false);
    }
    if (device_.backend->maps_pinned || open_ >= most_unseen_batches) drop_or_drain();
  }
  if (open_ == batches_.size()) {
    Batch& added = batches_.emplace_back();
    added.steps.reserve(slots_in_batch());
    added.uses.reserve(4 * static_cast<std::size_t>(slots_in_batch()));
  }
  is_open_.store(true, std::memory_order_relaxed);
  return batches_[open_++];
}

FaultTracker::Slot FaultTracker::take_slot() {
  Batch& batch = batch_with_room();
  if (batch.fault_queue == nullptr)
    batch.fault_queue = std::make_shared<FaultQueue>(device_, slots_in_batch());
  batch.fault_queue->make_ready(queue());
  return {batch.fault_queue.get(), batch.slots_used};
}

FaultTracker::Slot FaultTracker::use(const RecordedWork& graph) {
  if (graph.fault_queue == nullptr) return {};
  Batch& batch = batch_with_room();
  graph.fault_queue->make_ready(queue());
  if (std::ranges::count(batch.others, graph.fault_queue) == 0)
    batch.others.push_back(graph.fault_queue);
  return {graph.fault_queue.get(), 0};
}

bool FaultTracker::note(StreamState& stream, std::span<const Touch> touches, Slot slot) {
  if (slot.fault_queue == nullptr && open_ == 0) return false;
  if (slot.fault_queue != nullptr) prints_.expect(slot.fault_queue->printers());
  const bool is_over = device_.backend->runs_on_host;
  if (is_over && (slot.fault_queue == nullptr || !slot.fault_queue->may_hold_faults())) {
    drop_or_drain();
    return false;
  }
  Batch& batch = slot.fault_queue != nullptr ? batches_[open_ - 1] : batch_with_room();
  for (const Touch& touch : touches)
    batch.uses.push_back({*touch.allocation, touch.allocation->get(), touch.reads, touch.writes});
  batch.steps.push_back(
      {touches.size(), slot, slot.fault_queue != nullptr ? inbox_of_thread() : nullptr});
  if (slot.fault_queue == nullptr) return false;
  if (slot.fault_queue == batch.fault_queue.get()) ++batch.slots_used;
  auto reach = std::ranges::find(batch.reaches, &stream, &Reach::stream);
  if (reach == batch.reaches.end()) reach = batch.reaches.insert(reach, {&stream, 0, nullptr});
  reach->position = stream.submitted;
  if (is_over) drain();
  return is_over;
}

bool FaultTracker::may_hold_faults(const Batch& batch) {
  return (batch.slots_used != 0 && batch.fault_queue->may_hold_faults()) ||
         std::ranges::any_of(batch.others, &FaultQueue::may_hold_faults);
}

bool FaultTracker::has_ended(const Batch& batch) {
  return std::ranges::all_of(batch.reaches, [](const Reach& reach) {
    return reach.position <= reach.stream->completed ||
           (reach.fence != nullptr && reach.fence->done());
  });
}

void FaultTracker::drop_oldest() {
  Batch& batch = batches_.front();
  if (batch.fault_queue != nullptr) batch.fault_queue->forget_kernels();
  batch.slots_used = 0;
  batch.others.clear();
  batch.steps.clear();
  batch.uses.clear();
  batch.reaches.clear();
  std::rotate(batches_.begin(), batches_.begin() + 1,
              batches_.begin() + static_cast<std::ptrdiff_t>(open_--));
  is_open_.store(open_ != 0 || !captures_.empty(), std::memory_order_relaxed);
}

void FaultTracker::drop_or_drain() {
  // A batch is clean only if it had ended before its fault queues were seen to be empty.
  while (open_ != 0 && has_ended(batches_.front()) && !may_hold_faults(batches_.front()))
    drop_oldest();
  if (std::ranges::any_of(std::span(batches_).first(open_), may_hold_faults)) drain();
}

void FaultTracker::poll() {
  for (auto& [number, capture] : captures_) collect_captured(capture);
  if (device_.backend->maps_pinned &&
      std::ranges::any_of(std::span(batches_).first(open_), may_hold_faults))
    drain();
}

void FaultTracker::collect() {
  poll();
  if (prints_.is_expecting()) {
    drain();
    prints_.deliver(queue());
  }
  drop_or_drain();
}

void FaultTracker::drain() {
  const std::span<Batch> open = std::span(batches_).first(open_);
  for (const Batch& batch : open) {
    for (const Reach& reach : batch.reaches) {
      if (reach.position <= reach.stream->completed) continue;
      reach.stream->queue->finish();
      reach.stream->completed = reach.stream->submitted;
    }
  }
  // Nothing is dropped until all has been read, so that a failure to read loses no fault.
  Records records;
  for (const Batch& batch : open) {
    if (batch.slots_used != 0)
      records[batch.fault_queue.get()] = batch.fault_queue->read(queue(), batch.slots_used);
    for (const std::shared_ptr<FaultQueue>& other : batch.others) {
      if (!records.contains(other.get())) records[other.get()] = other->read(queue(), 1);
    }
  }
  std::erase_if(records, [](const auto& entry) { return entry.second.empty(); });
  for (const auto& [fault_queue, words] : records) fault_queue->mark_delivered();
  if (!records.empty()) replay(records);
  while (open_ != 0) drop_oldest();
}

void FaultTracker::replay(Records& records) {
  std::map<const Allocation*, Claims> spoiled;
  std::map<const Allocation*, std::weak_ptr<Allocation>> arrays;
  for (const Batch& batch : std::span(batches_).first(open_)) {
    std::span<const Use> rest = batch.uses;
    for (const Step& step : batch.steps) {
      const std::span<const Use> uses = rest.first(step.uses);
      rest = rest.subspan(step.uses);
      std::shared_ptr<Fault> fault;
      if (const auto found = records.find(step.slot.fault_queue); found != records.end()) {
        const auto words =
            std::span(found->second).subspan(record::start_of(step.slot.number), record::words);
        if (words[record::kernel] != 0) fault = post_fault(step.launcher, describe_fault(words));
        words[record::kernel] = 0;  // A graph's launches share a slot, and the first takes it.
      }
      for (const Use& result : uses) {
        if (!result.writes) continue;
        arrays[result.identity] = result.allocation;
        if (fault != nullptr) add_claim(spoiled[result.identity], fault);
        for (const Use& source : uses) {
          if (source.reads) inherit_claims(spoiled[result.identity], spoiled[source.identity]);
        }
      }
    }
  }
  for (const auto& [identity, array] : arrays) {
    if (const std::shared_ptr<Allocation> alive = array.lock())
      inherit_claims(alive->claims, spoiled[identity]);
  }
}

FaultTracker::Captured& FaultTracker::captured(std::uint64_t capture, void* stream) {
  const auto found = captures_.find(capture);
  if (found != captures_.end()) return found->second;
  Captured added{device_.backend->lifetime_of_capture(stream),
                 std::make_shared<FaultQueue>(device_, 1),
                 inbox_of_thread(),
                 {},
                 {}};
  is_open_.store(true, std::memory_order_relaxed);
  return captures_[capture] = std::move(added);
}

std::shared_ptr<FaultQueue> FaultTracker::fault_queue_for_capture(std::uint64_t capture,
                                                                  void* stream) {
  return captured(capture, stream).fault_queue;
}

void FaultTracker::note_captured(std::uint64_t capture, void* stream,
                                 std::shared_ptr<const RecordedWork> work) {
  Captured& graph = captured(capture, stream);
  if (work->fault_queue != nullptr &&
      std::ranges::count(graph.fault_queues, work->fault_queue) == 0) {
    work->fault_queue->make_ready(queue());
    graph.fault_queues.push_back(work->fault_queue);
  }
  graph.work.push_back(std::move(work));
}

void FaultTracker::collect_captured(Captured& capture) {
  for (const std::shared_ptr<FaultQueue>& fault_queue : capture.fault_queues) {
    prints_.expect(fault_queue->printers());
    if (fault_queue->may_hold_faults()) {
      device_.backend->finish_all();  // Its stream is not known.
      const std::vector<std::uint32_t> words = fault_queue->read(queue(), 1);
      fault_queue->mark_delivered();
      const std::shared_ptr<Fault> fault = post_fault(
          capture.launcher, describe_fault(std::span(words).subspan(record::start_of(0))));
      for (const std::shared_ptr<const RecordedWork>& work : capture.work) {
        for (const Touch& touch : work->touches) {
          if (touch.writes) add_claim((*touch.allocation)->claims, fault);
        }
      }
    }
    fault_queue->make_ready(queue());
  }
}

std::vector<std::shared_ptr<const RecordedWork>> FaultTracker::sample_captures() const {
  std::vector<std::shared_ptr<const RecordedWork>> samples;
  for (const auto& [number, capture] : captures_) {
    if (!capture.work.empty()) samples.push_back(capture.work.front());
  }
  return samples;
}

std::vector<std::shared_ptr<const RecordedWork>> FaultTracker::take_ended_captures() {
  std::vector<std::shared_ptr<const RecordedWork>> ended;
  for (auto entry = captures_.begin(); entry != captures_.end();) {
    Captured& capture = entry->second;
    if (!capture.lifetime.expired()) {
      ++entry;
      continue;
    }
    collect_captured(capture);
    prints_.deliver(queue());
    ended.insert(ended.end(), capture.work.begin(), capture.work.end());
    entry = captures_.erase(entry);
  }
  return ended;
}

}  // namespace lanewise::detail
