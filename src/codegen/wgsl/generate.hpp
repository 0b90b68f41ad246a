// Turns a lowered program into a WGSL compute shader.
#pragma once

#include <string>

#include "codegen/wgsl/signature.hpp"

namespace lanewise::detail::wgsl {

/// A shader with the entry point `main` and the bindings of `plan_signature`. Throws `Unsupported`
/// if the program needs a feature that the adapter lacks.
std::string generate(const ir::Program& program, const Features& features);

}  // namespace lanewise::detail::wgsl
