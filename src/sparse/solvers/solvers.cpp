// `cg` and `bicgstab`, with the derivatives of the exact solution.
//
// The iterations run hidden from every derivative. Then comes a step of Newton's method that is
// seen, `x + inverse(a) (b - a x)`, in which the inverse is a constant and the change's value is
// taken to be 0. It leaves `x` as it is, and gives it the right first derivatives by `b` and by
// whatever `a` depends on, even what a function captures. Each further step makes one more order
// right, so there is a step for each derivative that is being taken.
#include "core/report.hpp"
#include "gradient/trace.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "sparse/solvers/restarts.hpp"
#include "tensor/operands/operands.hpp"
#include "tensor/operands/requirement.hpp"

namespace lanewise {
namespace detail::solvers {
namespace {

using gradient::Change;
using gradient::Trace;
using Tensors = std::vector<Tensor>;

int open_derivatives() {
  int count = 0;
  for (const Trace* trace = Trace::innermost(); trace != nullptr; trace = trace->outer()) ++count;
  return count;
}

template <class Work>
auto hidden(const Work& work) {
  Trace* outermost = Trace::innermost();
  if (outermost == nullptr) return work();
  while (outermost->outer() != nullptr) outermost = outermost->outer();
  const Trace::Hiding hiding(*outermost);
  return work();
}

System transposed(const System& system) {
  return hidden([&] { return system.transposed(); });
}

/// Zeros, with the derivative of `inverse(a) residual` for a constant `a`.
class Correction final : public gradient::Operation {
 public:
  /// `x` plus that. `reverse` has the transpose of `a`.
  static Tensor add(const Tensor& x, const System& reverse, const Tensor& residual) {
    const gradient::Operand operands[] = {{residual}};
    return x + gradient::perform(std::make_shared<Correction>(reverse), operands)[0];
  }

  explicit Correction(System reverse) : reverse_(std::move(reverse)) {}

  Tensors run(std::span<const gradient::Operand> operands) const override {
    return {zeros_like(operands[0].view)};
  }

  gradient::Flow flow(gradient::Mode /*mode*/, const gradient::Ports& /*active*/) const override {
    return {{false, true}};
  }

  Tensors push(gradient::Forward& step) const override {
    const std::optional<Change> change = step.tangent(0);
    Tensors results = step.run();
    step.set(1, {change ? solve(transposed(reverse_), change->values) : zeros_like(results[0]),
                 gradient::Gaps::masked});
    return results;
  }

  void pull(gradient::Backward& step) const override {
    if (const std::optional<Change> change = step.take(1))
      step.add(0, {solve(reverse_, change->values), gradient::Gaps::masked});
  }

 private:
  /// It is linear in `b`, and the derivatives further out may follow that.
  static Tensor solve(const System& system, const Tensor& b) {
    const Tensor x = hidden([&] { return solve_in_rounds(system, b, {}, b.shape()); });
    return gradient::is_followed(b) ? add(x, transposed(system), b) : x;
  }

  System reverse_;
};

/// Restarts can solve equations that are not linear, but the derivative would be wrong. Halving
/// and negating are exact, so only the order of a function's atomics needs a tolerance.
Tensor requiring_linear(const System& system, const Tensor& x, const Tensor& b) {
  // Each result is copied, since a function may give the same memory every time.
  const auto a = [&](const Tensor& v) { return copy_of(apply_map(system.a, v)); };
  const double tolerance = 2 * std::max(system.rtol, 32 * finfo(system.type).eps);
  const Tensor keeps_zero = all(a(zeros_like(x)) == 0), forth = a(x);
  const Tensor gap = vector_norm(a(x * -0.5) + forth * 0.5);
  return tensor::requiring(
      keeps_zero && gap <= vector_norm(b) * tolerance, x,
      fmt::format(
          "the function that {} was given is not linear, so its solution has no derivative here",
          system.name()));
}

Tensor solve(Method method, const linalg::LinearMap& a, const Tensor& b,
             const linalg::SolverOptions& options) {
  const System system(method, a, b, options);
  const auto as_vector = [&](const Tensor& x) {
    return reshape(tensor::converted(x, system.type), system.size);
  };
  std::optional<Tensor> guess;
  if (options.x0) {
    tensor::require_same_device(*options.x0, b, system.name());
    if (options.x0->shape() != b.shape()) {
      throw ValueError(
          fmt::format("{} is given an x0 with the shape {}, and b has {}.", system.name(),
                      to_string(options.x0->shape()), to_string(b.shape())),
          "give it the shape of b.");
    }
    guess = as_vector(*options.x0);
  }
  if (system.size == 0) return zeros(b.shape(), system.type, system.device);
  const Tensor right = as_vector(b);
  Tensor x = hidden([&] { return solve_in_rounds(system, right, guess, b.shape()); });
  std::optional<System> reverse;
  for (int order = open_derivatives(); order > 0; --order) {
    Tensor residual = right - apply_map(system.a, x);
    if (!gradient::is_followed(residual)) break;
    if (!reverse && std::holds_alternative<Apply>(system.a)) {
      // The derivative reads `x` through the residual, and so shares its fault.
      x = hidden([&] { return requiring_linear(system, x, right); });
      residual = right - apply_map(system.a, x);
    }
    if (!reverse) reverse = transposed(system);
    x = Correction::add(x, *reverse, residual);
  }
  return reshape(x, b.shape());
}

}  // namespace
}  // namespace detail::solvers

Tensor linalg::cg(const LinearMap& a, const Tensor& b, const SolverOptions& options) {
  return detail::solvers::solve(detail::solvers::Method::cg, a, b, options);
}

Tensor linalg::bicgstab(const LinearMap& a, const Tensor& b, const SolverOptions& options) {
  return detail::solvers::solve(detail::solvers::Method::bicgstab, a, b, options);
}

}  // namespace lanewise
