// A bitonic sorting network over a processor's vectors, for keys that fit its cache. It does more
// comparisons than other sorts, but a vector of them at a time, and with no branch. It is not
// stable, so it cannot give positions, and floats come out as `Order::pattern_of` makes them.
#pragma once

#include "tensor/sort/order.hpp"

namespace lanewise::detail::tensor {

/// The most elements that a network sorts in shared memory. It is 0 where counting digits is
/// quicker.
std::int64_t network_capacity(const Tensor& patterns);

/// The same in a buffer, which starts outside the cache.
std::int64_t network_capacity_in_buffer(const Tensor& patterns);

/// Where a network keeps its keys: from `start` in its row of `buffer`, or, with no buffer, in a
/// shared array of `capacity`. It needs their whole vectors, and one more.
struct NetworkRoom {
  std::int64_t capacity = 0;
  AnyArray buffer;
  Value start;
};

/// The lanes that a group must have, along its last axis, for `sort_by_network`.
int network_lanes(const Tensor& patterns);

/// Emits the sort of the elements from `begin` to `end` of a row. `source` may be `target`.
void sort_by_network(const AnyLanes& launch, Order order, const NetworkRoom& room,
                     const AnyArray& source, const AnyArray& target, const Value& row,
                     const Value& begin, const Value& end);

}  // namespace lanewise::detail::tensor
