#include "lanewise/platform/device.hpp"

#include "runtime/device/backlog.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/scopes.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise {

const DeviceInfo& Device::info() const { return state_->info; }

Scope Device::use() const {
  return Scope(detail::ThreadChoice::lasting(std::make_shared<detail::ThreadChoice>(*state_)));
}

void Device::synchronize() const { detail::synchronize(*state_); }

MemoryStats Device::memory_stats() const {
  state_->require_usable();
  detail::free_backlog_memory(*state_);
  return state_->pool.stats();
}

void Device::release_cached_memory() const {
  state_->require_usable();
  detail::free_backlog_memory(*state_);
  state_->pool.free_cached();
}

Scope reproducible(bool on) {
  return Scope(detail::ThreadChoice::lasting(
      std::make_shared<detail::ThreadChoice>(detail::Reproducible{on})));
}

bool is_reproducible() { return detail::ThreadChoice::is_reproducible(); }

}  // namespace lanewise
