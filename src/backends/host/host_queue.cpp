#include "backends/host/host_queue.hpp"

#include <chrono>
#include <cstring>

#include "core/host_memory.hpp"
#include "core/process.hpp"

namespace lanewise::detail {
namespace {

struct HostFence : Fence {
  bool done() override { return true; }
  void wait() override {}
  double seconds_since(Fence& earlier) override {
    return std::chrono::duration<double>(time - static_cast<HostFence&>(earlier).time).count();
  }
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

std::byte* address_of(Place place) { return place.memory->host + place.offset; }

}  // namespace

HostMemory::HostMemory(std::size_t size) {
  host = allocate_on_host(size);
  address = reinterpret_cast<std::uintptr_t>(host);
  bytes = host != nullptr ? size : 0;
}

HostMemory::~HostMemory() { free_on_host(host, bytes); }

void HostQueue::zero(Place target, std::size_t bytes) { std::memset(address_of(target), 0, bytes); }

void HostQueue::copy(Place target, Place source, std::size_t bytes) {
  std::memcpy(address_of(target), address_of(source), bytes);
}

void HostQueue::upload(Place target, const void* source, std::size_t bytes) {
  std::memcpy(address_of(target), source, bytes);
}

void HostQueue::download(void* target, Place source, std::size_t bytes) {
  std::memcpy(target, address_of(source), bytes);
}

std::unique_ptr<Fence> HostQueue::signal(bool /*timed*/) { return std::make_unique<HostFence>(); }

DeviceLimits host_limits(int subgroup_size) {
  return {.memory_bytes = host_memory_bytes(),
          .buffer_bytes = host_memory_bytes(),
          .shared_bytes = 256 << 10,
          .local_bytes = 32 << 10,
          .group_lanes = 1024,
          .subgroup_size = subgroup_size};
}

}  // namespace lanewise::detail
