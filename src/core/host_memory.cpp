#include "core/host_memory.hpp"

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/cgroups.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "core/system.hpp"

namespace lanewise::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
/// From this size, a block is a mapping of its own, which the system gets back when it is freed.
constexpr std::size_t least_mapped = 2 * huge_page;
constexpr std::size_t margin = std::size_t{32} << 20;
/// Asking takes tens of microseconds, so it waits until requests add up to this part of the margin.
constexpr std::size_t most_unasked = margin / 4;

std::size_t whole_pages(std::size_t bytes) {
  const std::size_t page = os::page_bytes();
  return (bytes + page - 1) / page * page;
}

bool is_confined() { return Cgroups::own().memory_bytes() != Cgroups::unlimited; }

/// Large blocks that may have untouched pages, which a cgroup has not counted yet.
class FreshBlocks {
 public:
  void add(std::byte* start, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    blocks_.emplace(start, bytes);
    total_ += bytes;
  }

  void remove(std::byte* start, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    total_ -= blocks_.erase(start) * bytes;
  }

  /// Quick, and never less than `untouched_bytes`.
  std::size_t total_bytes() const { return total_; }

  std::size_t untouched_bytes() {
    const std::lock_guard lock(mutex_);
    std::size_t sum = 0;
    std::erase_if(blocks_, [&](const auto& block) {
      const std::size_t untouched = os::untouched_bytes(block.first, block.second);
      sum += untouched;
      if (untouched == 0) total_ -= block.second;
      return untouched == 0;
    });
    return sum;
  }

 private:
  std::mutex mutex_;
  std::map<std::byte*, std::size_t> blocks_;
  std::atomic<std::size_t> total_ = 0;
};

struct Ledger {
  FreshBlocks fresh;
  std::atomic<std::size_t> unasked = 0;
  std::mutex mutex;  // Guards the rest.
  std::vector<std::function<void()>> pools;
};

Ledger& ledger() {
  static auto& instance = *new Ledger;  // Arrays may be made and freed while statics are destroyed.
  return instance;
}

/// Trying is the one test for `ulimit -v`, `ulimit -d` and a system that never overcommits.
bool can_map_now(std::size_t bytes) { return os::can_map_pages(bytes + margin); }

bool has_room_now(std::size_t bytes) {
  const Cgroups& groups = Cgroups::own();
  FreshBlocks& fresh = ledger().fresh;
  return can_map_now(bytes) && (groups.have_room(bytes + margin + fresh.total_bytes()) ||
                                groups.have_room(bytes + margin + fresh.untouched_bytes()));
}

bool ask_and_make_room(bool (*fits)(std::size_t), std::size_t bytes) {
  if (fits(bytes)) return true;
  {
    const std::lock_guard lock(ledger().mutex);
    for (const std::function<void()>& free_spare : ledger().pools) free_spare();
  }
  os::trim_heap();
  return fits(bytes);
}

std::byte* map_block(std::size_t bytes) {
  std::byte* const start = os::map_pages(bytes, huge_page);
  if (start != nullptr) os::prefer_huge_pages(start, bytes);
  return start;
}

}  // namespace

bool host_has_room(std::size_t bytes) {
  if (bytes > host_memory_bytes()) return false;
  if ((ledger().unasked += bytes) < most_unasked) return true;
  if (!ask_and_make_room(has_room_now, bytes)) return false;
  ledger().unasked = 0;
  return true;
}

bool host_can_map(std::size_t bytes) { return ask_and_make_room(can_map_now, bytes); }

bool host_has_room_for_threads(std::size_t count) {
  // A stack, and a heap of the thread's own, which glibc maps at twice its size to align it.
  constexpr std::size_t thread_bytes = std::size_t{8 + 2 * 64} << 20;
  return can_map_now(count * thread_bytes);
}

void require_host_room(std::size_t bytes) {
  if (!host_has_room(bytes)) refuse_host_memory(bytes);
}

void refuse_host_memory(std::size_t bytes) {
  throw OutOfMemory(
      bytes == 0 ? "the host has no memory left for this process."
                 : fmt::format("the host cannot give this process {} more.", describe_bytes(bytes)),
      "free other arrays, work on smaller parts, or raise the limit that ulimit or "
      "the container sets.");
}

void on_host_shortage(std::function<void()> free_spare) {
  const std::lock_guard lock(ledger().mutex);
  ledger().pools.push_back(std::move(free_spare));
}

std::byte* allocate_on_host(std::size_t bytes) {
  if (!host_has_room(bytes)) return nullptr;
  if (bytes >= least_mapped) {
    std::byte* const start = map_block(whole_pages(bytes));
    if (start != nullptr && is_confined()) ledger().fresh.add(start, whole_pages(bytes));
    return start;
  }
  void* const start = std::aligned_alloc(64, (bytes + 63) / 64 * 64);
  if (start == nullptr) return nullptr;
  // A small block is touched at once, so that a cgroup counts it.
  for (std::size_t at = 0; is_confined() && at < bytes; at += 4096)
    static_cast<volatile char*>(start)[at] = 0;
  return static_cast<std::byte*>(start);
}

void free_on_host(std::byte* start, std::size_t bytes) {
  if (bytes < least_mapped) return std::free(start);
  ledger().fresh.remove(start, whole_pages(bytes));
  os::unmap_pages(start, whole_pages(bytes));
}

}  // namespace lanewise::detail
