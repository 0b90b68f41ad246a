#include "runtime/memory/observer.hpp"

namespace lanewise::detail {

std::atomic<Observer*> Observer::present = nullptr;
thread_local constinit int Unobserved::depth_ = 0;

void require_exportable(const Allocation& allocation) {
  Observer* const following = observer();
  if (following == nullptr || !following->follows(allocation)) return;
  throw NotDifferentiable(
      "a value that depends on the differentiated arguments is given to the host or to another "
      "library, where its derivative would be lost.",
      "keep computing with tensors, which lw::stack joins, or read stop_gradient(x) if it is meant "
      "to be a constant.");
}

void require_unfollowed(std::span<const Touch> touches) {
  Observer* const following = observer();
  if (following == nullptr) return;
  for (const Touch& touch : touches) {
    if (!following->follows(**touch.allocation)) continue;
    throw NotDifferentiable(
        "an array that depends on the differentiated arguments is used by a foreign shader, a "
        "texture, a recorded graph or a kernel's run, none of which has a derivative.",
        "call a kernel's launch. For the others, pass stop_gradient(x) if it is meant to be a "
        "constant, or give the derivative with custom_vjp.");
  }
}

}  // namespace lanewise::detail
