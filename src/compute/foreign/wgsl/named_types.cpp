// The types that a shader writes out.
#include <fmt/core.h>

#include "compute/foreign/wgsl/semantics.hpp"

namespace lanewise::detail::foreign::wgsl {

std::optional<std::pair<int, int>> shape_named(std::string_view name) {
  const auto is_size = [](char c) { return c >= '2' && c <= '4'; };
  if (!name.empty() && std::string_view("iufh").find(name.back()) != std::string_view::npos)
    name.remove_suffix(1);
  if (name.size() == 4 && name.starts_with("vec") && is_size(name[3]))
    return std::pair(0, name[3] - '0');
  if (name.size() == 6 && name.starts_with("mat") && is_size(name[3]) && name[4] == 'x' &&
      is_size(name[5])) {
    return std::pair(name[3] - '0', name[5] - '0');
  }
  return std::nullopt;
}

const Type* Semantics::named_type(const Node& name) {
  if (name.kind != Node::Kind::name) return nullptr;
  const Node& key = name.declaration != nullptr ? *name.declaration : name;
  if (const auto known = named_.find(&key); known != named_.end()) return known->second;
  const Module::Descent descent(module, name.line);
  const Type* type = key.declares("struct")                         ? record_type(key)
                     : key.declares("alias") && key.type != nullptr ? named_type(*key.type)
                     : &key == &name                                ? find_named_type(name)
                                                                    : nullptr;
  return named_[&key] = type;
}

const Type* Semantics::record_type(const Node& declaration) {
  Type& record = types.add(Type::Kind::record, &declaration);
  for (const Node* member : declaration.parts) {
    const Type* type = named_type(*member->type);
    if (type == nullptr) {
      module.fail(*member, fmt::format("\"{}\" has no known type", member->label->text),
                  "correct its type, or declare that.");
    }
    Types::add_member(record, member->label->text, type, count_in(*member, "align").value_or(0),
                      count_in(*member, "size").value_or(0));
  }
  Types::pad(record);
  return &record;
}

const Type* Semantics::handle_type(const Node& name) {
  Type& handle = types.add(Type::Kind::handle, &name);
  const auto has = [&](std::string_view part) { return name.text.find(part) != name.text.npos; };
  handle.count = has("1d") ? 1 : has("3d") ? 3 : 2;
  handle.element = types.scalar(float32);
  if (name.children.empty()) return &handle;
  const TextureFormat* format = find_texture_format(name.children[0]->text);
  if (!has("storage")) {
    handle.element = named_type(*name.children[0]);
  } else if (format != nullptr) {
    handle.element = types.scalar(format->read);
  }
  return handle.element == nullptr ? nullptr : &handle;
}

const Type* Semantics::find_named_type(const Node& name) {
  const std::string_view text = name.text;
  const auto argument = [&](std::size_t k) {
    return k < name.children.size() ? named_type(*name.children[k]) : nullptr;
  };
  for (const DType type : {bool_, int32, uint32, int64, uint64, float16, float32, float64}) {
    if (text == spell(type)) return types.scalar(type);
  }
  if (const auto shape = shape_named(text)) {
    const std::optional<DType> suffix = suffix_of(text);
    const Type* scalar = suffix ? types.scalar(*suffix) : argument(0);
    if (scalar == nullptr || scalar->kind != Type::Kind::scalar) return nullptr;
    const Type* column = types.compose(Type::Kind::vector, scalar, shape->second);
    return shape->first == 0 ? column : types.compose(Type::Kind::matrix, column, shape->first);
  }
  if (text == "array")
    return types.compose(Type::Kind::array, argument(0),
                         name.children.size() > 1 ? count_of(*name.children[1]) : 0);
  if (text == "atomic") return types.compose(Type::Kind::atomic, argument(0));
  if (text == "ptr") return types.compose(Type::Kind::pointer, argument(1));
  const bool is_handle = text.starts_with("texture_") || text == "sampler" ||
                         text == "sampler_comparison" || text == "binding_array" ||
                         text == "acceleration_structure";
  return is_handle ? handle_type(name) : nullptr;
}

}  // namespace lanewise::detail::foreign::wgsl
