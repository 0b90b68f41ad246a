// The types of expressions.
#include <algorithm>

#include "compute/foreign/wgsl/builtins.hpp"
#include "compute/foreign/wgsl/semantics.hpp"

namespace lanewise::detail::foreign::wgsl {
namespace {

bool is_among(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, text) != 0;
}

/// A pointer reaches into what it points to.
const Type* through_pointer(const Type* type) {
  return type != nullptr && type->kind == Type::Kind::pointer ? type->element : type;
}

const Type* pair_of(Types& types, std::string_view first, const Type* a, std::string_view second,
                    const Type* b) {
  Type& record = types.add(Type::Kind::record, nullptr);
  Types::add_member(record, first, a);
  Types::add_member(record, second, b);
  return &record;
}

const Type* texture_result(Types& types, std::string_view name,
                           const std::vector<const Type*>& arguments) {
  const auto texture = std::ranges::find(arguments, Type::Kind::handle, &Type::kind);
  if (texture == arguments.end()) return nullptr;
  const Type& handle = **texture;
  if (name == "textureDimensions" && handle.count > 1) return types.vector(uint32, handle.count);
  if (name == "textureDimensions" || name.starts_with("textureNum")) return types.scalar(uint32);
  if (handle.node->text.starts_with("texture_depth") && !name.starts_with("textureGather"))
    return handle.element;
  return types.compose(Type::Kind::vector, handle.element, 4);
}

}  // namespace

bool is_hexadecimal(std::string_view literal) {
  return literal.size() > 1 && (literal[1] | 32) == 'x';
}

bool is_float_literal(std::string_view literal) {
  return literal.find_first_of(is_hexadecimal(literal) ? ".pP" : ".eEfh") != literal.npos;
}

std::optional<DType> suffix_of(std::string_view literal) {
  const bool wide = literal.size() > 1 && literal[literal.size() - 2] == 'l';
  const bool is_digit = is_hexadecimal(literal) && literal.find_first_of("pP") == literal.npos;
  switch (literal.back()) {
    case 'i': return wide ? int64 : int32;
    case 'u': return wide ? uint64 : uint32;
    case 'h': return float16;
    case 'f': return is_digit ? std::nullopt : std::optional(wide ? float64 : float32);
    default: return std::nullopt;
  }
}

bool Semantics::is_constant(const Node& node) {
  if (const auto known = constant_.find(&node); known != constant_.end()) return known->second;
  const Module::Descent descent(module, node.line);
  bool constant = node.is_expression();
  std::span operands = node.children;
  if (node.kind == Node::Kind::name) {
    const Node* source = node.declaration;
    constant = source != nullptr && (source->declares("const") || source->declares("override"));
  } else if (node.kind == Node::Kind::call) {
    const std::string_view name = node.builtin();
    constant = is_constant_builtin(name) || name == "array" || shape_named(name) ||
               named_type(*operands[0]) != nullptr;
    operands = operands.subspan(1);
  }
  for (const Node* operand : operands) constant = constant && is_constant(*operand);
  return constant_[&node] = constant;
}

const Type* Semantics::type_of(const Node& node) {
  if (const auto known = types_.find(&node); known != types_.end()) return known->second;
  const Module::Descent descent(module, node.line);
  const Type* type = find_type(node);
  const bool may_be_abstract = node.declares("const") || is_constant(node);
  return types_[&node] = may_be_abstract ? type : types.concrete(type);
}

const Type* Semantics::find_type(const Node& node) {
  switch (node.kind) {
    case Node::Kind::declaration:
      if (node.type != nullptr) return named_type(*node.type);
      return node.value != nullptr && node.value->is_expression() ? type_of(*node.value) : nullptr;
    case Node::Kind::literal:
      if (is_among(node.text, {"true", "false"})) return types.scalar(bool_);
      if (const std::optional<DType> suffix = suffix_of(node.text)) return types.scalar(*suffix);
      return types.scalar(is_float_literal(node.text) ? float64 : int64, true);
    case Node::Kind::name:
      return node.declaration != nullptr ? type_of(*node.declaration) : nullptr;
    case Node::Kind::unary: {
      const Type* operand = type_of(*node.children[0]);
      if (node.text == "&") return types.compose(Type::Kind::pointer, operand);
      return node.text == "*" ? through_pointer(operand) : operand;
    }
    case Node::Kind::index: {
      const Type* whole = through_pointer(type_of(*node.children[0]));
      return whole != nullptr && whole->has_elements() ? whole->element : nullptr;
    }
    case Node::Kind::binary: return binary_type(node);
    case Node::Kind::member: return member_type(node);
    case Node::Kind::call: return call_type(node);
    default: return nullptr;
  }
}

