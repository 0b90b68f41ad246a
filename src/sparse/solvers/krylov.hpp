// The two iterations. Each solves `a d = r` for a correction `d`, in one loop that the device ends.
#pragma once

#include "sparse/solvers/sums.hpp"
#include "sparse/solvers/system.hpp"

namespace lanewise::detail::solvers {

/// The elements of `Iteration::scalars`. The loop ends once `r · r` is down to the goal. A
/// breakdown makes `alpha` or `omega` 0, so that the correction stays as it is. The loop also
/// ends above the ceiling, where the residual has grown as no regular matrix would let it.
struct Scalar {
  static constexpr int goal = 0, rho = 1, alpha = 2, beta = 3, omega = 4, ceiling = 5, count = 6;
};

/// The elements of `Iteration::counts`.
struct Count {
  static constexpr int steps = 0, most_steps = 1, has_broken_down = 2, count = 3;
};

struct Iteration {
  Apply a;
  Apply preconditioner;  // It may be empty.
  /// Whether `a` may give the same memory at each call.
  bool reuses_memory = false;
  Tensor r, d;  // The residual, which the loop keeps up to date, and zeros.
  Tensor scalars, counts, goes_on;
  Sums sums;
};

void conjugate_gradients(const Iteration& state);
void stabilized_biconjugate_gradients(const Iteration& state);

}  // namespace lanewise::detail::solvers
