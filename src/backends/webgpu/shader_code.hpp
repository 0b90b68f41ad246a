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
  using Bound = ForeignDispatch::Bound;

  bool is_written(const Memory* memory, const ForeignDispatch& dispatch) const;
  bool can_bind(const Slot& slot, const Bound& bound, const ForeignDispatch& dispatch) const;

  Context& context_;
  Pipeline pipeline_;
  std::vector<Range> ranges_;  // Kept so that a launch allocates nothing.
};

}  // namespace lanewise::detail::webgpu
