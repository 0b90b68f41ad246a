#include "tensor/schedule/products/softmax.hpp"

#include <algorithm>

namespace lanewise::detail::tensor {
namespace {

/// Whether every value of one float type is one of another.
bool holds(DType wide, DType narrow) {
  return is_float(wide) && is_float(narrow) && (wide == narrow || size_of(wide) > size_of(narrow));
}

class Matcher {
 public:
  explicit Matcher(const ProductForm& form) : steps_(form.steps) {}

  std::optional<Softmax> match(int weights) const {
    const int powers = before_scaling(weights);
    if (!applies(powers, Function::exp)) return std::nullopt;
    const int difference = before_casts(steps_[powers].operands[0]);
    if (!applies(difference, Function::subtract)) return std::nullopt;
    const Step& subtraction = steps_[difference];
    const int scores = before_widening(subtraction.operands[0]);
    const DType type = steps_[scores].type;
    int largest = subtraction.operands[1];
    while (applies(largest, Function::convert) && holds(steps_[largest].type, type))
      largest = steps_[largest].operands[0];
    if (!holds(subtraction.type, type) || !reduces(largest, Reduction::max) ||
        before_widening(steps_[largest].operands[0]) != scores)
      return std::nullopt;

    Softmax softmax{scores, powers, promote(type, float32)};
    for (int k = 0; k < std::ssize(steps_); ++k) {
      const bool is_total =
          reduces(k, Reduction::sum) && before_casts(steps_[k].operands[0]) == powers;
      if (steps_[k].kind == StepKind::reduce && k != largest && !is_total) return std::nullopt;
      if (steps_[k].phase > 0 && !is_same_along_rows(k))
        softmax.type = promote(softmax.type, steps_[k].type);
    }
    return softmax;
  }

 private:
  bool applies(int step, Function function) const {
    return steps_[step].kind == StepKind::compute && steps_[step].function == function &&
           is_float(steps_[step].type);
  }
  bool reduces(int step, Reduction kind) const {
    return steps_[step].kind == StepKind::reduce && steps_[step].method.plain == kind &&
           is_float(steps_[step].type);
  }
  bool is_same_along_rows(int step) const { return (steps_[step].axes & only(along::keys)) == 0; }

  int before_casts(int step) const {
    while (applies(step, Function::convert)) step = steps_[step].operands[0];
    return step;
  }
  int before_widening(int step) const {
    while (applies(step, Function::convert) &&
           holds(steps_[step].type, steps_[steps_[step].operands[0]].type))
      step = steps_[step].operands[0];
    return step;
  }
  int before_scaling(int step) const {
    step = before_casts(step);
    const bool multiplies = applies(step, Function::multiply);
    if (!multiplies && !applies(step, Function::divide)) return step;
    const std::vector<int>& operands = steps_[step].operands;
    if (is_same_along_rows(operands[1])) return before_scaling(operands[0]);
    return multiplies && is_same_along_rows(operands[0]) ? before_scaling(operands[1]) : step;
  }

  const std::vector<Step>& steps_;
};

}  // namespace

std::optional<Softmax> find_softmax(const ProductForm& form, const Machine& machine) {
  const Step& product = form.steps[form.product_along(along::keys)];
  std::optional<Softmax> softmax = Matcher(form).match(product.operands[0]);
  if (softmax) {
    softmax->is_rough = machine.is_gpu() && machine.target.fast_transcendentals &&
                        is_half(product.operand_type) && softmax->type == float32;
  }
  return softmax;
}

}  // namespace lanewise::detail::tensor
