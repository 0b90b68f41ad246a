// Running sums, products and extremes.
#include "derive/slopes.hpp"
#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::gradient {
namespace {

using tensor::converted;
using tensor::Reduction;

/// Solves `h[i] = factors[i] * h[i - 1] + terms[i]` along the first of two axes, by pairs.
Tensor recurrence(const Tensor& factors, const Change& terms) {
  const std::int64_t size = factors.shape()[0];
  if (size == 1) return terms.values;
  const auto scaled = [&](const Tensor& values, const Tensor& by) {
    return times({values, terms.gaps}, by);
  };
  const Slice even{0, size - size % 2, 2}, odd{1, size, 2}, later_even{2, size, 2};
  const Tensor at_odd =
      recurrence(factors(odd) * factors(even),
                 {scaled(terms.values(even), factors(odd)) + terms.values(odd), terms.gaps});
  Tensor result = astype(terms.values, terms.values.dtype());
  result(odd).assign(at_odd);
  result(later_even) += scaled(at_odd(Slice{0, (size - 1) / 2}), factors(later_even));
  return result;
}

/// Along the first of two axes. It divides by nothing, so zeros are no special case.
class RunningProduct final : public Operation {
 public:
  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    return {cumulative_prod(operands[0].view, {0})};
  }

  Flow flow(Mode /*mode*/, const Ports& /*active*/) const override {
    return {{false, true}, {true, true}};
  }

  std::vector<Tensor> push(Forward& step) const override {
    std::vector<Tensor> results = step.run();
    if (const std::optional<Change> tangent = step.tangent(0)) {
      const Change terms{times(*tangent, delayed(results[0])), tangent->gaps};
      step.set(1, {recurrence(step.operands()[0].view, terms), tangent->gaps});
    }
    return results;
  }

  void pull(Backward& step) const override {
    const std::optional<Change> change = step.take(1);
    if (!change) return;
    const Tensor later = flip(
        recurrence(delayed(flip(step.kept(0), 0)), {flip(change->values, 0), change->gaps}), 0);
    step.add(0, {times({later, change->gaps}, delayed(step.kept(1))), change->gaps});
  }

 private:
  /// Each row's predecessor, and ones for the first.
  static Tensor delayed(const Tensor& x) {
    return pad(x(Slice{0, -1}), {{1, 0}, {0, 0}}, {.value = 1});
  }
};

Tensor running_product(const Tensor& x, int axis) {
  const Tensor moved = moveaxis(converted(x, derive::change_type(x.dtype())), axis, 0);
  const Operand rows{reshape(moved, {x.shape()[axis], -1})};
  const Tensor products = perform(std::make_shared<RunningProduct>(), {&rows, 1})[0];
  return astype(moveaxis(reshape(products, moved.shape()), 0, axis), x.dtype());
}

/// Of equal extremes, the latest gets the derivative.
Tensor running_extreme(Reduction kind, const Tensor& x, int axis) {
  const Tensor positions = [&] {
    const Unobserved unobserved;
    const Tensor best = (kind == Reduction::max ? cumulative_max : cumulative_min)(x, {axis});
    Shape line = x.shape();
    for (int other = 0; other < x.rank(); ++other) line[other] = other == axis ? line[other] : 1;
    const Tensor own = arange(0, line.size(), 1, tensor::position_type(line.size()), x.device());
    const Tensor is_best = (x == best && signbit(x) == signbit(best)) || isnan(x);
    return cumulative_max(where(is_best, reshape(own, line), 0), {axis});
  }();
  return take_along_axis(x, positions, axis);
}

}  // namespace

Tensor perform_scan(Reduction kind, const Tensor& x, int axis) {
  if (x.size() == 0) return copy_of(x);
  if (kind == Reduction::prod) return running_product(x, axis);
  if (kind != Reduction::sum) return running_extreme(kind, x, axis);
  return perform_linear(
      {[axis](const Tensor& terms, LinearMap::Constants) { return cumulative_sum(terms, {axis}); },
       [axis](Backward& step, const Change& change, LinearMap::Constants) {
         step.add(0, {flip(cumulative_sum(flip(change.values, axis), {axis}), axis), change.gaps});
       }},
      x);
}

}  // namespace lanewise::detail::gradient
