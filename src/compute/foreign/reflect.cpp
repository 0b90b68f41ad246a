#include "compute/foreign/reflect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/report.hpp"

namespace lanewise::detail::foreign {
namespace {

bool holds(DType type, Number value) {
  if (is_float(type)) return !becomes_infinite(value, type);
  if (type == bool_ || !is_float(value.type)) return type == bool_ || fits(value, type);
  // A float past 2^53 may have been rounded on its way.
  const double real = to_double(value);
  return std::fabs(real) <= 0x1p53 && to_double({type, convert(value, type)}) == real;
}

}  // namespace

void choose_entry(ForeignShader& shader, const std::vector<std::string>& entries) {
  if (entries.empty()) {
    throw CompileError(shader.describe() + " has no compute entry point.",
                       "mark a function with @compute in WGSL, or GLCompute in SPIR-V.");
  }
  const std::string wanted = !shader.entry.empty() ? shader.entry
                             : entries.size() == 1 ? entries[0]
                                                   : "main";
  if (std::ranges::count(entries, wanted) == 0) {
    shader.entry.clear();
    throw ValueError(fmt::format("{} has no entry point \"{}\".", shader.describe(), wanted),
                     fmt::format("set .entry to one of: {}.", fmt::join(entries, ", ")));
  }
  shader.entry = wanted;
}

void apply_constants(ForeignShader& shader, std::vector<Override>& overrides) {
  std::vector<std::string> known;
  std::map<std::string, Override*> by_key;
  for (Override& declared : overrides) {
    known.push_back(declared.id ? fmt::format("{} (id {})", declared.name, *declared.id)
                                : declared.name);
    by_key.emplace(declared.name, &declared);
    if (declared.id) by_key.emplace(std::to_string(*declared.id), &declared);
  }
  for (auto& [key, value] : shader.constants) {
    if (!by_key.contains(key)) {
      throw ValueError(
          fmt::format("{} has no constant \"{}\" to override.", shader.describe(), key),
          known.empty() ? "declare it in the shader."
                        : fmt::format("use one of: {}.", fmt::join(known, ", ")));
    }
    Override* const found = by_key[key];
    if (found->value) {
      throw ValueError(
          fmt::format("{}: the constant \"{}\" is given twice.", shader.describe(), key),
          "give it once.");
    }
    if (!std::isfinite(to_double(value))) {
      throw ValueError(
          fmt::format("{}: the constant \"{}\" is {}.", shader.describe(), key, to_string(value)),
          "give a finite number.");
    }
    if (found->type && !holds(*found->type, value)) {
      throw ValueError(
          fmt::format("{}: the constant \"{}\" is {}, and is given {}.", shader.describe(), key,
                      to_string(*found->type), to_string(value)),
          "give a number that the type can hold.");
    }
    if (found->type == bool_) value = to_double(value) != 0;
    if (found->type) value = {*found->type, convert(value, *found->type)};
    found->value = value;
    key = found->id ? std::to_string(*found->id) : found->name;
  }
}

void sort_slots(ForeignShader& shader) {
  const auto key = [](const ForeignShader::Slot& slot) {
    return std::tuple(slot.group, slot.binding, slot.kind);
  };
  std::ranges::stable_sort(shader.slots, {}, key);
  const auto twin = std::ranges::adjacent_find(shader.slots, [&](const auto& a, const auto& b) {
    return key(a) == key(b) && a.binding != ForeignShader::unnumbered;
  });
  if (twin == shader.slots.end()) return;
  throw CompileError(fmt::format("{} uses both {} and {}.", shader.describe(), twin[0].describe(),
                                 twin[1].describe()),
                     "give each variable its own binding.");
}

}  // namespace lanewise::detail::foreign
