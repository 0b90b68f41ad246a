// The memory through which a device's kernels print.
#pragma once

#include <memory>
#include <set>

#include "runtime/reports/reports.hpp"
#include "runtime/streams/device_core.hpp"

namespace lanewise::detail {

/// Every call is made under the device's lock.
class PrintLog {
 public:
  /// Its memory, which is made at the first use.
  Place place(DeviceCore& device, Queue& queue);
  /// Notes that kernels which may print have been launched.
  void expect(std::span<const std::shared_ptr<const KernelNames>> kernels) {
    printers_.insert(kernels.begin(), kernels.end());
  }
  bool is_expecting() const { return !printers_.empty(); }
  /// Writes the lines to standard output. No kernel that prints may be running.
  void deliver(Queue& queue);

 private:
  std::unique_ptr<Memory> log_;
  std::set<std::shared_ptr<const KernelNames>> printers_;
};

}  // namespace lanewise::detail
