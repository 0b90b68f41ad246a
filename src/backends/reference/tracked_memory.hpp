// Host memory that knows which of its bytes have been written.
#pragma once

#include <cstring>
#include <utility>

#include "backends/host/host_queue.hpp"

namespace lanewise::detail {

/// What fresh memory holds, so that a missing clear cannot pass for a zero.
inline constexpr int poison_byte = 0xa5;

struct TrackedMemory : HostMemory {
  TrackedMemory(std::size_t size, bool is_pinned)
      : HostMemory(size), written(size), pinned(is_pinned) {}

  void forget_contents() override {
    std::memset(host, poison_byte, bytes);
    std::memset(written.host, pinned ? 1 : 0, bytes);  // The host writes pinned memory unseen.
  }
  void assume_written() override { std::memset(written.host, 1, bytes); }

  HostMemory written;
  bool pinned;
};

struct BorrowedMemory : TrackedMemory {
  BorrowedMemory(std::uint64_t start, std::size_t size) : TrackedMemory(size, false) {
    own = std::exchange(host, reinterpret_cast<std::byte*>(start));
    address = start;
  }
  ~BorrowedMemory() override { host = own; }

  std::byte* own;  // Never touched, so it takes no pages.
};

inline std::byte* written_flags(Place place) {
  return static_cast<TrackedMemory*>(place.memory)->written.host + place.offset;
}

}  // namespace lanewise::detail
