// Loops in CUDA's graphs: a conditional node, whose condition a kernel of one thread sets before
// the node and at the end of its body.
#pragma once

#include <mutex>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/staging.hpp"
#include "runtime/driver/loop_capture.hpp"

namespace lanewise::detail::cuda {

/// `CUgraphNodeParams`, for a conditional node.
struct LoopNode {
  int type = 13;
  int reserved[3] = {};
  std::uint64_t condition = 0;
  int kind = 1;
  unsigned body_count = 1;
  Handle* bodies = nullptr;
  Handle context = nullptr;
  long long unused[26] = {};
};

class Loops {
 public:
  Loops(const Context& context, StagingRing& ring) : context_(context), ring_(ring) {}

  /// These are `LoopCapture`'s.
  bool prepare(const Compiler& compiler, const std::vector<std::string>& options);
  void capture(Queue& queue, const LoopTest& test, const std::function<void(Queue&)>& body);

 private:
  void add_test(Queue& queue, std::uint64_t condition, const LoopTest& test);

  const Context& context_;
  StagingRing& ring_;
  std::mutex mutex_;
  std::unique_ptr<GpuModule> test_;
};

}  // namespace lanewise::detail::cuda
