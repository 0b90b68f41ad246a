#include "runtime/memory/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <ranges>
#include <thread>
#include <utility>

#include "core/host_memory.hpp"
#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

constexpr std::uint64_t host_allowance = 256 << 20;
constexpr std::chrono::milliseconds between_sweeps{500};
/// Faulting a gigabyte in again takes a few percent of this.
constexpr std::uint64_t idle_sweeps = std::chrono::seconds(5) / between_sweeps;

/// Wastes at most an eighth, and at most 2 MiB.
std::uint64_t size_class(std::uint64_t bytes) {
  const std::uint64_t step = std::clamp<std::uint64_t>(std::bit_floor(bytes) / 8, 256, 2 << 20);
  return std::max<std::uint64_t>((bytes + step - 1) / step, 1) * step;
}

}  // namespace

void MemoryPool::give_way_on_host() {
  allowance_ = std::min(host_allowance, device_.info.limits.memory_bytes / 16);
  on_host_shortage([this] {
    if (!device_.is_forked()) free_cached();
  });
}

std::unique_ptr<Block> MemoryPool::acquire(std::uint64_t bytes, MemoryKind kind) {
  device_.require_usable();
  const bool pinned = kind == MemoryKind::pinned;
  const std::uint64_t limit = pinned ? host_memory_bytes() : device_.info.limits.buffer_bytes;
  const auto request = [&] {
    return fmt::format("{} cannot allocate {}{}", device_.info.name, describe_bytes(bytes),
                       pinned ? " of pinned memory" : "");
  };
  if (bytes > limit) {
    throw OutOfMemory(fmt::format("{}: its limit is {}.", request(), describe_bytes(limit)),
                      "split the data into smaller arrays, or use a larger device.");
  }
  const std::size_t rounded = std::min(size_class(bytes), (limit + 255) / 256 * 256);
  if (std::unique_ptr<Block> block = take_cached(rounded, kind)) return block;

  const bool is_reused = prepare_for_new(rounded, kind);
  std::unique_ptr<Block> block = allocate(rounded, kind);
  if (block == nullptr) {
    free_cached();
    block = allocate(rounded, kind);
  }
  if (block != nullptr) {
    block->is_reused = is_reused;
    return block;
  }
  const std::uint64_t memory = pinned ? 0 : device_.info.limits.memory_bytes;
  throw OutOfMemory(fmt::format("{}: this program already holds {}, of {} in all.", request(),
                                describe_bytes(pinned ? stats().pinned : stats().in_use),
                                describe_bytes(memory != 0 ? memory : limit)),
                    "free other buffers, or work on smaller parts.");
}

bool MemoryPool::prepare_for_new(std::size_t bytes, MemoryKind kind) {
  std::unique_lock lock(mutex_);
  const bool is_reused = shelf(kind).given_back.contains(bytes);
  lock.unlock();
  std::uint64_t keep = kind == MemoryKind::pinned
                           ? std::min<std::uint64_t>(host_memory_bytes() / 4, 1 << 30)
                           : std::max<std::uint64_t>(device_.info.limits.memory_bytes / 4, 1 << 30);
  // A large size that is new means that the program has gone on to other work.
  if (!is_reused && bytes >= allowance_ / 4) keep = allowance_;
  trim(kind, keep);
  return is_reused;
}

std::unique_ptr<Block> MemoryPool::take_cached(std::size_t bytes, MemoryKind kind) {
  const std::lock_guard lock(mutex_);
  Shelf& place = shelf(kind);
  const auto found = place.free.find(bytes);
  if (found == place.free.end() || found->second.empty()) return nullptr;
  std::unique_ptr<Block> block = std::move(found->second.back());
  found->second.pop_back();
  place.cached -= bytes;
  place.in_use += bytes;
  place.peak = std::max(place.peak, place.in_use);
  for (Use& use : block->uses)
    use = {use.stream, 0, 0, std::max({use.read, use.write, use.inherited})};
  block->is_reused = true;
  block->memory->forget_contents();
  return block;
}

