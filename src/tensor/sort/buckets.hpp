// How a processor sorts a row that is far larger than its cache. A radix pass over it would miss
// the cache at every store, so only one does: it parts the row into buckets of ascending keys, at
// splitters from a sample. Each bucket is then sorted within the cache.
#pragma once

#include "tensor/sort/segments.hpp"

namespace lanewise::detail::tensor {

/// With a network for the buckets, it pays for any row that one thread does not take.
inline constexpr std::int64_t least_bytes_for_buckets = 4 << 20;

/// `patterns` is (rows, length), of 32 or 64 bits.
void sort_in_buckets(Order order, const Tensor& patterns, const Elements& sorted);

}  // namespace lanewise::detail::tensor
