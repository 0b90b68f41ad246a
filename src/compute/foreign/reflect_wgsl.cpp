#include <algorithm>

#include "compute/foreign/wgsl_sizes.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign {
namespace {

void add_variable(ForeignShader& shader, const Declaration& variable, bool used, WgslSizes& sizes) {
  const std::string_view space = variable.space.empty() ? "" : variable.space[0].text;
  if (space == "workgroup" && used)
    shader.shared_bytes += (sizes.bytes_of(variable) + 15) / 16 * 16;
  if (space == "workgroup" || space == "private") return;
  const bool buffer = space == "storage" || space == "uniform";
  if (!buffer && used) {
    throw Unsupported(fmt::format("{}, line {}: \"{}\" is not a buffer.", shader.describe(),
                                  variable.line, variable.name),
                      "pass the data in a var<storage> or a var<uniform>.");
  }
  if (!buffer) return;
  if (!variable.attributes.contains("group") || !variable.attributes.contains("binding")) {
    throw_at(shader, variable.line, fmt::format("\"{}\" has no binding", variable.name),
             "give it a @group and a @binding.");
  }
  using enum ForeignShader::Kind;
  const bool writes = std::ranges::count(variable.space, "read_write", &Token::text) != 0;
  (used ? shader.slots : shader.unused_slots)
      .push_back({.group = sizes.count(variable.attributes.at("group"), variable.line),
                  .binding = sizes.count(variable.attributes.at("binding"), variable.line),
                  .name = std::string(variable.name),
.kind = space == "uniform" ? uniform : storage, .writes = writes,
                  .least_bytes = used ? sizes.bytes_of(variable) : 0,
                  .types = used ? sizes.types_in(variable) : TypeSet()});
}

}  // namespace

void reflect_wgsl(ForeignShader& shader) {
  const WgslModule module(shader);
  std::vector<std::string> entries;
  std::vector<Override> overrides;
  WgslSizes sizes(module);
  for (const Declaration& declaration : module.declarations()) {
    if (declaration.attributes.contains("compute")) entries.emplace_back(declaration.name);
    if (declaration.keyword != "override") continue;
    Override declared{.name = std::string(declaration.name)};
    if (declaration.attributes.contains("id"))
      declared.id = sizes.count(declaration.attributes.at("id"), declaration.line);
    overrides.push_back(declared);
  }
  choose_entry(shader, entries);
  apply_constants(shader, overrides);
  sizes.use(overrides);

  const std::set<std::string_view> used = module.reached_from(*module.find(shader.entry));
  for (const Override& declared : overrides) {
    if (declared.value || !used.contains(declared.name) ||
        !module.find(declared.name)->value.empty())
      continue;
    throw ValueError(
        fmt::format("{}: the constant \"{}\" has no value.", shader.describe(), declared.name),
        "give it one in .constants, or a default in the shader.");
  }
  for (const Declaration& declaration : module.declarations()) {
    if (declaration.keyword == "var")
      add_variable(shader, declaration, used.contains(declaration.name), sizes);
  }
  sort_slots(shader);
}

void adapt_wgsl(ForeignShader&, const Adaptation&) {}
}  // namespace lanewise::detail::foreign
