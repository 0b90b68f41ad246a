// Iterative solvers of `a x = b`. docs/sparse.md has the rules.
#pragma once

#include <functional>
#include <variant>

#include "lanewise/core/error.hpp"
#include "lanewise/sparse/sparse.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// A solver has stopped short of its tolerance.
class NotConverged : public Error {
 public:
  /// Where it stopped.
  struct Details {
    Tensor iterate;   ///< The last `x`.
    Tensor residual;  ///< `b - a x`, computed from it.
    std::int64_t steps = 0;
  };

  NotConverged(const std::string& problem, const std::string& fix, Details details)
      : Error(problem, fix), details_(std::move(details)) {}
  /// What it had reached.
  const Details& details() const { return details_; }

 private:
  Details details_;
};

namespace linalg {

/// A square matrix, sparse or dense; or a linear function from tensors like `b` to such tensors.
/// A function is recorded as a graph is, so it may not wait.
using LinearMap = std::variant<sparse::Matrix, Tensor, std::function<Tensor(const Tensor&)>>;

/// The preconditioner that divides by the diagonal of `a`, wherever that is not 0.
struct Jacobi {};

/// The options of `cg` and `bicgstab`.
struct SolverOptions {
  /// The solution's `b - a x` has a norm of at most this times that of `b`.
  double rtol = 1e-5;
  /// The most steps. By default, ten times the size of `b`.
  std::optional<std::int64_t> maxiter = {};
  /// Something close to the inverse of `a`.
  std::optional<std::variant<Jacobi, LinearMap>> preconditioner = {};
  /// The first guess. By default, zeros.
  std::optional<Tensor> x0 = {};
};

/// Conjugate gradients, for a symmetric and definite `a`. It waits, and throws `NotConverged`; in
/// a graph that is a `KernelFault`. Derivatives are those of the exact solution.
Tensor cg(const LinearMap& a, const Tensor& b, const SolverOptions& options = {});
/// The same by stabilised biconjugate gradients, for an `a` that need not be symmetric.
Tensor bicgstab(const LinearMap& a, const Tensor& b, const SolverOptions& options = {});

}  // namespace linalg
}  // namespace lanewise
LANEWISE_EXPORT_END
