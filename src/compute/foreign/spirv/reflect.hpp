// The two steps of reading SPIR-V. The reader of GLSL changes the module between them.
#pragma once

#include "compute/foreign/spirv/module.hpp"
#include "runtime/driver/foreign_shader.hpp"

namespace lanewise::detail::foreign::spirv {

/// Throws unless the words are a valid module within the limits.
Module read_module(Words words, const ForeignShader& shader);

/// Completes the shader. Its source becomes the simplified module of its entry point.
void reflect_module(Module module, ForeignShader& shader);

}  // namespace lanewise::detail::foreign::spirv
