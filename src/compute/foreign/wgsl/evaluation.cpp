// The values of constant expressions.
#include <algorithm>
#include <charconv>

#include "compute/foreign/wgsl/builtins.hpp"
#include "compute/foreign/wgsl/semantics.hpp"

namespace lanewise::detail::foreign::wgsl {
namespace {

/// A few bytes of source can name a huge array of zeros.
constexpr std::uint64_t most_leaves = 1 << 22;

std::optional<Leaves> read_literal(std::string_view text) {
  if (text == "true" || text == "false") return Leaves{text == "true"};
  const bool real = is_float_literal(text);
  const bool hexadecimal = is_hexadecimal(text);
  if (const std::optional<DType> suffix = suffix_of(text))
    text.remove_suffix(size_of(*suffix) == 8 ? 2 : 1);
  text.remove_prefix(std::min<std::size_t>(hexadecimal ? 2 : 0, text.size()));
  const auto read = [&](auto number, auto form) -> std::optional<Leaves> {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, form);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return Leaves{number};
  };
  return real ? read(0.0, hexadecimal ? std::chars_format::hex : std::chars_format::general)
              : read(std::int64_t{0}, hexadecimal ? 16 : 10);
}

DType scalar_at(const Type* type, std::uint64_t leaf) {
  while (type->kind != Type::Kind::scalar) {
    if (type->kind == Type::Kind::record) {
      const auto member =
          std::ranges::upper_bound(type->members, leaf, {}, &Type::Member::first_leaf) - 1;
      leaf -= member->first_leaf;
      type = member->type;
    } else {
      type = type->element;
      leaf %= type->leaves;
    }
  }
  return type->scalar;
}

/// Gives each leaf the type of its place, if there are as many as places.
std::optional<Value> fit(std::optional<Leaves> leaves, const Type& type) {
  if (!leaves || leaves->size() != type.leaves) return std::nullopt;
  for (std::size_t k = 0; k < leaves->size(); ++k) {
    const std::optional<Number> leaf = convert_constant((*leaves)[k], scalar_at(&type, k));
    if (!leaf) return std::nullopt;
    (*leaves)[k] = *leaf;
  }
  return Value{&type, std::move(*leaves)};
}

std::optional<Leaves> part_of(const Value& whole, std::uint64_t first, const Type& part) {
  if (first + part.leaves > whole.leaves.size()) return std::nullopt;
  const auto start = whole.leaves.begin() + static_cast<std::ptrdiff_t>(first);
  return Leaves(start, start + static_cast<std::ptrdiff_t>(part.leaves));
}

std::optional<Leaves> member_of(const Value& whole, std::string_view name, const Type& part) {
  if (const Type::Member* member = whole.type->member(name))
    return part_of(whole, member->first_leaf, part);
  Leaves leaves;
  for (const char letter : name) {
    const std::size_t found = std::string_view("xyzwrgba").find(letter);
    if (found == std::string_view::npos || found % 4 >= whole.leaves.size()) return std::nullopt;
    leaves.push_back(whole.leaves[found % 4]);
  }
  return leaves;
}

Leaves unary_of(char symbol, Leaves leaves) {
  for (Number& leaf : leaves) {
    if (symbol == '-')
      leaf = is_float(leaf.type) ? Number(-to_double(leaf))
                                 : Number(leaf.type, wrap(-leaf.bits, leaf.type));
    if (symbol == '!' || symbol == '~') leaf.bits = wrap(~leaf.bits, leaf.type);
  }
  return leaves;
}

/// Of columns, where a vector on the left is one row.
std::optional<Leaves> product_of(const Value& a, const Value& b) {
  const std::size_t inner = a.type->count;
  if (inner == 0 || b.leaves.size() % inner != 0) return std::nullopt;
  const std::size_t rows = a.leaves.size() / inner;
  Leaves product;
  for (std::size_t k = 0; k < b.leaves.size() / inner * rows; ++k) {
    double sum = 0;
    for (std::size_t j = 0; j < inner; ++j)
      sum += to_double(a.leaves[j * rows + k % rows]) * to_double(b.leaves[k / rows * inner + j]);
    product.emplace_back(sum);
  }
  return product;
}

}  // namespace

void Semantics::use(const std::vector<std::pair<std::string, Number>>& constants) {
  const std::map<std::string, Number> values(constants.begin(), constants.end());
  for (const Node* item : module.items) {
    if (!item->declares("override")) continue;
    const std::optional<int> id = count_in(*item, "id");
    const auto found = values.find(id ? std::to_string(*id) : std::string(item->label->text));
    if (found != values.end()) given_[item] = found->second;
  }
}

int Semantics::count_of(const Node& expression) {
  const Value* value = value_of(expression);
  if (value != nullptr && value->type->kind == Type::Kind::scalar &&
      is_integer(value->type->scalar) && value->leaves[0].bits < Bits{1} << 31) {
    return static_cast<int>(value->leaves[0].bits);
  }
  module.fail(expression, "a size or a binding's number here is not a constant from 0 to 2^31 - 1",
              "write it as a constant expression that gives a whole number.");
}

