// Joins, assignments, and copies to another device.
#include "gradient/derivative.hpp"
#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::gradient {
namespace {

using tensor::converted;

class Join final : public Deferred {
 public:
  Join(const tensor::Deferral& deferral, Given operands)
      : Deferred(deferral, operands), axis_(static_cast<int>(deferral.operation.axes[0])) {
    for (const TensorOperand& piece : operands) lengths_.push_back(piece.tensor.shape()[axis_]);
  }

  Flow flow(Mode /*mode*/, const Ports& /*active*/) const override { return to_result(); }

  std::vector<Tensor> push(Forward& step) const override {
    std::vector<Tensor> pieces;
    Gaps gaps = Gaps::none;
    for (int port = 0; port < result_port(); ++port) {
      const Tensor& x = step.operands()[port].view;
      const std::optional<Change> tangent = step.tangent(port);
      pieces.push_back(tangent ? converted(tangent->values, deferral_.type)
                               : zeros_for(x.shape(), deferral_.type, x.device()));
      gaps = std::max(gaps, tangent ? tangent->gaps : Gaps::some);
    }
    step.set(result_port(), {concat(pieces, axis_), gaps});
    return step.run();
  }

  void pull(Backward& step) const override {
    const std::optional<Change> change = step.take(result_port());
    if (!change) return;
    Layout part = change->values.layout();
    for (int port = 0; port < result_port(); ++port) {
      part.shape[axis_] = lengths_[port];
      const Tensor piece(change->values.storage(), part, false);
      if (step.is_wanted(port)) step.add(port, {converted(piece, types_[port]), change->gaps});
      part.offset += lengths_[port] * part.strides[axis_];
    }
  }

 private:
  int axis_;
  std::vector<std::int64_t> lengths_;
};

/// Of its second operand, or else a number, to its first.
class Assignment final : public Operation {
 public:
  Assignment(DType type, const TensorOperand& source)
      : type_(type),
        source_type_(source.is_number ? type : source.tensor.dtype()),
        number_(source.number) {}

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    tensor::write(operands[0].view, {tensor::Kind::map, Function::convert, type_},
                  {operands.size() == 2 ? operands[1].view : TensorOperand(number_)});
    return {};
  }

  Flow flow(Mode /*mode*/, const Ports& active) const override {
    return {{active.size() == 2 && active[1] && is_float(type_), false}};
  }

  std::vector<Tensor> push(Forward& step) const override {
    std::optional<Change> tangent = step.operands().size() == 2 ? step.tangent(1) : std::nullopt;
    step.run();
    if (!tangent || !is_float(type_)) return {};
    // A copy, so that the target's tangent, which it may be a part of, can be written in place.
    tangent->values = astype(tangent->values, type_);
    step.set(0, *tangent);
    return {};
  }

  void pull(Backward& step) const override {
    if (const std::optional<Change> change = step.take(0))
      step.add(1, {converted(change->values, source_type_), change->gaps});
  }

 private:
  DType type_, source_type_;
  Number number_;
};

}  // namespace

Tensor perform_join(const tensor::Deferral& deferral, Given operands) {
  return Deferred::perform(std::make_shared<Join>(deferral, operands), operands);
}

void perform_assignment(const Tensor& target, const TensorOperand& source) {
  std::vector<Operand> operands{{target, true}};
  if (!source.is_number) operands.push_back({source.tensor});
  perform(std::make_shared<Assignment>(target.dtype(), source), operands);
}

Tensor perform_move(const Tensor& x, const Device& device) {
  return perform_linear(
      {[device](const Tensor& values, LinearMap::Constants) { return values.to(device); },
       [home = x.device()](Backward& step, const Change& change, LinearMap::Constants) {
         step.add(0, {change.values.to(home), change.gaps});
       }},
      x);
}

}  // namespace lanewise::detail::gradient
