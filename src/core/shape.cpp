#include "lanewise/core/shape.hpp"

#include <algorithm>

#include "core/report.hpp"

namespace lanewise {

void detail::throw_size_too_large(std::uint64_t size) {
  throw ValueError(fmt::format("the size {} is past the limit of 2^63 - 1.", size),
                   "look for an unsigned subtraction that went below zero.");
}

std::int64_t Shape::size() const {
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t size : *this) {
    if (size < 0) {
      throw ValueError(fmt::format("the shape {} has a negative size.", to_string(*this)),
                       "give every axis a size of zero or more.");
    }
    empty = empty || size == 0;
    // Empty axes count as 1, so that the strides of an empty array cannot overflow either.
    if (__builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product)) {
      throw ValueError(
          fmt::format("the sizes {} multiply to more than 2^63 - 1.", to_string(*this)),
          "use smaller sizes.");
    }
  }
  return empty ? 0 : product;
}

void Shape::push_back(std::int64_t size) {
  if (rank_ == max_rank) {
    throw ValueError(
        fmt::format("a shape that starts {} has more than {} axes.", to_string(*this), max_rank),
        "merge some axes.");
  }
  sizes_[rank_++] = size;
}

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (int axis = 0; axis < shape.rank(); ++axis) {
    text += (axis == 0 ? "" : ", ") + std::to_string(shape[axis]);
  }
  return text + ")";
}

}  // namespace lanewise
