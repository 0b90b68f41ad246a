// The binary tree of a `Bvh` or a `Mesh`.
//
// A node's element of `boxes` has the low and the high corner of each of its two children, and its
// element of `links` has the children and its parent. A child is a node, or the complement of a
// box's position, or `no_child`. The root is node 0.
#pragma once

#include <algorithm>
#include <limits>

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::spatial {

/// Only a tree of fewer than two boxes has one.
inline constexpr int no_child = std::numeric_limits<int>::min();
inline constexpr int parent_link = 2;

inline std::int64_t nodes_for(std::int64_t boxes) { return std::max<std::int64_t>(boxes - 1, 1); }

/// The corners have a row for each box, and no derivative.
void build_tree(const Tensor& lows, const Tensor& highs, const ArrayRef& boxes,
                const ArrayRef& links);

}  // namespace lanewise::detail::spatial
