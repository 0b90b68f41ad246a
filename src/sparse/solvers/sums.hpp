// Sums that a solver takes while it updates its vectors, in an order that depends only on their
// length. A *sweep* leaves a partial sum for each of its groups, and the one group of the next
// kernel adds those up and works out the step's scalars.
#pragma once

#include <functional>

#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::solvers {

using Values = std::vector<Value>;

class Sums {
 public:
  /// For up to two sums over vectors like this one.
  explicit Sums(const Tensor& vector);

  /// The kernel's last parameter is the array of partial sums, which it gives to `each_element`.
  template <class Body, class... Args>
  void sweep(std::string_view name, Body body, const Args&... args) const {
    tensor::run_kernel({name, {lanes}}, partials_.shape()[1], body, args..., as_inout(partials_));
  }
  /// The same, for a kernel that gives it to `with_totals`.
  template <class Body, class... Args>
  void conclude(std::string_view name, Body body, const Args&... args) const {
    tensor::run_kernel({name, {lanes}}, 1, body, args..., as_in(partials_));
  }
  /// A sweep for `a · b`, and then `a · a` if `and_square`.
  void dot(const Tensor& a, const Tensor& b, bool and_square = false) const;

  /// The most that every device has. It decides the order, so it is the same on all.
  static constexpr int lanes = 128;

 private:
  Tensor partials_;
};

/// Calls `terms(position)` for each position below `size`, and sums the `count` values it gives.
void each_element(const AnyLanes& lanes, const Value& size, const AnyArray& partials, int count,
                  const std::function<Values(const Value&)>& terms);

/// Has one lane call `use` with the first `count` sums of the latest sweep.
void with_totals(const AnyLanes& lanes, const AnyArray& partials, int count,
                 const std::function<void(const Values&)>& use);

}  // namespace lanewise::detail::solvers
