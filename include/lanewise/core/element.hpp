// What an array holds: a scalar, or a record of scalars with the host's layout.
#pragma once

#include <string>
#include <vector>

#include "lanewise/core/dtype.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

namespace detail {
struct Uninitialized {};
}  // namespace detail

/// Asks for memory that is not set to zero.
inline constexpr detail::Uninitialized uninitialized;

namespace detail {

/// The size of the largest element type.
inline constexpr int max_element_bytes = 64 << 10;

struct Field {
  DType type;
  int offset;  // In bytes; a multiple of the field's size.

  bool operator==(const Field& other) const = default;
};

/// Complex numbers, vectors, matrices and structs are flattened into their scalar fields.
struct ElementType {
  std::string name;
  int size = 0;
  std::vector<Field> fields;
  bool is_complex = false;

  bool is_scalar() const { return fields.size() == 1 && size == size_of(fields[0].type); }
  bool is_number() const { return is_complex || is_scalar(); }
  /// Of a number.
  DType dtype() const { return is_complex ? promote(fields[0].type, complex64) : fields[0].type; }
  /// The largest power of two, up to 16, that divides the size. Arrays are aligned to it.
  int alignment() const { return size % 16 == 0 ? 16 : size & -size; }
  /// Types with the same fields at the same places are interchangeable.
  bool operator==(const ElementType& other) const {
    return this == &other || (size == other.size && fields == other.fields);
  }
};

/// That of any number, complex ones too.
const ElementType& scalar_element(DType type);

/// Throws `TypeError` if a field is misaligned, as in a packed struct, or is listed twice, or if
/// the type is too large.
void validate_record(const ElementType& element);

}  // namespace detail
}  // namespace lanewise
LANEWISE_EXPORT_END
