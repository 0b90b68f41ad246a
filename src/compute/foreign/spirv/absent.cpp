// Stands in for this folder in a build without SPIRV-Tools.
#include "compute/foreign/reflect.hpp"
#include "lanewise/core/error.hpp"

namespace lanewise::detail::foreign {

void reflect_spirv(ForeignShader& shader) {
  throw Unsupported(
      shader.describe() + " cannot be read, because Lanewise was built without SPIRV-Tools.",
      "install it (spirv-tools and spirv-headers on Debian) and build again, or use WGSL.");
}

void adapt_spirv(ForeignShader& shader, const Adaptation& /*adaptation*/) { reflect_spirv(shader); }

}  // namespace lanewise::detail::foreign
