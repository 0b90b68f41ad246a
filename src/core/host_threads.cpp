#include "core/host_threads.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <future>
#include <memory>
#include <vector>

#include "core/host_memory.hpp"
#include "core/process.hpp"
#include "core/system.hpp"
#include "lanewise/core/host_vector.hpp"

namespace lanewise::detail {
namespace {

constexpr std::size_t most_threads = 8;

/// Calls `work(offset, bytes)` for one run of whole units on each thread.
template <class Work>
void in_runs(std::size_t bytes, std::size_t unit, const Work& work) {
  const std::size_t units = bytes / unit;
  if (units < 2) return work(0, bytes);
  on_host_threads(std::min(units, most_threads), [&](std::size_t thread, std::size_t threads) {
    const std::size_t start = units * thread / threads * unit;
    const std::size_t end = thread + 1 == threads ? bytes : units * (thread + 1) / threads * unit;
    work(start, end - start);
  });
}

}  // namespace

void on_host_threads(std::size_t most, const std::function<void(std::size_t, std::size_t)>& work) {
  std::size_t threads = std::bit_floor(std::min(most, static_cast<std::size_t>(usable_cores())));
  while (threads > 1 && !host_has_room_for_threads(threads - 1)) threads /= 2;
  std::vector<std::future<void>> helpers;
  // Work for which no thread can be started is deferred to this one.
  for (std::size_t k = 1; k < threads; ++k)
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work, k, threads));
  work(0, threads);
  for (std::future<void>& helper : helpers) helper.get();
}

void copy_bytes(void* target, const void* source, std::size_t bytes) {
  in_runs(bytes, 1 << 20, [&](std::size_t offset, std::size_t part) {
    std::memcpy(static_cast<std::byte*>(target) + offset,
                static_cast<const std::byte*>(source) + offset, part);
  });
}

void populate_pages(void* start, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (bytes < 2 * huge_page || std::align(huge_page, huge_page, start, bytes) == nullptr) return;
  bytes = bytes / huge_page * huge_page;
  os::prefer_huge_pages(start, bytes);
  in_runs(bytes, huge_page, [&](std::size_t offset, std::size_t part) {
    for (std::size_t at = offset; at < offset + part; at += 4096)
      static_cast<volatile char*>(start)[at] = 0;
  });
}

}  // namespace lanewise::detail
