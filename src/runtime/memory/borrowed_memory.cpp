#include "runtime/memory/borrowed_memory.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::detail {
namespace {

constexpr std::size_t most_batches = 1024;

bool is_busy_in(const Block& block, const StreamState& stream) {
  return std::ranges::any_of(block.uses, [&](const Use& use) {
    return use.stream == &stream && std::max(use.read, use.write) > stream.completed;
  });
}

}  // namespace

void BorrowedMemory::end(std::unique_ptr<Block> block) {
  if (device_.backend->runs_on_host || block->lender.use_count() == 0) return;
  const std::lock_guard lock(mutex_);
  ended_.push_back(std::move(block));
  holds_any_ = true;
}

void BorrowedMemory::give_back() {
  if (!holds_any_) return;
  seal_ended();
  // A lender's deleter may take locks of its own, such as Python's, so none is held here.
  while (const std::unique_ptr<Batch> batch = take_oldest_if_due()) {
    for (const std::unique_ptr<Fence>& fence : batch->fences) fence->wait();
  }
}

void BorrowedMemory::seal_ended() {
  std::unique_lock own(mutex_);
  if (ended_.empty()) return;
  auto batch = std::make_unique<Batch>(Batch{std::exchange(ended_, {})});
  own.unlock();
  for (const std::unique_ptr<Block>& block : batch->blocks) batch->bytes += block->bytes;
  {
    const std::lock_guard lock(device_.mutex);
    for (StreamState& stream : device_.streams) {
      const auto is_busy = [&](const auto& block) { return is_busy_in(*block, stream); };
      if (stream.queue != nullptr && std::ranges::any_of(batch->blocks, is_busy))
        batch->fences.push_back(stream.queue->signal(false));
    }
  }
  own.lock();
  batched_bytes_ += batch->bytes;
  batches_.push_back(std::move(batch));
  holds_any_ = true;
}

std::unique_ptr<BorrowedMemory::Batch> BorrowedMemory::take_oldest_if_due() {
  const std::lock_guard lock(mutex_);
  if (batches_.empty()) {
    holds_any_ = !ended_.empty();
    return nullptr;
  }
  // A host that runs far ahead of the device must not starve the lender of memory.
  const bool too_much =
      batches_.size() > most_batches ||
      (batches_.size() > 1 && batched_bytes_ > device_.info.limits.memory_bytes / 8);
  if (!too_much && !std::ranges::all_of(batches_.front()->fences, &Fence::done)) return nullptr;
  std::unique_ptr<Batch> batch = std::move(batches_.front());
  batches_.pop_front();
  batched_bytes_ -= batch->bytes;
  return batch;
}

}  // namespace lanewise::detail
