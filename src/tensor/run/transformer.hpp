// What runs a Fourier transform of a plan.
#pragma once

#include <span>
#include <string>

#include "lanewise/core/number.hpp"
#include "lanewise/runtime/array_ref.hpp"

namespace lanewise::detail::tensor {

/// Made by `Transform::prepare`, from a `PlannedTransform` that outlives it. Threads share it.
class Transformer {
 public:
  Transformer() = default;
  virtual ~Transformer() = default;
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;

  /// Its ends pick their arguments from the plan's.
  virtual void run(std::span<const ArrayRef> arrays, std::span<const Number> numbers) const = 0;
  /// The start of its line in `explain`.
  virtual std::string describe() const = 0;
};

}  // namespace lanewise::detail::tensor
