// Clears and copies of contiguous arrays, on this thread's stream.
#pragma once

#include "lanewise/runtime/array_ref.hpp"

namespace lanewise::detail {

LANEWISE_EXPORT std::size_t bytes_in(const ArrayRef& array);
/// The same bytes as one axis of other elements, whose size divides their start and their number.
ArrayRef view_as(const ArrayRef& array, const ElementType& element);

void clear_array(const ArrayRef& target);
/// Both are on one device and have the same size. They may overlap.
void copy_array(const ArrayRef& target, const ArrayRef& source);
/// Has finished with `source` when it returns.
void upload_array(const ArrayRef& target, const void* source);
/// Waits, and throws the array's fault, or this thread's.
LANEWISE_EXPORT void download_array(void* target, const ArrayRef& source);

/// As `copy_array`, for arrays that `Observer::copy` takes, but a derivative follows it.
void copy_observed(const ArrayRef& target, const ArrayRef& source);

}  // namespace lanewise::detail
