#include "runtime/memory/allocation.hpp"

#include <utility>

namespace lanewise::detail {

Birth& Birth::now() {
  thread_local constinit Birth birth;
  return birth;
}

bool share_bytes(const ArrayRef& a, const ArrayRef& b) {
  const Allocation& first = *a.allocation;
  const Allocation& second = *b.allocation;
  if (&first != &second && !(first.is_shared && second.is_shared)) return false;
  const auto distance =
      static_cast<std::int64_t>(second.block->memory->address - first.block->memory->address);
  if (std::cmp_greater_equal(distance, first.block->bytes) ||
      std::cmp_greater_equal(-distance, second.block->bytes))
    return false;
  return may_overlap(a.layout, a.element->size, b.layout, b.element->size, distance);
}

}  // namespace lanewise::detail
