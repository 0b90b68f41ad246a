// A norm whose powers may overflow or underflow.
//
// A state has the element with the largest power so far, and the sum of the powers relative to
// that. For the orders 1 and 2 they are relative to a power of two near it, which rounds nothing.
// Other powers are taken through logarithms, because even a ratio of two elements may underflow.
#pragma once

#include "tensor/methods/method.hpp"

namespace lanewise::detail::tensor {

class Norm : public Method {
 public:
  /// The order is neither 0 nor NaN.
  Norm(const Floats& floats, double order);

  State identity() const override;
  State take(std::span<const Element> elements) const override;
  State merge(std::vector<State> states, const Pool& pool) const override;
  ir::Expr finish(const State& state) const override;

 private:
  /// An element's rank ascends with its power. It is 0 if the power is, and highest for NaN. This
  /// turns a magnitude into a rank, and back.
  ir::Expr ranked(ir::Expr bits) const;
  /// What the powers in a state of rank `rank` are worth in one of the rank `highest`.
  ir::Expr weight(ir::Expr rank, ir::Expr highest) const;
  ir::Expr raised(ir::Expr x) const { return order_ == 2 ? x * x : x; }
  bool scales_exactly() const { return order_ == 1 || order_ == 2; }

  Floats floats_;
  double order_;
};

}  // namespace lanewise::detail::tensor
