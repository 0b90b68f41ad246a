#include "compute/foreign/matching.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/report.hpp"
#include "runtime/variants/arguments.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail::foreign {
namespace {

using Slot = ForeignShader::Slot;
using Kind = ForeignShader::Kind;

bool suits(const BoundData& data, const Slot& slot) {
  if (data.is_null) return false;
  if (slot.kind == Kind::sampler) return data.sampler.has_value();
  return slot.is_texture() ? data.texture != nullptr : data.texture == nullptr && !data.sampler;
}

bool names_member(const BindingKey& key, const Slot& slot) {
  return !key.name.empty() &&
         std::ranges::count(slot.members, key.name, &ForeignShader::Member::name) != 0;
}

const char* what_suits(const Slot& slot) {
  if (slot.kind == Kind::sampler) return "a Sampler";
  return slot.is_texture()                   ? "a Texture"
         : slot.kind == Kind::push_constants ? "host data"
                                             : "a buffer";
}

std::vector<std::string> names_in(const ForeignShader& shader) {
  std::vector<std::string> known;
  for (const Slot& slot : shader.slots) {
    if (!slot.name.empty() && std::ranges::count(known, slot.name) == 0) known.push_back(slot.name);
    for (const ForeignShader::Member& member : slot.members) known.push_back(member.name);
  }
  return known;
}

/// For an argument that no used slot takes.
void check_spare(const ForeignShader& shader, const BindingKey& key) {
  const auto is_named = [&](const Slot& slot) { return names(key, slot); };
  const auto has_member = [&](const Slot& slot) { return names_member(key, slot); };
  if (std::ranges::any_of(shader.unused_slots, is_named) ||
      std::ranges::any_of(shader.unused_slots, has_member) ||
      std::ranges::any_of(shader.slots, has_member)) {
    return;
  }
  if (const auto slot = std::ranges::find_if(shader.slots, is_named); slot != shader.slots.end()) {
    throw TypeError(fmt::format("{}: {} is not given {}.", shader.describe(), slot->describe(),
                                what_suits(*slot)),
                    "bind what the shader declares there.");
  }
  throw ValueError(
      fmt::format("{} declares no {}.", shader.describe(), describe(key)),
      key.name.empty()
          ? "leave it out, or correct its number; another group is given as {group, binding}."
          : fmt::format("leave it out, or use one of: {}.", fmt::join(names_in(shader), ", ")));
}

[[noreturn]] void refuse_twin(const ForeignShader& shader, const std::string& binding) {
  throw ValueError(fmt::format("{}: {} is given twice.", shader.describe(), binding),
                   "give it once.");
}

void assign(const ForeignShader& shader, const ShaderArgument& argument,
            std::vector<const BoundData*>& given) {
  const Slot* taker = nullptr;
  for (std::size_t k = 0; k < given.size(); ++k) {
    const Slot& slot = shader.slots[k];
    if (!names(argument.key(), slot) || !suits(argument.data(), slot)) continue;
    if (taker != nullptr && slot.kind != Kind::sampler) {
      throw ValueError(fmt::format("{} has both {} and {}.", shader.describe(), taker->describe(),
                                   slot.describe()),
                       "give each by its name.");
    }
    if (given[k] != nullptr) refuse_twin(shader, slot.describe());
    given[k] = &argument.data();
    taker = &slot;
  }
  if (taker == nullptr) check_spare(shader, argument.key());
}

void check_overlaps(const ForeignShader& shader, const std::vector<const BoundData*>& given) {
  for (std::size_t later = 0; later < given.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const Slot &first = shader.slots[earlier], &second = shader.slots[later];
      const BoundData *a = given[earlier], *b = given[later];
      if ((!first.writes && !second.writes) || a == nullptr || b == nullptr) continue;
      if (!(a->array && b->array && share_bytes(*a->array, *b->array)) &&
          !(first.is_texture() && second.is_texture() && a->texture == b->texture)) {
        continue;
      }
      throw ValueError(fmt::format("{}: {} overlaps {}, and one of them is written.",
                                   shader.describe(), first.describe(), second.describe()),
                       "bind separate memory, or use one writable binding for both.");
    }
  }
}

void check_fields(const ForeignShader& shader, const Slot& slot, const BoundData& data) {
  const ElementType* element = element_in(data);
  if (element == nullptr || element->is_scalar()) return;
  const auto bytes =
      static_cast<std::int64_t>(data.array ? bytes_in(*data.array) : data.bytes().size());
  for (const Field& declared : slot.fields) {
    const int at = declared.offset % element->size;
    const auto given = std::ranges::find_if(element->fields, [&](const Field& field) {
      return field.offset <= at && at < field.offset + size_of(field.type);
    });
    if (declared.offset >= bytes || given == element->fields.end() ||
        (given->offset == at && !TypeSet(declared.type).contradicts(scalar_element(given->type)))) {
      continue;
    }
    throw TypeError(
        fmt::format("{}: {} has {} at byte {}, where the given {} has {}.", shader.describe(),
                    slot.describe(), to_string(declared.type), declared.offset, element->name,
                    to_string(given->type)),
        "give the record the shader's types, order and padding, or pass it as bytes (uint8).");
  }
}

}  // namespace

bool names(const BindingKey& key, const Slot& slot) {
  if (key.name.empty()) {
    return key.binding == slot.binding && key.group == slot.group &&
           slot.binding != ForeignShader::unnumbered;
  }
  return key.name == slot.name ||
         (key.name == "push_constants" && slot.kind == Kind::push_constants);
}

std::vector<const BoundData*> match_arguments(const ForeignShader& shader,
                                              ShaderArguments arguments) {
  std::vector<const BoundData*> given(shader.slots.size());
  for (const ShaderArgument& argument : arguments) {
    if (!argument.key().name.empty() &&
        std::ranges::count(arguments, argument.key(), &ShaderArgument::key) > 1) {
      refuse_twin(shader, describe(argument.key()));
    }
    assign(shader, argument, given);
  }
  for (std::size_t k = 0; k < given.size(); ++k) {
    const Slot& slot = shader.slots[k];
    const bool in_parts = std::ranges::any_of(arguments, [&](const ShaderArgument& argument) {
      return names_member(argument.key(), slot) && &argument.data() != given[k];
    });
    if (in_parts && given[k] != nullptr) refuse_twin(shader, slot.describe());
    if (given[k] != nullptr) check_fields(shader, slot, *given[k]);
    if (in_parts || given[k] != nullptr) continue;
    throw ValueError(
        fmt::format("{}: nothing is given for {}{}.", shader.describe(),
                    slot.kind == Kind::sampler ? "the sampler of " : "", slot.describe()),
        !slot.members.empty() ? fmt::format("give each member by its name, starting with \"{}\".",
                                            slot.members[0].name)
        : slot.kind == Kind::push_constants ? "give their bytes as \"push_constants\"."
        : slot.kind == Kind::sampler
            ? "bind a Sampler to it; GLSL's sampler2D takes a Texture and a Sampler together."
            : fmt::format("bind {} to it.", what_suits(slot)));
  }
  check_overlaps(shader, given);
  return given;
}

}  // namespace lanewise::detail::foreign