std::optional<int> Semantics::count_in(const Node& declaration, std::string_view attribute,
                                       std::size_t position) {
  const Node* found = declaration.attribute(attribute);
  if (found == nullptr || position >= found->children.size()) return std::nullopt;
  return count_of(*found->children[position]);
}

const Value* Semantics::value_of(const Node& node) {
  if (const auto known = values_.find(&node); known != values_.end()) return known->second;
  const Module::Descent descent(module, node.line);
  if (node.kind != Node::Kind::declaration && !is_constant(node)) return nullptr;
  if (node.kind == Node::Kind::name) return value_of(*node.declaration);
  const Type* type = type_of(node);
  const bool fits =
      type != nullptr && type->leaves != 0 && leaves_kept_ + type->leaves <= most_leaves;
  if (!fits) return values_[&node] = nullptr;
  leaves_kept_ += type->leaves;
  std::optional<Value> value = fit(evaluate(node, *type), *type);
  return values_[&node] = value ? &kept_.emplace_back(std::move(*value)) : nullptr;
}

std::optional<Leaves> Semantics::evaluate(const Node& node, const Type& type) {
  if (node.kind == Node::Kind::literal) return read_literal(node.text);
  if (node.kind == Node::Kind::binary) return evaluate_binary(node, type);
  if (node.kind == Node::Kind::call) return evaluate_call(node, type);
  if (const auto given = given_.find(&node); given != given_.end()) return Leaves{given->second};
  const Node* operand = node.kind == Node::Kind::declaration ? node.value : node.children[0];
  const Value* whole = operand != nullptr ? value_of(*operand) : nullptr;
  if (whole == nullptr) return std::nullopt;
  if (node.kind == Node::Kind::member) return member_of(*whole, node.text, type);
  if (node.kind == Node::Kind::unary) return unary_of(node.text[0], whole->leaves);
  if (node.kind == Node::Kind::declaration) return part_of(*whole, 0, type);
  const Value* position = value_of(*node.children[1]);
  if (position == nullptr || position->leaves[0].bits >= whole->type->count) return std::nullopt;
  return part_of(*whole, position->leaves[0].bits * type.leaves, type);
}

std::optional<Leaves> Semantics::evaluate_binary(const Node& node, const Type& type) {
  const Value* left = value_of(*node.children[0]);
  if (left == nullptr) return std::nullopt;
  if (node.text == (left->leaves[0].bits != 0 ? "||" : "&&")) return part_of(*left, 0, type);
  const Value* right = value_of(*node.children[1]);
  if (right == nullptr || left->leaves.size() > 16 || right->leaves.size() > 16)
    return std::nullopt;
  const bool shifts = node.text == "<<" || node.text == ">>";
  const Type* scalar = types.common_scalar(left->type, shifts ? left->type : right->type);
  const std::optional<Value> a = fit(left->leaves, *types.with_scalar(left->type, scalar));
  const std::optional<Value> b = fit(right->leaves, *types.with_scalar(right->type, scalar));
  if (!a || !b) return std::nullopt;
  if (node.text == "*" && a->type->has_elements() && b->type->has_elements() &&
      (a->type->kind == Type::Kind::matrix || b->type->kind == Type::Kind::matrix)) {
    return product_of(*a, *b);
  }
  Leaves leaves;
  for (std::size_t k = 0; k < type.leaves; ++k) {
    const std::optional<Number> leaf =
        apply_operator(node.text, a->leaves[k % a->leaves.size()], b->leaves[k % b->leaves.size()]);
    if (!leaf) return std::nullopt;
    leaves.push_back(*leaf);
  }
  return leaves;
}

std::optional<Leaves> Semantics::evaluate_call(const Node& call, const Type& type) {
  const std::string_view name = call.builtin();
  std::vector<const Value*> given;
  std::uint64_t count = 0;
  for (const Node* argument : std::span(call.children).subspan(1)) {
    if (given.emplace_back(value_of(*argument)) == nullptr) return std::nullopt;
    count += given.back()->leaves.size();
  }
  if (!is_constant_builtin(name)) {
    if (count <= 1) return Leaves(type.leaves, given.empty() ? Number() : given[0]->leaves[0]);
    Leaves leaves;
    for (std::size_t k = 0; k < given.size() && count == type.leaves; ++k)
      leaves.insert(leaves.end(), given[k]->leaves.begin(), given[k]->leaves.end());
    return leaves;
  }
  if (given.empty() || count > 64) return std::nullopt;
  const std::size_t alike = std::min(given.size(), alike_arguments(name));
  const Type* scalar = types.scalar(wants_floats(name) ? float64 : int64, true);
  for (std::size_t k = 0; k < alike; ++k) scalar = types.common_scalar(scalar, given[k]->type);
  if (wants_32_bits(name) || name == "bitcast") scalar = types.concrete(scalar);
  std::vector<Value> arguments;
  for (const Value* argument : given) {
    const Type* wanted =
        arguments.size() < alike ? types.with_scalar(argument->type, scalar) : argument->type;
    std::optional<Value> converted = fit(argument->leaves, *wanted);
    if (!converted) return std::nullopt;
    arguments.push_back(std::move(*converted));
  }
  return apply_builtin(name, arguments, type);
}

}  // namespace lanewise::detail::foreign::wgsl
