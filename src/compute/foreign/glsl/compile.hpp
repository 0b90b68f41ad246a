// Compiles GLSL to SPIR-V with glslang, by Vulkan's rules with OpenGL's declarations allowed.
#pragma once

#include <set>

#include "lanewise/compute/shader.hpp"
#include "runtime/driver/foreign_shader.hpp"

namespace lanewise::detail::foreign::glsl {

/// The blocks into which glslang gathers what OpenGL declares outside any. Each binding of atomic
/// counters has one, whose name goes on with its number.
inline constexpr std::string_view uniforms_block = "gl_DefaultUniformBlock";
inline constexpr std::string_view counters_block = "gl_AtomicCounterBlock";

struct Compiled {
  std::vector<std::uint32_t> words;
  /// The blocks and textures that state no binding. The module gives each of them binding 0.
  std::set<std::string> unnumbered;
};

Compiled compile(const ForeignShader& shader, const ShaderOptions& options);

}  // namespace lanewise::detail::foreign::glsl
