// What the harnesses of SPIR-V and GLSL share.
#pragma once

#include "parsers/shader_harness.hpp"

namespace parsers {

/// Whether a reflected shader can be rewritten for the driver. It checks what must then hold.
bool adapts(ForeignShader shader);

}  // namespace parsers