std::unique_ptr<Block> MemoryPool::allocate(std::size_t bytes, MemoryKind kind) {
  // The host promises memory that it does not have, and kills the process that touches it.
  const MemoryStats held = stats();
  if (device_.backend->runs_on_host &&
      held.in_use + held.cached + held.pinned + bytes > device_.info.limits.memory_bytes)
    return nullptr;
  std::unique_ptr<Memory> memory = device_.backend->allocate(bytes, kind);
  if (memory == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  Shelf& place = shelf(kind);
  place.in_use += bytes;
  place.peak = std::max(place.peak, place.in_use);
  return std::make_unique<Block>(Block{std::move(memory), kind, bytes});
}

void MemoryPool::release(std::unique_ptr<Block> block) {
  if (device_.is_out_of_reach()) {
    [[maybe_unused]] const Block* const left_alone = block.release();
    return;
  }
  if (block->lender != nullptr) return borrowed.end(std::move(block));
  const std::lock_guard lock(mutex_);
  Shelf& place = shelf(block->kind);
  place.in_use -= block->bytes;
  if (place.cached + block->bytes > allowance_) {
    if (block->is_reused) start_sweeping();
    if (!block->is_reused || !is_sweeping_) {
      place.given_back.insert(block->bytes);
      return;
    }
  }
  place.cached += block->bytes;
  block->freed_at = sweeps_;
  place.free[block->bytes].push_back(std::move(block));
}

void MemoryPool::start_sweeping() try {
  if (is_sweeping_ || !host_has_room_for_threads(1)) return;
  std::thread([this] {
    do std::this_thread::sleep_for(between_sweeps);
    while (sweep());
  }).detach();
  is_sweeping_ = true;
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): then nothing more is kept.
}

bool MemoryPool::sweep() {
  std::vector<std::unique_ptr<Block>> victims;  // They end after the lock.
  const std::lock_guard lock(mutex_);
  ++sweeps_;
  is_sweeping_ = false;
  for (Shelf& place : shelves_) {
    for (auto& [bytes, blocks] : place.free | std::views::reverse) {
      auto next = blocks.begin();  // The oldest come first.
      for (; next != blocks.end() && place.cached > allowance_ &&
             sweeps_ - (*next)->freed_at >= idle_sweeps;
           ++next) {
        place.cached -= bytes;
        place.given_back.insert(bytes);
        victims.push_back(std::move(*next));
      }
      blocks.erase(blocks.begin(), next);
    }
    is_sweeping_ = is_sweeping_ || place.cached > allowance_;
  }
  return is_sweeping_;
}

bool MemoryPool::free_cached() {
  const bool on_device = trim(MemoryKind::device, 0);
  return trim(MemoryKind::pinned, 0) || on_device;
}

bool MemoryPool::trim(MemoryKind kind, std::uint64_t keep) {
  std::vector<std::unique_ptr<Block>> victims;
  {
    const std::lock_guard lock(mutex_);
    Shelf& place = shelf(kind);
    while (place.cached > keep) {
      const auto largest = std::prev(place.free.end());
      if (largest->second.empty()) {
        place.free.erase(largest);
        continue;
      }
      place.cached -= largest->first;
      place.given_back.insert(largest->first);
      victims.push_back(std::move(largest->second.back()));
      largest->second.pop_back();
    }
  }
  // The host's work has ended already, and a shortage of its memory may come under any lock.
  if (!device_.backend->runs_on_host) {
    for (const std::unique_ptr<Block>& block : victims) wait_until_idle(device_, *block);
  }
  return !victims.empty();
}

MemoryStats MemoryPool::stats() {
  const std::lock_guard lock(mutex_);
  const Shelf& device = shelf(MemoryKind::device);
  const Shelf& pinned = shelf(MemoryKind::pinned);
  return {device.in_use, device.peak, device.cached, pinned.in_use + pinned.cached};
}

}  // namespace lanewise::detail
