// Who must hear of a fault: the thread that launched the kernel, and whoever first reads each array
// that the launch wrote, or anything computed from one.
#pragma once

#include <memory>
#include <vector>

#include "lanewise/core/error.hpp"

namespace lanewise::detail {

struct Fault;
/// The faults of a thread's launches that it has not been told of.
struct Inbox;

/// One array's share of a fault. What is computed from the array holds the same one.
struct Claim;
using Claims = std::vector<std::shared_ptr<Claim>>;

LANEWISE_EXPORT const std::shared_ptr<Inbox>& inbox_of_thread();

/// While it lives, this thread launches and hears as the thread of that inbox. It is for the
/// threads on which other libraries call back.
class LANEWISE_EXPORT ActingFor {
 public:
  explicit ActingFor(std::shared_ptr<Inbox> inbox);
  ~ActingFor();
  ActingFor(const ActingFor&) = delete;
  ActingFor& operator=(const ActingFor&) = delete;

 private:
  std::shared_ptr<Inbox> inbox_;
  const std::shared_ptr<Inbox>* outer_;
  Inbox* heard_before_;
};

/// A fault has arrived.
std::shared_ptr<Fault> post_fault(const std::shared_ptr<Inbox>& launcher, const KernelFault& error);
void add_claim(Claims& claims, const std::shared_ptr<Fault>& fault);
void inherit_claims(Claims& result, const Claims& source);

/// Throws this thread's oldest fault, if it has one. Its arrays still throw it, unless
/// `everywhere`. Later faults from the same line go with it.
void throw_thread_fault(bool everywhere = false);
/// Throws an array's oldest fault, or else this thread's.
void throw_read_fault(Claims& claims);

/// While it lives, the faults that this thread throws stay as they are. It is for callers that may
/// swallow the exception. They hear a fault once, and again only from the arrays that it spoiled.
class LANEWISE_EXPORT KeepFaults {
 public:
  KeepFaults();
  ~KeepFaults();
  KeepFaults(const KeepFaults&) = delete;
  KeepFaults& operator=(const KeepFaults&) = delete;
};

/// Has the process print the faults that were never thrown, and fail if there are any. That comes
/// after the exit handlers that are registered later.
void fail_at_exit_on_unheard_faults();

}  // namespace lanewise::detail
