// What several rules share.
#pragma once

#include <functional>

#include "gradient/rules/rules.hpp"

namespace lanewise::detail::gradient {

/// One node of the graph. Its operands are the tensors among the node's, and its last port is the
/// result.
class Deferred : public Operation {
 public:
  Deferred(const tensor::Deferral& deferral, Given operands);

  std::vector<Tensor> run(std::span<const Operand> operands) const final;

  static Tensor perform(const std::shared_ptr<const Deferred>& operation, Given operands);

 protected:
  /// A flow in which the result carries a derivative, and nothing is kept yet.
  Flow to_result() const;
  int result_port() const { return static_cast<int>(types_.size()); }

  /// For each of the node's operands: its port, or else -1 and the number.
  struct Slot {
    int port;
    Number number;
  };

  const tensor::Deferral deferral_;
  std::vector<Slot> slots_;
  std::vector<DType> types_;  // Of the operands.
};

/// A function that is linear in `x`. `constants` carry no derivative.
struct LinearMap {
  using Constants = std::span<const Tensor>;

  std::function<Tensor(const Tensor& x, Constants constants)> apply;
  /// Gives port 0 what comes from the result's cotangent.
  std::function<void(Backward& step, const Change& change, Constants constants)> transpose;
};
Tensor perform_linear(LinearMap map, const Tensor& x, LinearMap::Constants constants = {});

/// `change.values * factor`, by the rule for its gaps.
Tensor times(const Change& change, const Tensor& factor);
/// The sum of two that may be missing.
void accumulate(std::optional<Change>& total, Change part);

}  // namespace lanewise::detail::gradient
