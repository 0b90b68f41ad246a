// Forward mode: each memory's tangent is kept up to date beside it.
#pragma once

#include <unordered_map>

#include "gradient/derivative.hpp"
#include "gradient/trace.hpp"

namespace lanewise::detail::gradient {

class Tangents : public Trace {
 public:
  Tangents() : Trace(Mode::forward) {}

  Derivative& of(const std::shared_ptr<Variable>& variable) { return tangents_[variable]; }

 private:
  class Step;

  std::vector<Tensor> pass(Passage& passage) override;
  void drop_unreachable();

  std::unordered_map<std::shared_ptr<Variable>, Derivative> tangents_;
  std::size_t steps_since_dropping_ = 0;
};

}  // namespace lanewise::detail::gradient
