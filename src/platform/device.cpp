#include "lanewise/platform/device.hpp"

#include "runtime/device_state.hpp"
#include "runtime/scopes.hpp"

namespace lanewise {

const DeviceInfo& Device::info() const { return state_->info; }

Scope Device::use() const { return Scope(std::make_shared<detail::ThreadChoice>(*state_)); }

void Device::synchronize() const { state_->synchronize(); }

MemoryStats Device::memory_stats() const {
  state_->require_usable();
  return state_->pool.stats();
}

void Device::release_cached_memory() const {
  state_->require_usable();
  state_->pool.trim(detail::MemoryKind::device, 0);
  state_->pool.trim(detail::MemoryKind::pinned, 0);
}

}  // namespace lanewise
