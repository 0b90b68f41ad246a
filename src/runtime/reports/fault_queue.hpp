// The memory through which running kernels report their faults.
#pragma once

#include <memory>
#include <vector>

#include "runtime/reports/reports.hpp"
#include "runtime/streams/device_core.hpp"

namespace lanewise::detail {

/// It has a slot for each of several launches. Every call is made under the device's lock.
class FaultQueue {
 public:
  FaultQueue(DeviceCore& device, int slots);
  ~FaultQueue();
  FaultQueue(const FaultQueue&) = delete;
  FaultQueue& operator=(const FaultQueue&) = delete;

  /// Fills in its entries among the hidden bindings of a launch of `kernel`.
  void bind(std::span<Binding> hidden, const std::shared_ptr<const KernelNames>& kernel,
            bool prints);
  /// Those that may print, of the kernels that it keeps alive for their reports.
  const auto& printers() const { return printers_; }
  void forget_kernels();

  /// False if it is known to be empty. Where the host sees the records, that costs one load.
  bool may_hold_faults() const;
  /// The words of `Hidden::fault_record` up to a slot, or none if no kernel has faulted.
  std::vector<std::uint32_t> read(Queue& queue, int slots);
  /// What was read has been passed on. `make_ready` removes it.
  void mark_delivered() { is_stale_ = true; }
  void make_ready(Queue& queue);

 private:
  DeviceCore& device_;
  // The claims are in device memory, where a million lanes can contend for one cheaply.
  std::unique_ptr<Memory> claims_;
  std::unique_ptr<Memory> records_;
  std::vector<std::shared_ptr<const KernelNames>> kernels_;
  std::vector<std::shared_ptr<const KernelNames>> printers_;
  bool is_stale_ = true;
};

/// Memory for reports, apart from the pool. Throws `OutOfMemory`.
std::unique_ptr<Memory> allocate_words(DeviceCore& device, int words, MemoryKind kind);

/// For code that runs on the host: the launch's record with its kernel filled in, or null if it has
/// had a fault already.
std::uint32_t* claim_fault_record(const ir::Interface& kernel, const Dispatch& dispatch);

}  // namespace lanewise::detail
