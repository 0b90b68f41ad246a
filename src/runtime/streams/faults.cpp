#include "runtime/streams/faults.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <utility>

#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail {

struct Fault {
  KernelFault error;
  bool is_heard = false;    // By anyone.
  bool is_cleared = false;  // For everyone.
  bool was_kept = false;    // Thrown under `KeepFaults`.
};

struct Inbox {
  std::vector<std::shared_ptr<Fault>> faults;
  std::atomic<bool> has_any = false;
};

struct Claim {
  std::shared_ptr<Fault> fault;
  bool is_met = false;
};

namespace {

/// Past this many, a thread's new faults count as its last one, and none is kept to print at exit.
constexpr std::size_t most_kept = 64;

/// Its lock guards every fault, inbox and claim. It is taken last.
struct Ledger {
  std::mutex mutex;
  std::vector<std::shared_ptr<Fault>> unheard;
  std::size_t unheard_count = 0;
};

Ledger& ledger() {
  static auto& instance = *new Ledger;
  return instance;
}

// Plain values, so that they can still be used while the thread's other objects are destroyed.
thread_local Inbox* own_inbox = nullptr;
thread_local const std::shared_ptr<Inbox>* acted_for = nullptr;
thread_local bool thread_is_ending = false;
thread_local int keeping = 0;

bool is_open(const std::shared_ptr<Claim>& claim) {
  return !claim->is_met && !claim->fault->is_cleared;
}

bool from_same_line(const Fault& a, const Fault& b) {
  const KernelFault::Details& first = a.error.details();
  const KernelFault::Details& second = b.error.details();
  return first.kernel == second.kernel && first.file == second.file && first.line == second.line;
}

void mark_heard(const std::shared_ptr<Fault>& fault) {
  if (std::exchange(fault->is_heard, true)) return;
  --ledger().unheard_count;
  std::erase(ledger().unheard, fault);
}

/// This thread is about to throw `thrown`, which speaks for its own faults from that line.
void tell_thread(const Fault& thrown, bool everywhere) {
  if (own_inbox == nullptr) return;
  std::erase_if(own_inbox->faults, [&](const std::shared_ptr<Fault>& fault) {
    if (!from_same_line(*fault, thrown)) return false;
    mark_heard(fault);
    fault->is_cleared = everywhere;
    return true;
  });
  own_inbox->has_any = !own_inbox->faults.empty();
}

[[noreturn]] void throw_and_keep(Fault& thrown) {
  if (own_inbox != nullptr) {
    for (const std::shared_ptr<Fault>& fault : own_inbox->faults)
      fault->was_kept = fault->was_kept || from_same_line(*fault, thrown);
  }
  throw KernelFault(thrown.error);
}

/// Whether there were any.
bool print_unheard() {
  const std::lock_guard lock(ledger().mutex);
  for (const std::shared_ptr<Fault>& fault : ledger().unheard)
    warn(fmt::format("a fault that nothing collected: {}", fault->error.what()));
  return ledger().unheard_count != 0;
}

}  // namespace

const std::shared_ptr<Inbox>& inbox_of_thread() {
  if (acted_for != nullptr) return *acted_for;
  struct Owner {
    ~Owner() {
      thread_is_ending = true;
      own_inbox = nullptr;
    }
    std::shared_ptr<Inbox> inbox = std::make_shared<Inbox>();
  };
  static const auto& of_ending_threads = *new std::shared_ptr<Inbox>(std::make_shared<Inbox>());
  const std::shared_ptr<Inbox>* inbox = &of_ending_threads;
  if (!thread_is_ending) {
    thread_local const Owner owner;
    inbox = &owner.inbox;
  }
  own_inbox = inbox->get();
  return *inbox;
}

ActingFor::ActingFor(std::shared_ptr<Inbox> inbox)
    : inbox_(std::move(inbox)),
      outer_(std::exchange(acted_for, &inbox_)),
      heard_before_(std::exchange(own_inbox, inbox_.get())) {}

ActingFor::~ActingFor() {
  acted_for = outer_;
  own_inbox = heard_before_;
}

std::shared_ptr<Fault> post_fault(const std::shared_ptr<Inbox>& launcher,
                                  const KernelFault& error) {
  const std::lock_guard lock(ledger().mutex);
  if (launcher->faults.size() >= most_kept) return launcher->faults.back();
  auto fault = std::make_shared<Fault>(Fault{error});
  launcher->faults.push_back(fault);
  launcher->has_any = true;
  ++ledger().unheard_count;
  if (ledger().unheard.size() < most_kept) ledger().unheard.push_back(fault);
  return fault;
}

void add_claim(Claims& claims, const std::shared_ptr<Fault>& fault) {
  inherit_claims(claims, {std::make_shared<Claim>(Claim{fault})});
}

void inherit_claims(Claims& result, const Claims& source) {
  if (&result == &source) return;
  const std::lock_guard lock(ledger().mutex);
  std::erase_if(result, std::not_fn(is_open));
  for (const std::shared_ptr<Claim>& claim : source) {
    if (is_open(claim) && result.size() < most_kept && std::ranges::count(result, claim) == 0)
      result.push_back(claim);
  }
}

void throw_thread_fault(bool everywhere) {
  if (own_inbox == nullptr || !own_inbox->has_any.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(ledger().mutex);
  const auto found = std::ranges::find_if(
      own_inbox->faults, [](const auto& fault) { return keeping == 0 || !fault->was_kept; });
  if (found == own_inbox->faults.end()) return;
  const std::shared_ptr<Fault> fault = *found;
  if (keeping != 0) throw_and_keep(*fault);
  tell_thread(*fault, everywhere);
  throw KernelFault(fault->error);
}

void throw_read_fault(Claims& claims) {
  if (!claims.empty()) {
    const std::lock_guard lock(ledger().mutex);
    std::erase_if(claims, std::not_fn(is_open));
    if (!claims.empty()) {
      const std::shared_ptr<Fault> fault = claims.front()->fault;
      if (keeping != 0) throw_and_keep(*fault);
      for (const std::shared_ptr<Claim>& claim : std::exchange(claims, {})) {
        claim->is_met = true;
        if (from_same_line(*claim->fault, *fault)) mark_heard(claim->fault);
      }
      tell_thread(*fault, false);
      throw KernelFault(fault->error);
    }
  }
  throw_thread_fault();
}

KeepFaults::KeepFaults() { ++keeping; }
KeepFaults::~KeepFaults() { --keeping; }

void fail_at_exit_on_unheard_faults() {
  static const int generation = fork_generation();
#ifdef __GLIBC__
  // glibc lets a handler call `exit`: it runs the rest, and ends with the new status.
  [[maybe_unused]] static const int registered = on_exit(
      [](int status, void* /*unused*/) {
        if (fork_generation() == generation && print_unheard() && status == 0)
          std::exit(EXIT_FAILURE);
      },
      nullptr);
#else
  [[maybe_unused]] static const int registered = std::atexit([] {
    if (fork_generation() != generation || !print_unheard()) return;
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  });
#endif
}

}  // namespace lanewise::detail
