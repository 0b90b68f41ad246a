#include "gradient/loan.hpp"

#include "gradient/marks.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/device/backlog.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::gradient {
namespace {

/// While it lives, imported memory counts as the library's own.
class Quiet {
 public:
  explicit Quiet(const Tensors& imports) {
    for (const Tensor& x : imports) {
      // Not a handle, so that a derivative can borrow the memory.
      const std::shared_ptr<Allocation> allocation = x.evaluated().allocation;
      if (allocation->is_shared.exchange(false)) allocations_.push_back(allocation);
    }
  }
  ~Quiet() {
    for (const std::weak_ptr<Allocation>& each : allocations_) {
      if (const std::shared_ptr<Allocation> allocation = each.lock()) allocation->is_shared = true;
    }
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;

  /// Queues what has yet to read it.
  void settle() const {
    for (const std::weak_ptr<Allocation>& each : allocations_) {
      if (const std::shared_ptr<Allocation> allocation = each.lock()) before_write(*allocation);
    }
  }

 private:
  std::vector<std::weak_ptr<Allocation>> allocations_;
};

}  // namespace

Tensors call_on_loan(const TensorFunction& function, const Tensors& arguments) {
  const Quiet quiet(arguments);
  Tensors views;
  for (const Tensor& x : arguments) views.push_back(x.viewed(x.layout(), false));
  Tensors results;
  try {
    results = function(views);
    for (Tensor& result : results) {
      if (!is_alone(result) || !result.is_writable()) result = copy_of(result);
    }
    eval(results);
  } catch (...) {
    quiet.settle();
    throw;
  }
  quiet.settle();
  return results;
}

}  // namespace lanewise::detail::gradient
