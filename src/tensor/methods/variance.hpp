// A variance or standard deviation in one pass, by the pairwise method of Chan, Golub and LeVeque.
//
// A state has a count, a mean, and the sum of squared distances from that mean. The last two are in
// a `Unit` near the greatest magnitude, so nothing overflows or underflows. Every mean is found as
// a distance from one of its inputs, and kept in two floats. So a spread far below the mean's last
// place survives, and equal values have none.
#pragma once

#include "tensor/methods/method.hpp"

namespace lanewise::detail::tensor {

class Variance : public Method {
 public:
  /// The elements are of the floats' type, or integers of 64 bits. The squares are divided by
  /// `divisor`.
  static MethodPlan plan(const Floats& floats, std::int64_t count, double divisor, bool takes_root);
  using Method::Method;

  State identity() const override;
  State take(std::span<const Element> elements) const override;
  State merge(std::vector<State> states, const Pool& pool) const override;
  Value finish(const State& state) const override;

 private:
  bool takes_root_ = traits.variant != 0;
};

}  // namespace lanewise::detail::tensor
