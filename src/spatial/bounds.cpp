#include "spatial/bounds.hpp"

#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/operands/observer.hpp"

namespace lanewise::detail::spatial {

Bounding bounding(const Tensor& points) {
  if (points.shape()[0] == 0) {
    const Tensor zero = zeros(points.shape()[1], points.dtype(), points.device());
    return {zero, zero};
  }
  const Bounding box{min(points, {.axis = 0}), max(points, {.axis = 0})};
  eval({box.low, box.high});
  return box;
}

Tensor constant(const Tensor& x) { return tensor::observer_of(x) ? stop_gradient(x) : x; }

}  // namespace lanewise::detail::spatial
