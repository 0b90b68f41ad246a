// A lowered program as a WebGPU pipeline.
#pragma once

#include "backends/webgpu/context.hpp"

namespace lanewise::detail::webgpu {

class KernelCode : public Code {
 public:
  KernelCode(Context& context, const std::string& source, const ir::Program& program);

  /// Records a dispatch. It needs the timeline's lock.
  void launch(const Dispatch& dispatch);

 private:
  Context& context_;
  wgsl::Signature signature_;
  int lanes_;
  Pipeline pipeline_;
  std::vector<Range> ranges_;  // These two are kept so that a launch allocates nothing.
  std::vector<std::uint32_t> words_;
};

}  // namespace lanewise::detail::webgpu
