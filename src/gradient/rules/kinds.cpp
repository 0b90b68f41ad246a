#include "gradient/rules/kinds.hpp"

#include "gradient/rules/algebra.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/defer/defer.hpp"

namespace lanewise::detail::gradient {
namespace {

class Linear final : public Operation {
 public:
  Linear(LinearMap map, int constants) : map_(std::move(map)), result_(constants + 1) {}

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    return {map_.apply(operands[0].view, constants_in(operands))};
  }

  Flow flow(Mode /*mode*/, const Ports& /*active*/) const override {
    Flow flow{Ports(result_ + 1), Ports(result_, true)};
    flow.carries[result_] = true;
    flow.keeps[0] = false;
    return flow;
  }

  std::vector<Tensor> push(Forward& step) const override {
    if (const std::optional<Change> tangent = step.tangent(0)) {
      step.set(result_,
               {map_.apply(tangent->values, constants_in(step.operands())), tangent->gaps});
    }
    return step.run();
  }

  void pull(Backward& step) const override {
    std::vector<Tensor> constants;
    for (int port = 1; port < result_; ++port) constants.push_back(step.kept(port));
    if (const std::optional<Change> change = step.take(result_))
      map_.transpose(step, *change, constants);
  }

 private:
  static std::vector<Tensor> constants_in(std::span<const Operand> operands) {
    std::vector<Tensor> constants;
    for (const Operand& operand : operands.subspan(1)) constants.push_back(operand.view);
    return constants;
  }

  LinearMap map_;
  int result_;
};

}  // namespace

Deferred::Deferred(const tensor::Deferral& deferral, Given operands) : deferral_(deferral) {
  for (const TensorOperand& operand : operands) {
    slots_.push_back({operand.is_number ? -1 : result_port(), operand.number});
    if (!operand.is_number) types_.push_back(operand.tensor.dtype());
  }
}

std::vector<Tensor> Deferred::run(std::span<const Operand> operands) const {
  std::vector<TensorOperand> all;
  all.reserve(slots_.size());
  for (const Slot& slot : slots_)
    all.push_back(slot.port < 0 ? TensorOperand(slot.number) : operands[slot.port].view);
  return {
      tensor::defer(deferral_.device, deferral_.operation, deferral_.type, deferral_.shape, all)};
}

Tensor Deferred::perform(const std::shared_ptr<const Deferred>& operation, Given operands) {
  std::vector<Operand> tensors;
  tensors.reserve(operands.size());
  for (const TensorOperand& operand : operands) {
    if (!operand.is_number) tensors.push_back({operand.tensor});
  }
  return gradient::perform(operation, tensors)[0];
}

Flow Deferred::to_result() const {
  Flow flow{Ports(types_.size() + 1), Ports(types_.size() + 1)};
  flow.carries.back() = is_float(deferral_.type);
  return flow;
}

Tensor perform_linear(LinearMap map, const Tensor& x, LinearMap::Constants constants) {
  std::vector<Operand> operands{{x}};
  for (const Tensor& constant : constants) operands.push_back({constant});
  return perform(std::make_shared<Linear>(std::move(map), constants.size()), operands)[0];
}

Tensor times(const Change& change, const Tensor& factor) {
  TensorAlgebra algebra(factor.dtype(), factor.device());
  return algebra.tensor(
      derive::times(algebra.term(change.values), algebra.term(factor), change.gaps != Gaps::none));
}

void accumulate(std::optional<Change>& total, Change part) {
  if (total) part = {total->values + part.values, std::max(total->gaps, part.gaps)};
  total = std::move(part);
}

}  // namespace lanewise::detail::gradient
