// A user's WGSL or SPIR-V as a WebGPU pipeline.
#pragma once

#include "backends/webgpu/context.hpp"

namespace lanewise::detail::webgpu {

class ShaderCode : public Code {
 public:
  ShaderCode(Context& context, const ForeignShader& shader);

  /// Records a dispatch. It needs the timeline's lock.
  void launch(const ForeignDispatch& dispatch);

 private:
  bool writes(std::size_t slot) const {
    return pipeline_.slots[slot].type == WGPUBufferBindingType_Storage;
  }
  bool is_written(const Memory* memory, const ForeignDispatch& dispatch) const;
  bool can_bind(std::size_t slot, const ForeignDispatch& dispatch) const;

  Context& context_;
  Pipeline pipeline_;
};

}  // namespace lanewise::detail::webgpu
