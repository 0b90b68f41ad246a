#include "parsers/shader_harness.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "compute/foreign/reflect.hpp"

namespace parsers {

ForeignShader unread_shader(Language language, std::string_view input) {
  ForeignShader shader;
  shader.language = language;
  if (const std::size_t end = input.find('\n'); input.starts_with("//!") && end != input.npos) {
    std::istringstream options{std::string(input.substr(3, end - 3))};
    input.remove_prefix(end + 1);
    for (std::string word; options >> word;) {
      if (const std::size_t equals = word.find('='); equals != word.npos) {
        shader.constants.emplace_back(word.substr(0, equals),
                                      std::strtod(word.c_str() + equals + 1, nullptr));
      } else {
        shader.entry = word;
      }
    }
  }
  shader.source = input;
  return shader;
}

ForeignShader reflect(ForeignShader shader) {
  using namespace lanewise::detail::foreign;
  if (shader.language == Language::wgsl) reflect_wgsl(shader);
  if (shader.language == Language::spirv) reflect_spirv(shader);
  if (shader.language == Language::glsl) reflect_glsl(shader, {});
  return shader;
}

std::optional<ForeignShader> reflect_and_check(Language language, std::string_view input) {
  const ForeignShader given = unread_shader(language, input);
  ForeignShader shader;
  if (!accepts([&] { shader = reflect(given); })) return std::nullopt;
  require(given.entry.empty() || shader.entry == given.entry, "the entry point is the one named");
  require(shader.constants.size() == given.constants.size(), "every constant is kept");
  for (const auto* slots : {&shader.slots, &shader.unused_slots}) {
    for (const ForeignShader::Slot& slot : *slots) {
      require(slot.group >= 0 && slot.binding >= ForeignShader::unnumbered,
              "no binding is negative");
      require(slot.least_bytes <= std::uint64_t{1} << 32, "sizes saturate at 4 GiB");
    }
  }
  for (std::size_t k = 1; k < shader.slots.size(); ++k) {
    const ForeignShader::Slot &a = shader.slots[k - 1], &b = shader.slots[k];
    require(std::pair(a.group, a.binding) <= std::pair(b.group, b.binding), "slots are in order");
  }
  return shader;
}

std::string summary(const ForeignShader& shader) {
  constexpr const char* usages[] = {"uniform", "read", "pushed", "sampled", "stored", "sampler"};
  std::string text = shader.entry + ":";
  for (const auto* slots : {&shader.slots, &shader.unused_slots}) {
    for (const ForeignShader::Slot& slot : *slots) {
      text += fmt::format(
          " {}{}.{} {} {} {};", slots == &shader.slots ? "" : "unused ", slot.group, slot.binding,
          slot.name, slot.writes ? "write" : usages[static_cast<int>(slot.kind)], slot.least_bytes);
    }
  }
  return text + fmt::format(" shared {}", shader.shared_bytes);
}

}  // namespace parsers
