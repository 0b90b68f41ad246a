// Finding and choosing devices.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lanewise/core/device_info.hpp"
#include "lanewise/runtime/array_ref.hpp"
#include "lanewise/runtime/memory_stats.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// Keeps a choice, such as `use()` makes, in force on this thread until it is destroyed there.
class [[nodiscard]] Scope {
 public:
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() = default;

 private:
  friend class Device;
  friend class Stream;
  friend Scope reproducible(bool on);
  explicit Scope(std::shared_ptr<void> choice) : choice_(std::move(choice)) {}

  std::shared_ptr<void> choice_;
};

/// A handle to a device, usable from any thread. The device stays open until the process ends.
class Device {
 public:
  /// Opens a backend's first device, as in "cuda", or another, as in "cuda:1". Throws if it is not
  /// available: a named device never falls back.
  explicit Device(const std::string& name);

  /// Such as "cpu" or "cuda:0".
  const std::string& name() const { return info().name; }
  /// What it is, and its limits.
  const DeviceInfo& info() const;

  /// Makes this the calling thread's default device.
  Scope use() const;
  /// Waits for the work of all streams. Throws `KernelFault` if a kernel failed.
  void synchronize() const;

  /// The bytes that the library holds on it.
  MemoryStats memory_stats() const;
  /// Gives the memory that freed buffers left in the pool back to the driver.
  void release_cached_memory() const;

  bool operator==(const Device& other) const = default;

  // Internal.
  explicit Device(detail::DeviceState& state) : state_(&state) {}
  detail::DeviceState& state() const { return *state_; }

 private:
  detail::DeviceState* state_;
};

/// Every device, and for each backend without one, an unavailable entry with the reason and the
/// fix.
std::vector<DeviceInfo> devices();

/// The device of this thread's innermost `use()`; else the one that `LANEWISE_DEVICE` names; else
/// a real GPU; else `cpu`; else `reference`.
Device default_device();

/// While the scope lives, this thread's work gives the same bits in every run, on every device with
/// exact floats, and with any number of threads or ranks. What cannot is refused.
Scope reproducible(bool on = true);
/// What this thread's innermost such scope says, or else `LANEWISE_REPRODUCIBLE`.
bool is_reproducible();

}  // namespace lanewise
LANEWISE_EXPORT_END
