// A product of floats, with the powers of two counted apart in integers.
//
// It rounds as plain multiplication would if the exponent had no limits. A zero, an infinity or NaN
// stays in the significand, where it acts as usual.
#pragma once

#include "tensor/methods/method.hpp"

namespace lanewise::detail::tensor {

class FloatProduct : public Method {
 public:
  /// Of at most `count` elements.
  static MethodPlan plan(const Floats& floats, std::int64_t count);
  using Method::Method;

  State identity() const override;
  State take(std::span<const Element> elements) const override;
  State merge(std::vector<State> states, const Pool& pool) const override;
  Value finish(const State& state) const override;

  /// The significand must not be subnormal.
  State state_of(const Unpacked& number) const;
  /// An exponent is cut at about 2^30, from where a million more factors do not bring it in range.
  Unpacked number_of(const State& state) const;

 private:
  /// Whether the exponent may pass 2^30, and so is kept in two parts. Not every device has int64.
  bool is_long() const { return traits.parts == 3; }
};

}  // namespace lanewise::detail::tensor
