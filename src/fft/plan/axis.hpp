// Cuts the transform of one axis into passes.
#pragma once

#include "fft/plan/pass.hpp"
#include "tensor/graph/transform.hpp"
#include "tensor/schedule/machine.hpp"

namespace lanewise::detail::fourier {

using Domain = tensor::Transform::Domain;

struct AxisJob {
  DType type;
  std::int64_t before, length, after;  // A real axis has the signal's length.
  Domain domain = Domain::complex;
  bool is_inverse = false;
  double scale = 1;
  /// Whether the operand's memory is closer along another axis, although `after` is 1.
  bool lies_across = false;
};

std::vector<Pass> plan_axis(const AxisJob& job, const tensor::Machine& machine);

/// A pass that only moves elements, of which there are `job.length` along the axis.
Pass plan_copy(const AxisJob& job, Fold load, Fold store, const tensor::Machine& machine);

/// Whether it has no greater prime factor.
bool is_smooth(std::int64_t length, int greatest);

}  // namespace lanewise::detail::fourier
