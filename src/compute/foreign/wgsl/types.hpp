// WGSL's types, with their layout in memory.
#pragma once

#include <tuple>

#include "compute/foreign/wgsl/module.hpp"

namespace lanewise::detail::foreign::wgsl {

struct Type {
  enum class Kind : std::uint8_t { scalar, vector, matrix, array, record, atomic, pointer, handle };
  struct Member {
    std::string_view name;
    const Type* type;
    std::uint64_t offset = 0;
    std::uint64_t first_leaf = 0;
  };

  Kind kind;
  /// A matrix has columns. A texture has the scalars that it is read as.
  const Type* element = nullptr;
  std::uint64_t count = 0;  // Of elements, or 0 if the binding decides; or of a texture's axes.
  DType scalar = bool_;     // These two are also those of the innermost element.
  bool abstract = false;
  /// The declaration of a struct, or the name of a texture's or a sampler's type.
  const Node* node = nullptr;
  std::vector<Member> members = {};
  std::map<std::string_view, std::size_t> positions = {};  // Of the members.

  std::uint64_t bytes = 0;  // These three saturate at 4 GiB.
  std::uint64_t alignment = 1;
  std::uint64_t leaves = 0;  // How many scalars it holds.
  TypeSet types = {};
  bool has_two_rows = false;  // Whether it is or holds a matrix with two.

  bool has_elements() const { return kind >= Kind::vector && kind <= Kind::array; }
  const Member* member(std::string_view name) const;
};

/// Owns types, so that equal ones have one address.
class Types {
 public:
  const Type* scalar(DType type, bool abstract = false);
  const Type* compose(Type::Kind kind, const Type* element, std::uint64_t count = 0);
  const Type* vector(DType type, std::uint64_t count) {
    return compose(Type::Kind::vector, scalar(type), count);
  }
  Type& add(Type::Kind kind, const Node* node);
  /// `alignment` and `bytes` are 0 unless attributes state them.
  static void add_member(Type& record, std::string_view name, const Type* type,
                         std::uint64_t alignment = 0, std::uint64_t bytes = 0);
  static void pad(Type& record);

  /// The same shape, made of other scalars.
  const Type* with_scalar(const Type* shape, const Type* scalar);
  /// With i32 and f32 in place of abstract numbers.
  const Type* concrete(const Type* type);
  /// The scalar that the scalars of both convert to.
  const Type* common_scalar(const Type* a, const Type* b);

 private:
  std::map<std::tuple<Type::Kind, const Type*, std::uint64_t, DType, bool>, Type> composed_;
  std::deque<Type> others_;
};

/// The name of a scalar type in WGSL, such as "f32".
std::string_view spell(DType type);

}  // namespace lanewise::detail::foreign::wgsl
