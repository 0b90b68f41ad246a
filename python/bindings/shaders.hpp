// What foreign shaders and `compute_with_buffers` share.
#pragma once

#include <deque>

#include "bindings/host_data.hpp"
#include "lanewise/compute/shader.hpp"

namespace lanewise::python {

/// Workgroups in x, y and z: an int, a tuple of up to three, or a uint32 tensor of three.
LANEWISE_READER(Xyz, "int | collections.abc.Sequence[int] | lanewise._core.Tensor");

std::vector<ShaderConstant> constants_from(nb::handle constants, const char* function);
Shader spirv_from(nb::handle bytes, const ShaderOptions& options);

/// Holds the objects whose bytes a shader is given. It is used and destroyed with the GIL.
class HostBytes {
 public:
  /// Throws `TypeError` unless the object has the buffer protocol.
  detail::BoundData take(nb::handle object, const char* function);

 private:
  std::deque<HeldBuffer> held_;
};

}  // namespace lanewise::python
