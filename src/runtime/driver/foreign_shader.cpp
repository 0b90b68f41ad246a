#include "runtime/driver/foreign_shader.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::detail {

std::string ForeignShader::Slot::describe() const {
  if (binding == unnumbered) {
    return name.empty() ? "the block of push constants" : fmt::format("\"{}\"", name);
  }
  const std::string key =
      group == 0 ? std::to_string(binding) : fmt::format("{{{}, {}}}", group, binding);
  return name.empty() ? "binding " + key : fmt::format("binding {} (\"{}\")", key, name);
}

bool ForeignShader::has_sampler() const {
  return std::ranges::count(slots, Kind::sampler, &Slot::kind) != 0;
}

std::string ForeignShader::describe() const {
  constexpr const char* languages[] = {"WGSL", "SPIR-V", "GLSL"};
  return fmt::format("{} shader{}", languages[static_cast<int>(language)],
                     entry.empty() ? "" : " \"" + entry + "\"");
}

}  // namespace lanewise::detail
