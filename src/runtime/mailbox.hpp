// The memory through which running kernels report faults and prints.
#pragma once

#include <memory>
#include <span>

#include "runtime/backend.hpp"

namespace lanewise::detail {

class DeviceState;

/// Every call is made under the device's lock.
class Mailbox {
 public:
  explicit Mailbox(DeviceState& device);
  ~Mailbox();
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  /// Fills in the mailbox's entries among a launch's hidden bindings.
  void bind(std::span<Binding> hidden, bool prints);

  /// False if it is known to be empty. Where the host sees the record, that costs one load.
  bool may_hold_news() const;
  /// Writes the prints to standard output, and returns the fault's record, if there is one.
  std::vector<std::uint32_t> empty_out(Queue& queue);

 private:
  std::unique_ptr<Memory> allocate_words(int words, MemoryKind kind);
  void deliver_prints(Queue& queue);

  DeviceState& device_;
  // The claim is in device memory, where a million lanes can contend for it cheaply.
  std::unique_ptr<Memory> claim_;
  std::unique_ptr<Memory> record_;
  std::unique_ptr<Memory> log_;
};

}  // namespace lanewise::detail
