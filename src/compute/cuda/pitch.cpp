#include "compute/cuda/pitch.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::detail::cuda_source {

std::optional<Complaint> check_pitches(const ArrayRef& array, std::int64_t kernel_element_bytes,
                                       std::span<const std::int64_t> told) {
  const Layout& layout = array.layout;
  const int last = layout.shape.rank() - 1;
  std::optional<Complaint> untold;
  std::int64_t dense = 1;  // The stride that the next axis would have without a gap.
  std::int64_t inner = 1;
  for (int axis = last; axis >= 0; --axis) {
    if (layout.shape[axis] == 1) continue;
    const std::int64_t stride = layout.strides[axis];
    if (stride < dense || (axis == last && stride != 1)) {
      return Complaint{
          fmt::format("is given a view of shape {} with strides {}, whose elements do not lie in "
                      "rows one after another.",
                      to_string(layout.shape), to_string(layout.strides)),
          "pass a contiguous copy."};
    }
    const std::int64_t bytes = stride * array.element->size;
    const auto is_told = [&](std::int64_t unit) {
      return unit > 0 && bytes % unit == 0 && std::ranges::find(told, bytes / unit) != told.end();
    };
    if (stride != dense && !untold && !is_told(1) && !is_told(array.element->size) &&
        !is_told(kernel_element_bytes) && !is_told(inner * array.element->size)) {
      untold = {
          fmt::format("is given a view of shape {} with gaps along axis {}, and the launch "
                      "does not tell the kernel of them.",
                      to_string(layout.shape), axis),
          fmt::format("pass its pitch too, {} bytes or {} elements; or pass a contiguous copy.",
                      bytes, stride)};
    }
    inner = stride;
    dense = stride * layout.shape[axis];
  }
  return untold;
}

}  // namespace lanewise::detail::cuda_source
