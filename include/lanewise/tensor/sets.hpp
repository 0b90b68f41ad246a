// Tensors as sets of values. -0 equals 0, and a NaN equals nothing. The functions that give each
// value once give them ascending, complex ones by their real parts first, and wait to learn the
// size.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// Each value once.
Tensor unique_values(const Tensor& x);

/// What the functions of these names give. All but `values` hold int64.
struct UniqueCounts {
  Tensor values, counts;
};
struct UniqueInverse {
  Tensor values;
  /// For each element of `x`, and in its shape, the position in `values`.
  Tensor inverse_indices;
};
struct UniqueAll {
  Tensor values;
  /// Where each value first occurs in the flattened `x`.
  Tensor indices;
  Tensor inverse_indices, counts;
};
/// Each value once: with how often it occurs, with each element's position among them, or with both
/// and where it first occurs.
UniqueCounts unique_counts(const Tensor& x);
UniqueInverse unique_inverse(const Tensor& x);
UniqueAll unique_all(const Tensor& x);

/// Whether each element of `x` is among `members`. One of them may be a number.
Tensor isin(const detail::TensorOperand& x, const detail::TensorOperand& members);

/// What `sum_by_key` gives.
struct KeySums {
  Tensor keys, sums;
};
/// Each key once, and the sum of its values, with the type that `sum` gives. `keys` has one axis,
/// which is the first of `values`. Floats are added in no fixed order.
KeySums sum_by_key(const Tensor& keys, const Tensor& values);

}  // namespace lanewise
LANEWISE_EXPORT_END
