// Sorting and searching. -0 and 0 are equal, and NaN comes after every number.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The options of `sort` and `argsort`.
struct SortOptions {
  int axis = -1;
  /// NaN is still last, and equal elements still keep their order.
  bool descending = false;
};

/// A sorted copy. It is stable: equal elements keep their order.
Tensor sort(const Tensor& x, const SortOptions& options = {});
/// The positions, as int64, in the order that sorts.
Tensor argsort(const Tensor& x, const SortOptions& options = {});

/// What `sort_keys` gives.
struct SortedKeys {
  Tensor keys, order;
};
/// Sorts up to 2^30 keys of int32 or uint32 stably, with a pass for each 8 of their `bits`. A key
/// that is negative or has more is a fault. `order` is where each key came from, as int32.
SortedKeys sort_keys(const Tensor& keys, int bits = 32);

/// Before the elements that are equal to a value, or after them.
enum class Side : std::uint8_t { left, right };

/// Where each of `values` belongs in `sorted`, which has rank 1 and ascends, as int64.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, Side side = Side::left);

/// The options of `top_k`, and what it gives.
struct TopKOptions {
  int axis = -1;
  bool largest = true;
};
struct TopK {
  Tensor values, indices;
};
/// The first `k` elements of a descending sort, or else an ascending one, and their positions.
TopK top_k(const Tensor& x, detail::Extent k, const TopKOptions& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
