#include "backends/webgpu/survival.hpp"

#include <csetjmp>
#include <csignal>
#include <mutex>

namespace lanewise::detail::webgpu {
namespace {

thread_local sigjmp_buf* way_back = nullptr;
struct sigaction earlier_action;

void on_abort(int signal) {
  if (way_back != nullptr) siglongjmp(*way_back, 1);
  sigaction(signal, &earlier_action, nullptr);
  raise(signal);
}

void install_handler() {
  struct sigaction action{};
  action.sa_handler = on_abort;
  action.sa_flags = SA_NODEFER;  // So no mask needs saving, which would take a system call.
  sigaction(SIGABRT, &action, &earlier_action);
}

}  // namespace

bool survives(const std::function<void()>& call) {
  static std::once_flag installed;
  std::call_once(installed, install_handler);
  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) {
    way_back = nullptr;
    return false;
  }
  way_back = &here;
  call();
  way_back = nullptr;
  return true;
}

}  // namespace lanewise::detail::webgpu
