// How the elements of a strided view lie in memory.
#pragma once

#include <cstdint>

#include "lanewise/core/shape.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

/// Element `index` is at `offset + sum(index[k] * strides[k])`, all counted in elements.
struct Layout {
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;

  /// Row-major, without gaps.
  static Layout contiguous(const Shape& shape, std::int64_t offset = 0);

  bool is_contiguous() const;
  bool is_empty() const;

  /// The least and greatest positions that a view with elements touches.
  std::int64_t first() const;
  std::int64_t last() const;

  bool operator==(const Layout& other) const = default;
};

/// Whether two positions of a view can be one element. It errs towards true.
bool may_overlap_itself(const Layout& layout);

/// Whether two views can share a byte. `distance` is how many bytes the memory of `b` starts after
/// that of `a`. Exact, unless a bounded search gives up, which counts as an overlap.
bool may_overlap(const Layout& a, std::int64_t a_element_bytes, const Layout& b,
                 std::int64_t b_element_bytes, std::int64_t distance);

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
