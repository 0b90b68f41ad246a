#include "compute/foreign/wgsl/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::detail::foreign::wgsl {
namespace {

constexpr std::string_view needed_names[] = {"abs",
                                             "quantizeToF16",
                                             "select",
                                             "array",
                                             "atomic",
                                             "atomicStore",
                                             "bool",
                                             "clamp",
                                             "floor",
                                             "pack4xI8",
                                             "f16",
                                             "f32",
                                             "f64",
                                             "function",
                                             "i32",
                                             "i64",
                                             "immediate",
                                             "private",
                                             "ptr",
                                             "read_write",
                                             "storage",
                                             "subgroupExclusiveAdd",
                                             "u32",
                                             "u64",
                                             "workgroupBarrier"};

std::string literal(Number number, bool abstract) {
  if (number.type == bool_) return number.bits != 0 ? "true" : "false";
  const std::string digits = is_float(number.type) ? fmt::format("{:.17e}", to_double(number))
                             : number.type == int64 && number.bits == lowest_bits(int64)
                                 ? "-9223372036854775807 - 1"
                                 : to_string(number);
  if (number.type == uint64) return digits + "lu";
  return fmt::format("{}({})", abstract ? "" : spell(number.type), digits);
}

}  // namespace

Spelling::Spelling(const Module& module) : module_(module), prefix_("lw_") {
  for (std::size_t salt = std::hash<std::string>()(module.text);
       module.text.find(prefix_) != std::string::npos; ++salt) {
    prefix_ = fmt::format("lw{}_", salt);
  }
}

std::string Spelling::name_of(const Node& declaration) const {
  const std::string_view name = declaration.label->text;
  const bool hides = std::ranges::count(needed_names, name) != 0 || shape_named(name) ||
                     (!declaration.is_global && module_.find(name) != nullptr);
  return hides ? own(fmt::format("{}_{}", declaration.is_global ? "global" : "local", name))
               : std::string(name);
}

std::string Spelling::type(const Type& type) const {
  const Module::Descent descent(module_, 1);
  if (type.kind == Type::Kind::scalar) return std::string(spell(type.scalar));
  if (type.kind == Type::Kind::record) return type.node != nullptr ? name_of(*type.node) : "";
  if (!type.has_elements()) return "";
  if (type.kind == Type::Kind::matrix)
    return fmt::format("mat{}x{}{}", type.count, type.element->count,
                       type.abstract ? "" : fmt::format("<{}>", spell(type.scalar)));
  if (type.kind == Type::Kind::vector)
    return fmt::format("vec{}{}", type.count,
                       type.abstract ? "" : fmt::format("<{}>", spell(type.scalar)));
  const std::string element = this->type(*type.element);
  if (element.empty()) return "";
  return type.abstract ? "array" : fmt::format("array<{}, {}>", element, type.count);
}

bool Spelling::write(const Type& part, const Number*& next, std::string& text) const {
  if (part.kind == Type::Kind::scalar) {
    text += literal(*next++, part.abstract);
    return true;
  }
  const std::string name = type(part);
  if (name.empty()) return false;
  text += name + "(";
  const bool is_record = part.kind == Type::Kind::record;
  for (std::size_t k = 0; k < (is_record ? part.members.size() : part.count); ++k) {
    if (!write(is_record ? *part.members[k].type : *part.element, next, text)) return false;
    text += ",";
  }
  text += ")";
  return true;
}

std::string Spelling::value(const Value& value) const {
  std::string text;
  const Number* next = value.leaves.data();
  return write(*value.type, next, text) ? text : "";
}

}  // namespace lanewise::detail::foreign::wgsl
