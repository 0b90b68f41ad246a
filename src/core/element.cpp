#include "lanewise/core/element.hpp"

#include <set>

#include "core/report.hpp"

namespace lanewise {

const char* to_string(DType type) {
  constexpr const char* names[] = {"bool",     "int8",    "int16",   "int32",     "int64",
                                   "uint8",    "uint16",  "uint32",  "uint64",    "float16",
                                   "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<int>(type)];
}

namespace detail {

const ElementType& scalar_element(DType type) {
  // Never destroyed: buffers with static lifetime point into it.
  static const ElementType* const elements = [] {
    auto* table = new ElementType[dtype_count];
    for (int k = 0; k < dtype_count; ++k) {
      const auto each = static_cast<DType>(k);
      table[k] = {to_string(each), size_of(each), {{part_type(each), 0}}, is_complex(each)};
      if (is_complex(each)) table[k].fields.push_back({part_type(each), size_of(each) / 2});
    }
    return table;
  }();
  return elements[static_cast<int>(type)];
}

void validate_record(const ElementType& element) {
  if (element.size > max_element_bytes) {
    throw TypeError(fmt::format("struct {} has {} bytes, and the limit is {}.", element.name,
                                element.size, max_element_bytes),
                    "keep its long members in arrays of their own.");
  }
  std::set<int> offsets;
  for (const Field& field : element.fields) {
    if (field.offset % size_of(field.type) != 0 || element.size % size_of(field.type) != 0) {
      throw TypeError(fmt::format("struct {} of {} bytes has a misaligned {} at byte {}.",
                                  element.name, element.size, to_string(field.type), field.offset),
                      "do not pack the struct; order its fields from largest to smallest instead.");
    }
    if (!offsets.insert(field.offset).second) {
      throw TypeError(
          fmt::format("struct {} has two fields at byte {}.", element.name, field.offset),
          "list each field once, and do not use unions.");
    }
  }
}

}  // namespace detail
}  // namespace lanewise
