#include "core/host_copy.hpp"

#include <algorithm>
#include <cstring>

#include "lanewise/core/host_vector.hpp"

namespace lanewise::detail {
namespace {

/// A constant size turns the copy of an element into one instruction.
template <int Bytes>
void copy_row(std::byte* target, std::int64_t target_step, const std::byte* source,
              std::int64_t source_step, std::int64_t count, int bytes) {
  for (std::int64_t k = 0; k < count; ++k)
    std::memcpy(target + k * target_step, source + k * source_step, Bytes != 0 ? Bytes : bytes);
}

void copy_from_axis(std::byte* target, const Layout& to, const std::byte* source,
                    const Layout& from, int bytes, int axis) {
  const std::int64_t count = to.shape[axis];
  const std::int64_t target_step = to.strides[axis] * bytes;
  const std::int64_t source_step = from.strides[axis] * bytes;
  if (axis + 1 < to.shape.rank()) {
    for (std::int64_t k = 0; k < count; ++k)
      copy_from_axis(target + k * target_step, to, source + k * source_step, from, bytes, axis + 1);
  } else if (target_step == bytes && source_step == bytes) {
    std::memcpy(target, source, count * bytes);
  } else {
    (bytes == 4   ? copy_row<4>
     : bytes == 8 ? copy_row<8>
                  : copy_row<0>)(target, target_step, source, source_step, count, bytes);
  }
}

}  // namespace

void copy_elements(void* target, const Layout& to, const void* source, const Layout& from,
                   int element_bytes) {
  if (to.is_empty()) return;
  const int rank = to.shape.rank();
  if (rank == 0) {
    std::memcpy(target, source, element_bytes);
    return;
  }
  // Strips of the last axis keep a transposing copy within the cache.
  const bool plain = to.strides[rank - 1] == 1 && from.strides[rank - 1] == 1;
  const std::int64_t strip = plain ? to.shape[rank - 1] : 64;
  for (std::int64_t start = 0; start < to.shape[rank - 1]; start += strip) {
    Layout part = to;
    part.shape[rank - 1] = std::min(strip, to.shape[rank - 1] - start);
    copy_from_axis(
        static_cast<std::byte*>(target) + start * to.strides[rank - 1] * element_bytes, part,
        static_cast<const std::byte*>(source) + start * from.strides[rank - 1] * element_bytes,
        from, element_bytes, 0);
  }
}

const void* packed_elements(const void* origin, const Layout& layout, int element_bytes,
                            std::vector<std::byte>& spare) {
  if (layout.is_contiguous()) return origin;
  spare = host_vector<std::byte>(layout.shape.size() * element_bytes);
  copy_elements(spare.data(), Layout::contiguous(layout.shape), origin, layout, element_bytes);
  return spare.data();
}

}  // namespace lanewise::detail
