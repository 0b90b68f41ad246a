#include "compute/foreign/wgsl/types.hpp"

#include <algorithm>

namespace lanewise::detail::foreign::wgsl {
namespace {

std::uint64_t saturated(std::uint64_t count) { return std::min(count, std::uint64_t{1} << 32); }
std::uint64_t aligned(std::uint64_t bytes, std::uint64_t unit) {
  return saturated((bytes + unit - 1) / unit * unit);
}

}  // namespace

const Type::Member* Type::member(std::string_view name) const {
  const auto found = positions.find(name);
  return found == positions.end() ? nullptr : &members[found->second];
}

const Type* Types::scalar(DType type, bool abstract) {
  const std::uint64_t bytes = type == bool_ ? 4 : size_of(type);
  const Type made{.kind = Type::Kind::scalar,
                  .scalar = type,
                  .abstract = abstract,
                  .bytes = bytes,
                  .alignment = bytes,
                  .leaves = 1,
                  .types = type};
  return &composed_.try_emplace({Type::Kind::scalar, nullptr, 0, type, abstract}, made)
              .first->second;
}

const Type* Types::compose(Type::Kind kind, const Type* element, std::uint64_t count) {
  if (element == nullptr) return nullptr;
  const std::uint64_t repeats = std::max<std::uint64_t>(count, 1);
  Type made{kind, element, count, element->scalar, element->abstract};
  made.bytes = saturated(repeats * aligned(element->bytes, element->alignment));
  made.alignment = saturated(element->alignment * (kind != Type::Kind::vector ? 1
                                                   : count == 2               ? 2
                                                                              : 4));
  made.leaves = saturated(repeats * element->leaves);
  made.types = element->types;
  made.has_two_rows = kind == Type::Kind::matrix ? element->count == 2 : element->has_two_rows;
  return &composed_.try_emplace({kind, element, count, bool_, false}, made).first->second;
}

Type& Types::add(Type::Kind kind, const Node* node) {
  return others_.emplace_back(Type{.kind = kind, .node = node});
}

void Types::add_member(Type& record, std::string_view name, const Type* type,
                       std::uint64_t alignment, std::uint64_t bytes) {
  if (alignment == 0) alignment = type->alignment;
  const std::uint64_t offset = aligned(record.bytes, alignment);
  record.positions.emplace(name, record.members.size());
  record.members.push_back({name, type, offset, record.leaves});
  record.bytes = saturated(offset + std::max(bytes, type->bytes));
  record.alignment = std::max(record.alignment, alignment);
  record.leaves = saturated(record.leaves + type->leaves);
  record.types |= type->types;
  record.has_two_rows |= type->has_two_rows;
  record.abstract |= type->abstract;
}

void Types::pad(Type& record) { record.bytes = aligned(record.bytes, record.alignment); }

const Type* Types::with_scalar(const Type* shape, const Type* scalar) {
  if (shape->kind == Type::Kind::scalar) return scalar;
  if (!shape->has_elements()) return shape;
  return compose(shape->kind, with_scalar(shape->element, scalar), shape->count);
}

const Type* Types::concrete(const Type* type) {
  if (type == nullptr || !type->abstract) return type;
  if (type->kind != Type::Kind::record)
    return with_scalar(type, scalar(is_float(type->scalar) ? float32 : int32));
  Type& made = add(Type::Kind::record, nullptr);
  for (const Type::Member& member : type->members)
    add_member(made, member.name, concrete(member.type));
  return &made;
}

const Type* Types::common_scalar(const Type* a, const Type* b) {
  const bool first_yields = a->abstract && (!b->abstract || is_float(b->scalar));
  const Type* chosen = first_yields ? b : a;
  return scalar(chosen->scalar, chosen->abstract);
}

std::string_view spell(DType type) {
  switch (type) {
    case int32: return "i32";
    case uint32: return "u32";
    case int64: return "i64";
    case uint64: return "u64";
    case float16: return "f16";
    case float32: return "f32";
    case float64: return "f64";
    default: return "bool";
  }
}

}  // namespace lanewise::detail::foreign::wgsl
