#include "compute/foreign/reflect.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign {

void adapt_spirv(ForeignShader&, const Adaptation&) {}

void reflect_glsl(ForeignShader&, const ShaderOptions&) {
  throw Unsupported("this build has no reader of GLSL.", "compile it to SPIR-V.");
}

}  // namespace lanewise::detail::foreign
