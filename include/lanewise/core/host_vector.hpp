// Host memory for a copy of an array. Internal.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

/// Throws `OutOfMemory` unless the host can give this much more, and then still has a little.
void require_host_room(std::size_t bytes);
[[noreturn]] void refuse_host_memory(std::size_t bytes);
/// Backs new memory with pages now. Faulting them in one by one takes longer than a download.
void populate_pages(void* start, std::size_t bytes);

/// An empty vector with room for `count` elements. Throws `OutOfMemory`.
template <class T>
std::vector<T> reserved_vector(std::size_t count) {
  require_host_room(count * sizeof(T));
  std::vector<T> values;
  try {
    values.reserve(count);
  } catch (const std::bad_alloc&) {
    refuse_host_memory(count * sizeof(T));
  }
  return values;
}

/// `count` zeros. Throws `OutOfMemory`.
template <class T>
std::vector<T> host_vector(std::size_t count) {
  std::vector<T> values = reserved_vector<T>(count);
  populate_pages(values.data(), count * sizeof(T));
  values.resize(count);
  return values;
}

/// A copy of a range, with its elements converted. Throws `OutOfMemory`.
template <class T, class Iterator>
std::vector<T> host_vector(Iterator begin, Iterator end) {
  std::vector<T> values = reserved_vector<T>(end - begin);
  values.assign(begin, end);
  return values;
}

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
