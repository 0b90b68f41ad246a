#include "compute/foreign/wgsl/builtin_calls.hpp"

namespace lanewise::detail::foreign::wgsl {
namespace {

/// What follows the name of each one's substitute.
const auto& definitions() {
  static const std::map<std::string_view, std::string_view> texts = {
      {"subgroupElect", "() -> bool { return subgroupExclusiveAdd(1u) == 0u; }"},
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
  for (const std::string_view name : substituted_)
    text += "fn " + spelling_.own(name) + std::string(definitions().at(name)) + "\n";
  return text;
}

void BuiltinCalls::print_wrapped(const Node& call, std::size_t child, std::string_view before,
                                 std::string_view after) {
  std::size_t position = 0;
  printer_.copy(call, [&](const Node& part) {
    const bool wraps = position++ == child;
    printer_.put(wraps ? before : "");
    printer_.print(part);
    printer_.put(wraps ? after : "");
  });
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
    print_wrapped(call, 1, "0, ", "");
    return true;
  }
  const std::size_t level = texture->node->text.ends_with("array") ? 5 : 4;
  print_wrapped(call, level, name == "textureSampleLevel" ? "f32(" : "(", ")");
  printer_.put(".x");
  return true;
}

bool BuiltinCalls::print(const Node& call) {
  const std::string_view name = call.builtin();
  if (name == "textureLoad" || name == "textureSampleLevel" || name == "textureGather")
    return print_on_depths(call);
  if (definitions().contains(name)) {
    substituted_.insert(name);
    print_wrapped(call, 0, spelling_.own(""), "");
    return true;
  }
  // It takes a lane's number only as u32.
  if (name != "subgroupShuffle" && !name.ends_with("Broadcast")) return false;
  print_wrapped(call, 2, "u32(", ")");
  return true;
}

}  // namespace lanewise::detail::foreign::wgsl
