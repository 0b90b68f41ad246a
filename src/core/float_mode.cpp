#include "core/float_mode.hpp"

namespace lanewise::detail {

// glibc's default environment also turns flushing off, which C itself does not name.
void DefaultFloatMode::enter() {
  std::fegetenv(&callers_);
  std::fesetenv(FE_DFL_ENV);
}

void call_in_default_float_mode(const std::function<void()>& work) {
  const DefaultFloatMode mode;
  work();
}

}  // namespace lanewise::detail
