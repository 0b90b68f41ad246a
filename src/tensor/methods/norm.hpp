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
  static MethodPlan plan(const Floats& floats, double order);
  using Method::Method;

  State identity() const override;
  State take(std::span<const Element> elements) const override;
  State merge(std::vector<State> states, const Pool& pool) const override;
  Value finish(const State& state) const override;

 private:
  /// The orders that have different code.
  enum class Order : std::uint8_t { one, two, positive, infinity, negative, minus_infinity };

  /// An element's rank ascends with its power. It is 0 if the power is, and highest for NaN. This
  /// turns a magnitude into a rank, and back.
  Value ranked(const Value& bits) const;
  /// What the powers in a state of rank `rank` are worth in one of the rank `highest`.
  Value weight(const Value& rank, const Value& highest) const;
  Value raised(const Value& x) const { return order_ == Order::two ? x * x : x; }
  bool scales_exactly() const { return order_ == Order::one || order_ == Order::two; }
  bool is_infinite() const { return order_ == Order::infinity || order_ == Order::minus_infinity; }

  Order order_ = static_cast<Order>(traits.variant);
};

}  // namespace lanewise::detail::tensor
