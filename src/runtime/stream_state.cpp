#include "runtime/stream_state.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "runtime/device_state.hpp"
#include "runtime/interruption.hpp"
#include "runtime/mailbox.hpp"
#include "runtime/reports.hpp"
#include "runtime/submit.hpp"

namespace lanewise::detail {

void StreamState::touch(Block& block, bool writes, bool ordered) {
  Use* own = nullptr;
  for (Use& use : block.uses) {
    StreamState& other = *use.stream;
    if (&other == this) {
      own = &use;
      continue;
    }
    const std::uint64_t needed =
        std::max({use.inherited, ordered ? use.write : 0, ordered && writes ? use.read : 0});
    if (needed == 0) continue;
    if (awaited.size() <= other.slot) awaited.resize(other.slot + 1);
    if (needed <= awaited[other.slot]) continue;
    if (needed > other.completed) queue->wait(*other.queue->signal(false));
    awaited[other.slot] = needed > other.completed ? other.submitted : other.completed;
    inherit_watches(other);
  }
  if (own == nullptr) own = &block.uses.emplace_back(Use{this});
  (writes ? own->write : own->read) = submitted;
}

void StreamState::inherit_watches(const StreamState& other) {
  if (&other == this) return;
  for (const Watch& theirs : other.watches) watch(theirs.mailbox, submitted);
}

void StreamState::watch(const std::shared_ptr<Mailbox>& box, std::uint64_t position) {
  for (Watch& known : watches) {
    if (known.mailbox != box) continue;
    known = {std::move(known.mailbox), std::min(known.first, position),
             std::max(known.last, position)};
    return;
  }
  watches.push_back({box, position, position});
}

void require_may_wait(DeviceState& device) {
  device.require_usable();
  if (active_recording(device) == nullptr) return;
  throw ValueError(
      fmt::format("the host cannot wait for {} while it records a graph: the work has not run.",
                  device.info.name),
      "read results, synchronise and time outside Graph::record.");
}

std::uint64_t finish(StreamState& stream) {
  std::unique_lock lock(stream.device.mutex);
  const std::uint64_t position = stream.submitted;
  const std::shared_ptr<Queue> queue = stream.queue;
  lock.unlock();
  // The owner of a native stream may have added work of its own, so it is always asked.
  if (queue != nullptr) queue->finish();
  lock.lock();
  stream.completed = std::max(stream.completed, position);
  return position;
}

void collect(StreamState& stream, std::uint64_t position) {
  const std::lock_guard lock(stream.device.mutex);
  stream.completed = std::max(stream.completed, position);
  for (std::size_t k = 0; k < stream.watches.size();) {
    const Watch watch = stream.watches[k];
    const auto is_it = [&](const Watch& other) { return other.mailbox == watch.mailbox; };
    if (watch.first <= position && watch.mailbox->may_hold_news()) {
      // Later kernels write to it too, so all must end before it is read and cleared.
      for (StreamState& writer : stream.device.streams) {
        if (std::ranges::none_of(writer.watches, is_it)) continue;
        writer.queue->finish();
        writer.completed = writer.submitted;
      }
      // The watches stay until it has been read, so that a failure to read it loses no fault.
      const std::vector<std::uint32_t> fault = watch.mailbox->empty_out(*stream.queue);
      for (StreamState& writer : stream.device.streams) std::erase_if(writer.watches, is_it);
      if (!fault.empty()) throw_fault(fault);
    } else if (watch.last <= position) {
      std::erase_if(stream.watches, is_it);
    } else {
      ++k;
    }
  }
}

void finish_and_collect(StreamState& stream) {
  wait_interruptibly(stream);
  collect(stream, finish(stream));
  stream.device.loans.give_back();
}

void wait_until_idle(DeviceState& device, Block& block, bool report) {
  for (std::size_t k = 0;; ++k) {
    std::unique_lock lock(device.mutex);
    if (k == block.uses.size()) return;
    const Use use = block.uses[k];
    const std::uint64_t needed = std::max({use.read, use.write, use.inherited});
    const bool busy = needed > use.stream->completed;
    lock.unlock();
    if (busy) finish(*use.stream);
    if (report) collect(*use.stream, needed);
  }
}

}  // namespace lanewise::detail
