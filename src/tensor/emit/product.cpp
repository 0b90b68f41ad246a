#include "tensor/emit/product.hpp"

#include <limits>
#include <numbers>

#include "lanewise/math/tilewise.hpp"
#include "tensor/emit/tile_evaluator.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Plane of_scores{along::rows, along::keys}, of_results{along::rows, along::columns};
constexpr TileAxis along_rows{.axis = 1, .keepdims = true};

/// A pass over the keys for the reductions of one phase.
void reduce_rows(TileEvaluator& evaluator, int phase) {
  const ProductForm& form = evaluator.form;
  const auto identity = [](Reduction kind) {
    return kind == Reduction::sum ? 0 : kind == Reduction::max ? -infinity : infinity;
  };
  const auto kind_of = [&](int step) {
    return form.steps[step].method.plain.value_or(Reduction::sum);
  };
  std::map<int, AnyTile> totals;
  for (int k = 0; k < std::ssize(form.steps); ++k) {
    const Step& step = form.steps[k];
    if (step.kind == StepKind::reduce && step.phase == phase)
      totals.emplace(k, AnyTile(step.type, {form.tile[along::rows], 1}, identity(kind_of(k))));
  }
  evaluator.hoist(phase);
  evaluator.each_tile(along::keys, [&] {
    for (auto& [step, total] : totals) {
      const Reduction kind = kind_of(step);
      const AnyTile elements = evaluator.padded(evaluator.at(form.steps[step].operands[0]),
                                                of_scores, along::keys, identity(kind));
      total = kind == Reduction::sum   ? total + sum(elements, along_rows)
              : kind == Reduction::max ? max(total, max(elements, along_rows))
                                       : min(total, min(elements, along_rows));
    }
  });
  for (const auto& [step, total] : totals) evaluator.define(step, total);
}

/// Each pass computes the scores again, and the last has the weights just as they are stated.
void attend_in_passes(TileEvaluator& evaluator, int product) {
  const int passes = evaluator.form.passes();
  for (int phase = 1; phase < passes; ++phase) reduce_rows(evaluator, phase);
  AnyTile sums(evaluator.form.steps[product].type, evaluator.shape_of(of_results));
  evaluator.hoist(passes);
  evaluator.each_tile(
      along::keys, [&] { sums = evaluator.multiply(product, evaluator.factor(product, 0), sums); });
  evaluator.define(product, sums);
}

/// The values that the powers are multiplied or divided by on the way to a step, as one factor.
/// Nothing if they are only converted.
std::optional<AnyTile> scale_of(TileEvaluator& evaluator, const Softmax& softmax, int number) {
  if (number == softmax.powers) return std::nullopt;
  const Step& step = evaluator.form.steps[number];
  const int side = (evaluator.form.steps[step.operands[0]].axes & only(along::keys)) != 0 ? 0 : 1;
  std::optional<AnyTile> before = scale_of(evaluator, softmax, step.operands[side]);
  if (step.function == Function::convert) return before;
  if (!before) before.emplace(softmax.type, Shape{1, 1}, 1);
  const AnyTile other = cast(evaluator.at(step.operands[1 - side]), softmax.type);
  return step.function == Function::divide ? *before / other : *before * other;
}

/// One pass. The sums so far are of powers under the largest score so far, and shrink when that
/// grows. What scales a whole row is applied at the end.
void attend_online(TileEvaluator& evaluator, int product, const Softmax& softmax) {
  const ProductForm& form = evaluator.form;
  const Step& step = form.steps[product];
  const auto constant = [&](double value) { return cast(value, softmax.type); };
  const auto power = [&](const AnyTile& x) -> AnyTile {
    if (softmax.is_rough) return fast::exp2(x * constant(std::numbers::log2e));
    return exp(x);
  };
  // Weights that add up to at most 1 cannot overflow a sum, as those before the division could.
  const bool shrinks = step.operand_type != float16 && step.operands[0] != softmax.powers;
  const Value& count = evaluator.size(along::keys);
  const Value growth =
      cast(count.like(1) << (bits_of(count.dtype()) - countl_zero(count - 1)), softmax.type);
  const Value shrinking = constant(1) / growth;

  AnyTile largest(softmax.type, {form.tile[along::rows], 1}, -infinity);
  AnyTile total(softmax.type, largest.shape()), sums(step.type, evaluator.shape_of(of_results));
  evaluator.hoist(1);
  evaluator.each_tile(along::keys, [&] {
    const AnyTile scores = evaluator.padded(cast(evaluator.at(softmax.scores), softmax.type),
                                            of_scores, along::keys, -infinity);
    const AnyTile next = max(largest, max(scores, along_rows));
    const AnyTile shift = where(next == constant(-infinity), constant(0), next);
    const AnyTile powers = power(scores - shift), kept = power(largest - shift);
    largest = next;
    total = total * kept + sum(powers, along_rows);
    sums =
        evaluator.multiply(product, cast(shrinks ? powers * shrinking : powers, step.operand_type),
                           sums * cast(kept, step.type));
  });

  // A row that is all -inf has NaN for each of its powers.
  const AnyTile valid = where(largest == constant(-infinity),
                              constant(std::numeric_limits<double>::quiet_NaN()), constant(1));
  for (int k = 0; k < std::ssize(form.steps); ++k) {
    const Step& each = form.steps[k];
    if (each.kind == StepKind::reduce)
      evaluator.define(
          k, cast(each.method.plain == Reduction::max ? largest : total * valid, each.type));
  }
  AnyTile result = cast(sums, softmax.type) * valid;
  if (const std::optional<AnyTile> scale = scale_of(evaluator, softmax, step.operands[0])) {
    // The largest power is 1, so its weight shows whether a stated rounding overflows.
    evaluator.define(softmax.powers, AnyTile(form.steps[softmax.powers].type, {1, 1}, 1));
    const AnyTile stated = cast(evaluator.at(step.operands[0]), softmax.type);
    result *= where(isfinite(stated), *scale, stated);
  }
  evaluator.define(product, cast(shrinks ? result * growth : result, step.type));
}

}  // namespace

void emit_product(const AnyLanes& lanes, const ProductForm& form, const std::vector<AnyArray>& read,
                  const std::vector<AnyArray>& written, const Value& first,
                  const std::vector<Value>& sizes, const std::vector<Value>& numbers) {
  TileEvaluator evaluator(form, read, sizes, numbers,
                          first + cast(lanes.group_index(0), first.dtype()));
  if (const int product = form.product_along(along::keys); product >= 0) {
    form.softmax ? attend_online(evaluator, product, *form.softmax)
                 : attend_in_passes(evaluator, product);
  } else {
    // Nothing that comes after the product takes registers while it runs.
    evaluator.at(form.product_along(along::depth));
  }
  for (const Store& store : form.stores) evaluator.store(written[store.array], store);
}

}  // namespace lanewise::detail::tensor
