#include "compute/foreign/wgsl/builtin_calls.hpp"

#include <fmt/core.h>

namespace lanewise::detail::foreign::wgsl {
namespace {

/// What follows the name of each one's substitute.
const auto& definitions() {
  static const std::map<std::string_view, std::string_view> texts = {
      {"subgroupElect", "() -> bool { return subgroupExclusiveAdd(1u) == 0u; }"},
      // NVIDIA's driver skips the rounding where it sees the halves unpacked again.
      {"pack2x16float",
       "(v: vec2<f32>) -> u32 {"
       "return pack2x16float(select(quantizeToF16(v), v, abs(v) < vec2(0x1p-14))); }"},
      // Mesa 22 gets these two wrong when it can work out their arguments.
      {"pack4x8snorm",
       "(v: vec4<f32>) -> u32 {"
       "return pack4xI8(vec4<i32>(floor(0.5 + 127 * clamp(v, vec4(-1.0), vec4(1.0))))); }"},
      {"unpack2x16float",
       "(v: u32) -> vec2<f32> { return vec2(unpack2x16float(v).x, unpack2x16float(v >> 16).x); }"}};
  return texts;
}

}  // namespace

std::string BuiltinCalls::substitutes() const {
  std::string text;
  for (const auto& [name, rest] : substitutes_) text += fmt::format("fn {}{}\n", name, rest);
  return text;
}

/// A depth is one number, and its level is whole.
bool BuiltinCalls::print_on_depths(const Node& call) {
  const std::string_view name = call.builtin();
  const Type* texture = call.children.size() > 1 ? semantics_.type_of(*call.children[1]) : nullptr;
  if (texture == nullptr || texture->kind != Type::Kind::handle ||
      !texture->node->text.starts_with("texture_depth")) {
    return false;
  }
  if (name == "textureGather") {
    printer_.copy_wrapping(call, 1, "0, ", "");
    return true;
  }
  const std::size_t level = texture->node->text.ends_with("array") ? 5 : 4;
  printer_.copy_wrapping(call, level, name == "textureSampleLevel" ? "f32(" : "(", ")");
  printer_.put(".x");
  return true;
}

/// With the names that `print_remainder` gave to its indices.
void BuiltinCalls::print_target(const Node& target) {
  const Module::Descent descent(semantics_.module, target.line);
  if (!target.is_part_of_child()) return printer_.print(target);
  printer_.copy(target, [&](const Node& part) {
    if (&part == target.children[0]) return print_target(part);
    printer_.put(spelling_.own(fmt::format("index{}", part.begin)));
  });
}

// Vulkan leaves the remainder of a negative integer undefined, and NVIDIA's driver takes it for an
// unsigned one.
bool BuiltinCalls::print_remainder(const Node& node) {
  const Node &left = *node.children[0], &right = *node.children[1];
  const bool assigns = node.kind == Node::Kind::assignment;
  const Type* type = semantics_.type_of(assigns ? left : node);
  if (type == nullptr || type->kind > Type::Kind::vector || !is_integer(type->scalar) ||
      !is_signed(type->scalar) || semantics_.is_constant(node)) {
    return false;
  }
  const std::string whole = spelling_.type(*type);
  const std::string name =
      spelling_.own(fmt::format("remainder_{}_{}", spell(type->scalar), type->count));
  substitutes_[name] = fmt::format(
      "(a: {0}, b: {0}) -> {0} {{ return a - a / b * select(b, {0}(1), b == {0}()); }}", whole);

  // A target is written twice, so indices that call the shader's functions are worked out first.
  bool calls = false;
  if (assigns) {
    walk(left, [&](const Node& part) {
      calls |= part.kind == Node::Kind::call &&
               (part.builtin().empty() || part.builtin().starts_with("atomic"));
    });
  }
  if (calls && node.end == right.end) {
    semantics_.module.fail(node, "the target of this %= calls a function in the head of a loop",
                           "move it into the loop's body.");
  }
  std::vector<const Node*> indices;
  for (const Node* part = &left; calls && part->is_part_of_child(); part = part->children[0]) {
    if (part->kind == Node::Kind::index) indices.insert(indices.begin(), part->children[1]);
  }
  for (const Node* index : indices) {
    printer_.put(fmt::format("let {}{} = ", spelling_.own("index"), index->begin));
    printer_.print(*index);
    printer_.put(";");
  }
  const auto print_operand = [&](const Node& operand) {
    const Type* own = semantics_.type_of(operand);
    const bool spreads =
        own != nullptr && own->kind == Type::Kind::scalar && type->kind == Type::Kind::vector;
    printer_.put(spreads ? whole + "(" : "(");
    calls && &operand == &left ? print_target(operand) : printer_.print(operand);
    printer_.put(")");
  };
  if (assigns) {
    calls ? print_target(left) : printer_.print(left);
    printer_.put(" = ");
  }
  printer_.put(" " + name + "(");
  print_operand(left);
  printer_.put(",");
  print_operand(right);
  printer_.put(node.end > right.end ? ");" : ")");
  return true;
}

bool BuiltinCalls::print(const Node& call) {
  const std::string_view name = call.builtin();
  if (name == "textureLoad" || name == "textureSampleLevel" || name == "textureGather")
    return print_on_depths(call);
  if (definitions().contains(name)) {
    substitutes_[spelling_.own(name)] = definitions().at(name);
    printer_.copy_wrapping(call, 0, spelling_.own(""), "");
    return true;
  }
  // It takes a lane's number only as u32.
  if (name != "subgroupShuffle" && !name.ends_with("Broadcast")) return false;
  printer_.copy_wrapping(call, 2, "u32(", ")");
  return true;
}

}  // namespace lanewise::detail::foreign::wgsl
