#include "core/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "core/cgroups.hpp"
#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
/// From this size, a block is a mapping of its own, which the system gets back when it is freed.
constexpr std::size_t least_mapped = 2 * huge_page;
constexpr std::size_t margin = std::size_t{32} << 20;
/// Asking takes tens of microseconds, so it waits until requests add up to this part of the margin.
constexpr std::size_t most_unasked = margin / 4;

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGE_SIZE)); }
std::size_t whole_pages(std::size_t bytes) {
  return (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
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
      const std::size_t untouched = untouched_in(block.first, block.second);
      sum += untouched;
      if (untouched == 0) total_ -= block.second;
      return untouched == 0;
    });
    return sum;
  }

 private:
  static std::size_t untouched_in(std::byte* start, std::size_t bytes) {
    std::array<unsigned char, 4096> resident;
    const std::size_t page = page_bytes();
    std::size_t pages = 0;
    for (std::size_t done = 0; done < bytes; done += resident.size() * page) {
      const std::size_t part = std::min(resident.size() * page, bytes - done);
      if (mincore(start + done, part, resident.data()) != 0) break;
      pages += std::count_if(resident.begin(), resident.begin() + part / page,
                             [](unsigned char flags) { return (flags & 1) == 0; });
    }
    return pages * page;
  }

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
bool can_map_now(std::size_t bytes) {
  void* const start = mmap(nullptr, bytes + margin, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start != MAP_FAILED && munmap(start, bytes + margin) == 0;
}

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
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  return fits(bytes);
}

std::byte* map_block(std::size_t bytes) {
  std::size_t mapped = bytes + huge_page;
  void* const first =
      mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (first == MAP_FAILED) return nullptr;
  void* aligned = first;
  auto* const start = static_cast<std::byte*>(std::align(huge_page, bytes, aligned, mapped));
  if (start != first) munmap(first, start - static_cast<std::byte*>(first));
  munmap(start + bytes, mapped - bytes);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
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
  void* start = nullptr;
  if (posix_memalign(&start, 64, bytes) != 0) return nullptr;
  // A small block is touched at once, so that a cgroup counts it.
  for (std::size_t at = 0; is_confined() && at < bytes; at += 4096)
    static_cast<volatile char*>(start)[at] = 0;
  return static_cast<std::byte*>(start);
}

void free_on_host(std::byte* start, std::size_t bytes) {
  if (bytes < least_mapped) return std::free(start);
  ledger().fresh.remove(start, whole_pages(bytes));
  munmap(start, whole_pages(bytes));
}

}  // namespace lanewise::detail
