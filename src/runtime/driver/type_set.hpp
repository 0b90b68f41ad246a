// The scalar types that a foreign shader's binding holds, and the arrays that suit them.
#pragma once

#include <optional>
#include <string>

#include "lanewise/core/element.hpp"

namespace lanewise::detail {

class TypeSet {
 public:
  TypeSet() = default;
  TypeSet(DType type) : bits_(1U << static_cast<int>(type)) {}

  bool is_empty() const { return bits_ == 0; }
  bool contains(DType type) const { return (bits_ & TypeSet(type).bits_) != 0; }
  void operator|=(TypeSet other) { bits_ |= other.bits_; }
  /// Its type, if it has exactly one.
  LANEWISE_EXPORT std::optional<DType> only() const;

  /// Whether elements cannot be meant as these types. An empty set suits all. Bytes may stand for
  /// anything, and an integer for the one of its size with the other sign. Shaders pack the types
  /// that their language lacks into uint32.
  LANEWISE_EXPORT bool contradicts(const ElementType& element) const;
  /// Text such as "int32 and float32".
  LANEWISE_EXPORT std::string describe() const;

 private:
  unsigned bits_ = 0;
};

}  // namespace lanewise::detail
