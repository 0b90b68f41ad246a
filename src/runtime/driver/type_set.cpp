#include "runtime/driver/type_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace lanewise::detail {

std::optional<DType> TypeSet::only() const {
  if (!std::has_single_bit(bits_)) return std::nullopt;
  return static_cast<DType>(std::countr_zero(bits_));
}

bool TypeSet::contradicts(const ElementType& element) const {
  return !is_empty() && std::ranges::none_of(element.fields, [&](const Field& field) {
    if (contains(field.type) || (field.type == uint8 && element.is_scalar())) return true;
    const int size = size_of(field.type);
    if (size < 4 && contains(uint32)) return true;
    return is_integer(field.type) &&
           (contains(signed_of_size(size)) || contains(unsigned_of_size(size)));
  });
}

std::string TypeSet::describe() const {
  std::string text;
  for (int k = 0; k < scalar_count; ++k) {
    if (contains(static_cast<DType>(k)))
      text += fmt::format("{}{}", text.empty() ? "" : " and ", to_string(static_cast<DType>(k)));
  }
  return text;
}

}  // namespace lanewise::detail
