#include "compute/foreign/reflect.hpp"

#include <algorithm>
#include <cmath>

#include "compute/foreign/wgsl/semantics.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::foreign {
namespace {

using namespace wgsl;
using Slot = ForeignShader::Slot;
using View = ForeignShader::View;

const Type& type_of(Semantics& semantics, const Node& variable) {
  if (const Type* type = semantics.type_of(variable)) return *type;
  semantics.module.fail(variable, fmt::format("\"{}\" has no known type", variable.label->text),
                        "correct its type, or declare that.");
}

void describe_handle(const Module& module, const Node& variable, const Type& type, Slot& slot) {
  const auto refuse = [&](std::string_view what, const char* fix) {
    throw Unsupported(fmt::format("{}, line {}: \"{}\" is {}, which Lanewise cannot bind.",
                                  module.shader.describe(), variable.line, slot.name, what),
                      fix);
  };
  if (type.kind != Type::Kind::handle)
    refuse("in no address space", "declare it as var<storage>, var<uniform> or var<private>.");
  std::string_view name = type.node->text;
  slot.kind = name == "sampler"                      ? ForeignShader::Kind::sampler
              : name.starts_with("texture_storage_") ? ForeignShader::Kind::storage_texture
                                                     : ForeignShader::Kind::sampled_texture;
  if (slot.kind == ForeignShader::Kind::sampler) return;
  static const std::map<std::string_view, View> views = {
      {"1d", View::line},         {"2d", View::plane},  {"3d", View::volume},
      {"2d_array", View::layers}, {"cube", View::cube}, {"cube_array", View::cubes}};
  for (const std::string_view prefix : {"texture_", "storage_", "depth_"})
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  if (!views.contains(name))
    refuse(fmt::format("a {}", type.node->text),
           "use a texture of one sample a texel, and a plain sampler.");
  slot.view = views.at(name);
  slot.types = type.element->scalar;
  if (slot.kind == ForeignShader::Kind::sampled_texture) return;
  const std::vector<Node*>& arguments = type.node->children;
  slot.format = arguments.size() == 2 ? find_texture_format(arguments[0]->text) : nullptr;
  if (slot.format == nullptr)
    refuse("in no known format", "state a format and an access, as in <rgba8unorm, write>.");
  slot.reads = arguments[1]->text != "write";
  slot.writes = arguments[1]->text != "read";
}

void list_fields(const Type& type, std::uint64_t offset, std::vector<Field>& fields) {
  if (offset >= ForeignShader::known_bytes || fields.size() >= ForeignShader::known_bytes ||
      type.bytes == 0)
    return;
  if (type.kind == Type::Kind::scalar || type.kind == Type::Kind::atomic)
    return fields.push_back({type.scalar, static_cast<int>(offset)});
  for (const Type::Member& member : type.members)
    list_fields(*member.type, offset + member.offset, fields);
  if (!type.has_elements()) return;
  const std::uint64_t stride = type.bytes / std::max<std::uint64_t>(type.count, 1);
  for (std::uint64_t k = 0;
       k * stride < ForeignShader::known_bytes && (type.count == 0 || k < type.count); ++k)
    list_fields(*type.element, offset + k * stride, fields);
}

void add_variable(ForeignShader& shader, Semantics& semantics, const Node& variable, bool used) {
  const std::string_view space = variable.address_space();
  if (space == "workgroup" && used)
    shader.shared_bytes += (type_of(semantics, variable).bytes + 15) / 16 * 16;
  if (space == "workgroup" || space == "private") return;
  Slot slot{.binding = ForeignShader::unnumbered, .name = std::string(variable.label->text)};
  if (space == "immediate") {
    slot.kind = ForeignShader::Kind::push_constants;
    for (const Type::Member& member : type_of(semantics, variable).members)
      slot.members.push_back(
          {std::string(member.name), member.offset, member.type->bytes, member.type->types});
  } else {
    const std::optional<int> group = semantics.count_in(variable, "group");
    const std::optional<int> binding = semantics.count_in(variable, "binding");
    if (!group || !binding) {
      semantics.module.fail(variable, fmt::format("\"{}\" has no binding", slot.name),
                            "give it a @group and a @binding.");
    }
    slot.group = *group;
    slot.binding = *binding;
    slot.kind = space == "uniform" ? ForeignShader::Kind::uniform : ForeignShader::Kind::storage;
    slot.writes = variable.space.size() > 1 && variable.space[1]->text == "read_write";
  }
  if (used && space.empty()) {
    describe_handle(semantics.module, variable, type_of(semantics, variable), slot);
  } else if (used) {
    slot.least_bytes = type_of(semantics, variable).bytes;
    slot.types = type_of(semantics, variable).types;
    if (slot.least_bytes < std::uint64_t{1} << 32)
      list_fields(type_of(semantics, variable), 0, slot.fields);
  }
  (used ? shader.slots : shader.unused_slots).push_back(std::move(slot));
}

void reflect(ForeignShader& shader) {
  const Module module(shader);
  std::vector<std::string> entries;
  std::vector<Override> overrides;
  Semantics defaults(module);
  for (const Node* item : module.items) {
    if (item->declares("fn") && item->attribute("compute") != nullptr)
      entries.emplace_back(item->label->text);
    if (item->declares("override")) {
      overrides.push_back({std::string(item->label->text), defaults.count_in(*item, "id"),
                           type_of(defaults, *item).scalar});
    }
  }
  choose_entry(shader, entries);
  apply_constants(shader, overrides);

  const std::set<const Node*> used = module.reached_from({module.find(shader.entry)});
  for (const Override& declared : overrides) {
    const Node* item = module.find(declared.name);
    // The driver takes each as a double.
    if (declared.value && is_integer(declared.value->type) &&
        std::fabs(to_double(*declared.value)) >= 0x1p53) {
      throw Unsupported(fmt::format("{}: the constant \"{}\" is given {}.", shader.describe(),
                                    declared.name, to_string(*declared.value)),
                        "pass integers from 2^53 on in a uniform.");
    }
    if (declared.value || item->value != nullptr || !used.contains(item)) continue;
    throw ValueError(
        fmt::format("{}: the constant \"{}\" has no value.", shader.describe(), declared.name),
        "give it one in .constants, or a default in the shader.");
  }
  Semantics semantics(module);
  semantics.use(shader.constants);
  for (const Node* item : module.items) {
    if (item->declares("var")) add_variable(shader, semantics, *item, used.contains(item));
  }
  sort_slots(shader);
}

}  // namespace

void reflect_wgsl(ForeignShader& shader) {
  with_stack(Module::stack_bytes, [&] { reflect(shader); });
}

}  // namespace lanewise::detail::foreign
