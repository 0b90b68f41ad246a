// The products of small vectors and matrices, for any kind of number. The host, C++ kernels and
// Python kernels all take their order of operations, and so their rounding, from here. Internal.
#pragma once

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

/// The sum of `a(k) * b(k)` for `k` below `count`.
template <class A, class B>
auto sum_of_products(int count, const A& a, const B& b) {
  auto sum = a(0) * b(0);
  for (int k = 1; k < count; ++k) sum = a(k) * b(k) + sum;
  return sum;
}

/// One entry of the product of the matrices `a(r, k)` and `b(k, c)`.
template <class A, class B>
auto product_entry(int row, int column, int inner, const A& a, const B& b) {
  return sum_of_products(
      inner, [&](int k) -> decltype(auto) { return a(row, k); },
      [&](int k) -> decltype(auto) { return b(k, column); });
}

/// One component of the cross product of `a[k]` and `b[k]`.
template <class A, class B>
auto cross_component(int axis, const A& a, const B& b) {
  const int next = (axis + 1) % 3;
  const int last = (axis + 2) % 3;
  return a[next] * b[last] - a[last] * b[next];
}

/// The most rows of a matrix whose determinant or inverse a kernel can take.
inline constexpr int largest_inverse = 4;

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
