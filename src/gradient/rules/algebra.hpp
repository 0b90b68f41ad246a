// Computes the rules of `derive/slopes.hpp` on tensors.
#pragma once

#include <functional>
#include <vector>

#include "derive/slopes.hpp"
#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::gradient {

class TensorAlgebra final : public derive::Algebra {
 public:
  /// Gives an operand of the differentiated operation by its position, or with -1 its result.
  using Source = std::function<TensorOperand(int position)>;

  /// It computes in `type`.
  TensorAlgebra(DType type, const Device& device, Source source = {})
      : type_(type), device_(device), source_(std::move(source)) {}

  derive::Term term(const TensorOperand& value);
  Tensor tensor(derive::Term term) const;

  derive::Term number(double value) override { return hold(value); }
  derive::Term apply(Op op, std::initializer_list<derive::Term> operands) override;
  derive::Term operand(int position) override;
  derive::Term result() override { return operand(-1); }

 private:
  derive::Term hold(TensorOperand value);
  /// Without new work, if numbers settle it.
  std::optional<derive::Term> folded(Op op, std::span<const derive::Term> operands);

  DType type_;
  Device device_;
  Source source_;
  std::vector<TensorOperand> terms_;
  std::optional<derive::Term> sources_[3];
};

}  // namespace lanewise::detail::gradient
