// Reductions. Each has a weight for every element, which serves both modes.
#include "lanewise/tensor/reductions.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "derive/slopes.hpp"
#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::gradient {
namespace {

using tensor::converted;
using tensor::Statistic;
using Kind = Statistic::Kind;

/// For each element, the product of the others along `axes`, with no division.
Tensor product_of_others(const Tensor& x, const std::vector<int>& axes) {
  std::vector<int> front(axes.size());
  std::iota(front.begin(), front.end(), 0);
  std::int64_t count = 1;
  for (const int axis : axes) count *= x.shape()[axis];
  const Tensor moved = moveaxis(x, axes, front);
  const Tensor rows = reshape(moved, {count, -1});
  const auto before = [](const Tensor& factors) {
    return cumulative_prod(factors(Slice{0, -1}), {.axis = 0, .include_initial = true});
  };
  const Tensor others = before(rows) * flip(before(flip(rows, 0)), 0);
  return moveaxis(reshape(others, moved.shape()), front, axes);
}

class ReductionRule final : public Deferred {
 public:
  ReductionRule(Statistic statistic, const tensor::Deferral& deferral, Given operands)
      : Deferred(deferral, operands),
        statistic_(statistic),
        axes_(deferral.operation.axes.begin(), deferral.operation.axes.end()),
        whole_(operands[0].tensor.shape()),
        kept_(whole_) {
    for (const int axis : axes_) count_ *= static_cast<double>(std::exchange(kept_[axis], 1));
  }

  Flow flow(Mode /*mode*/, const Ports& /*active*/) const override {
    Flow flow = to_result();
    flow.keeps = {!is_linear(), !is_linear() && statistic_.kind != Kind::variance};
    return flow;
  }

  std::vector<Tensor> push(Forward& step) const override {
    std::vector<Tensor> results = step.run();
    const std::optional<Change> tangent = step.tangent(0);
    if (!tangent) return results;
    const Tensor wide = converted(tangent->values, type());
    const Tensor total =
        statistic_.kind == Kind::mean ? mean(wide, {axes_})
        : is_linear()
            ? sum(wide, {axes_})
            : sum(weighed({wide, tangent->gaps}, step.operands()[0].view, results[0]), {axes_});
    step.set(1, {reshape(converted(total, deferral_.type), deferral_.shape), gaps_after(*tangent)});
    return results;
  }

  void pull(Backward& step) const override {
    const std::optional<Change> change = step.take(1);
    if (!change) return;
    Tensor values = reshape(converted(change->values, type()), kept_);
    if (statistic_.kind == Kind::mean) values = values / count_;
    if (!is_linear()) {
      values = weighed({values, change->gaps}, step.kept(0),
                       statistic_.kind != Kind::variance ? step.kept(1) : values);
    }
    step.add(0, {broadcast_to(converted(values, types_[0]), whole_), gaps_after(*change)});
  }

 private:
  bool is_linear() const { return statistic_.kind == Kind::sum || statistic_.kind == Kind::mean; }
  bool chooses() const {
    return statistic_.kind == Kind::extreme ||
           (statistic_.kind == Kind::norm && std::isinf(statistic_.setting));
  }
  DType type() const { return derive::change_type(promote(types_[0], deferral_.type)); }
  Gaps gaps_after(const Change& change) const {
    return chooses() ? std::max(change.gaps, Gaps::some) : change.gaps;
  }

  /// `change` times the slope of the result by each element.
  Tensor weighed(const Change& change, const Tensor& operand, const Tensor& result) const {
    const Tensor x = converted(operand, type());
    const Tensor y = reshape(converted(result, type()), kept_);
    if (!chooses()) return times(change, weights(x, y));
    // Equal extremes share it. A NaN has none, and must not pass for a slope of 0.
    const bool is_norm = statistic_.kind == Kind::norm;
    const Tensor is_chosen = (is_norm ? abs(x) : x) == y;
    const Tensor share = change.values / maximum(sum(is_chosen, {axes_, true, type()}), 1);
    return where(is_chosen, is_norm ? share * sign(x) : share,
                 where(isnan(y), times(change, y), 0));
  }

  Tensor weights(const Tensor& x, const Tensor& y) const {
    const double setting = statistic_.setting;
    // A root has the slope 0 at 0, as `abs` has.
    const auto over_result = [&](const Tensor& values) {
      const Tensor is_zero = y == 0;
      return where(is_zero, 0, values / where(is_zero, 1, y));
    };
    switch (statistic_.kind) {
      case Kind::variance: return (x - mean(x, {axes_, true})) * (2 / setting);
      case Kind::deviation: return over_result(x - mean(x, {axes_, true})) / setting;
      case Kind::norm: {
        if (setting == 2) return over_result(x);
        const Tensor ratio = over_result(abs(x));
        return sign(x) * where(ratio == 0, 0, pow(where(ratio == 0, 1, ratio), setting - 1));
      }
      default: {
        // The quotient cannot overflow on the way, but needs a product with all of its digits.
        const double least = type() == float64           ? std::numeric_limits<double>::min()
                             : deferral_.type == float16 ? 0x1p-14
                                                         : std::numeric_limits<float>::min();
        const Tensor is_normal = isfinite(y) && abs(y) >= least;
        return where(is_normal, y / x, product_of_others(x, axes_));
      }
    }
  }

  Statistic statistic_;
  std::vector<int> axes_;
  Shape whole_;
  Shape kept_;  // With size 1 for the reduced axes.
  double count_ = 1;
};

}  // namespace

Tensor perform_reduction(Statistic statistic, const tensor::Deferral& deferral, Given operands) {
  return Deferred::perform(std::make_shared<ReductionRule>(statistic, deferral, operands),
                           operands);
}

}  // namespace lanewise::detail::gradient
