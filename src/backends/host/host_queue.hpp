// Memory and queues for the devices that run on the host.
#pragma once

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// Ordinary memory. `host` is null if it did not fit.
struct HostMemory : Memory {
  explicit HostMemory(std::size_t size);
  ~HostMemory() override;
};

/// A queue that does its work at once. A backend adds `launch`.
struct HostQueue : Queue {
  void zero(Place target, std::size_t bytes) override;
  void copy(Place target, Place source, std::size_t bytes) override;
  void upload(Place target, const void* source, std::size_t bytes) override;
  void download(void* target, Place source, std::size_t bytes) override;
  std::unique_ptr<Fence> signal(bool timed) override;
  void wait(Fence& /*fence*/) override {}
  void finish() override {}
};

/// The limits that the host's devices share. They admit every kernel that a GPU does.
DeviceLimits host_limits(int subgroup_size);

}  // namespace lanewise::detail
