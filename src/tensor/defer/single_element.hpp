// One element, as a value: what NumPy calls a scalar, and gives for an index that leaves no axes.
#pragma once

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::tensor {

/// A read-only copy of a view without axes. It is deferred like any other.
LANEWISE_EXPORT Tensor copy_element(const Tensor& view);
/// Makes such a value of a new result without axes, to which nothing else refers.
LANEWISE_EXPORT Tensor as_element(const Tensor& result);
/// Whether it is such a value, or a view of one.
LANEWISE_EXPORT bool is_element(const Tensor& x);

/// For the new result of an index whose positions are tensors without axes. NumPy's scalars would
/// give a view, so it is made read-only: a write would never reach the original.
LANEWISE_EXPORT Tensor as_picked(const Tensor& result);

/// Of any tensor with one element. It waits.
Number read_element(const Tensor& x);

/// Throws if it is read-only.
void require_writable(const Tensor& x, const char* action);

}  // namespace lanewise::detail::tensor