const Type* Semantics::member_type(const Node& node) {
  const Type* whole = through_pointer(type_of(*node.children[0]));
  if (whole == nullptr) return nullptr;
  if (const Type::Member* member = whole->member(node.text)) return member->type;
  if (whole->kind != Type::Kind::vector || node.text.size() > 4) return nullptr;
  return node.text.size() == 1
             ? whole->element
             : types.compose(Type::Kind::vector, whole->element, node.text.size());
}

const Type* Semantics::common_type(std::span<const Type* const> arguments) {
  const Type* shape = arguments[0];
  const Type* scalar = shape;
  for (const Type* argument : arguments) {
    if (shape->kind == Type::Kind::scalar) shape = argument;
    scalar = types.common_scalar(scalar, argument);
  }
  return types.with_scalar(shape, scalar);
}

const Type* Semantics::binary_type(const Node& node) {
  const Type* operands[] = {type_of(*node.children[0]), type_of(*node.children[1])};
  const auto [a, b] = operands;
  if (a == nullptr || b == nullptr) return nullptr;
  if (is_among(node.text, {"<<", ">>", "&&", "||"})) return a;
  if (is_among(node.text, {"==", "!=", "<", ">", "<=", ">="}))
    return types.with_scalar(a, types.scalar(bool_));
  if (node.text != "*" || !a->has_elements() || !b->has_elements()) return common_type(operands);
  const Type* shape = a->kind == Type::Kind::matrix ? a->element : a;
  if (b->kind == Type::Kind::matrix) {
    shape = a->kind == Type::Kind::matrix ? types.compose(Type::Kind::matrix, a->element, b->count)
                                          : types.compose(Type::Kind::vector, a->element, b->count);
  }
  return types.with_scalar(shape, types.common_scalar(a, b));
}

const Type* Semantics::call_type(const Node& call) {
  const Node& callee = *call.children[0];
  if (const Type* made = named_type(callee)) return made;
  if (callee.declaration != nullptr) return type_of(*callee.declaration);
  if (callee.text == "bitcast" && !callee.children.empty()) return named_type(*callee.children[0]);
  std::vector<const Type*> arguments;
  for (const Node* argument : std::span(call.children).subspan(1)) {
    if (arguments.emplace_back(type_of(*argument)) == nullptr) return nullptr;
  }
  const auto shape = shape_named(callee.text);
  if (!shape) return builtin_type(callee.text, arguments);
  const Type* scalar = types.scalar(shape->first == 0 ? int64 : float64, true);
  for (const Type* argument : arguments) scalar = types.common_scalar(scalar, argument);
  const Type* column = types.compose(Type::Kind::vector, scalar, shape->second);
  return shape->first == 0 ? column : types.compose(Type::Kind::matrix, column, shape->first);
}

const Type* Semantics::builtin_type(std::string_view name,
                                    const std::vector<const Type*>& arguments) {
  if (is_among(name, {"all", "any", "subgroupAll", "subgroupAny", "subgroupElect"}))
    return types.scalar(bool_);
  if (name == "subgroupBallot" || name == "unpack4xU8") return types.vector(uint32, 4);
  if (name == "unpack4xI8") return types.vector(int32, 4);
  if (name.starts_with("unpack")) return types.vector(float32, name.starts_with("unpack4") ? 4 : 2);
  if (name.starts_with("pack") || is_among(name, {"arrayLength", "dot4U8Packed"}))
    return types.scalar(uint32);
  if (name == "dot4I8Packed") return types.scalar(int32);
  if (name.starts_with("texture")) return texture_result(types, name, arguments);
  if (arguments.empty()) return nullptr;
  if (name == "array")
    return types.compose(Type::Kind::array, common_type(arguments), arguments.size());
  if (name.starts_with("atomic") || name == "workgroupUniformLoad") {
    const Type* held = through_pointer(arguments[0]);
    if (held->kind == Type::Kind::atomic) held = held->element;
    return name.ends_with("Weak")
               ? pair_of(types, "old_value", held, "exchanged", types.scalar(bool_))
               : held;
  }

  const Type* type =
      common_type(std::span(arguments).first(std::min(arguments.size(), alike_arguments(name))));
  if (type->abstract && wants_floats(name))
    type = types.with_scalar(type, types.scalar(float64, true));
  if (wants_32_bits(name)) type = types.concrete(type);
  if (is_among(name, {"dot", "length", "distance", "determinant"}))
    return types.scalar(type->scalar, type->abstract);
  if (name == "modf") return pair_of(types, "fract", type, "whole", type);
  if (name == "frexp") {
    const Type* exponent = types.scalar(type->abstract ? int64 : int32, type->abstract);
    return pair_of(types, "fract", type, "exp", types.with_scalar(type, exponent));
  }
  if (name != "transpose" || type->kind != Type::Kind::matrix) return type;
  return types.compose(Type::Kind::matrix,
                       types.compose(Type::Kind::vector, type->element->element, type->count),
                       type->element->count);
}

}  // namespace lanewise::detail::foreign::wgsl
