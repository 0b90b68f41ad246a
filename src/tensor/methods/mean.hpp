// A mean whose sum may overflow.
//
// The elements are summed twice: as they are, and shrunk by a power of two so far that no sum of
// them overflows. The second total is used only if the first is not finite, because shrinking
// rounds the smallest elements away.
#pragma once

#include "tensor/methods/method.hpp"

namespace lanewise::detail::tensor {

class Mean : public Method {
 public:
  static MethodPlan plan(const Floats& floats, std::int64_t count);
  using Method::Method;

  State identity() const override;
  State take(std::span<const Element> elements) const override;
  State merge(std::vector<State> states, const Pool& pool) const override;
  Value finish(const State& state) const override;
};

}  // namespace lanewise::detail::tensor
