// Stands in for this folder in a build without glslang.
#include "compute/foreign/reflect.hpp"
#include "lanewise/core/error.hpp"

namespace lanewise::detail::foreign {

void reflect_glsl(ForeignShader& shader, const ShaderOptions& /*options*/) {
  throw Unsupported(
      shader.describe() + " cannot be compiled, because Lanewise was built without glslang.",
      "install it with SPIRV-Tools (glslang-dev, spirv-tools and spirv-headers on Debian) and "
      "build again, or use WGSL.");
}

}  // namespace lanewise::detail::foreign
