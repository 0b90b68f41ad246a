// A graph that the driver has instantiated.
//
// To destroy one with a loop, the driver waits for all the device's work. So such a graph is kept
// until the host next waits for its stream anyway.
#pragma once

#include "backends/cuda/resources.hpp"

namespace lanewise::detail::cuda {

class Executable : public Capture {
 public:
  /// It takes the handle.
  Executable(const Context& context, Handle handle, bool has_loop)
      : context_(context), handle_(handle), has_loop_(has_loop) {}
  ~Executable() override;

  void launch(Handle stream);

  /// After a wait for a stream: destroys the dropped graphs that were last launched on it.
  static void collect(const Context& context, Handle stream);

 private:
  const Context& context_;
  Handle handle_;
  bool has_loop_;
  Handle stream_ = nullptr;
};

}  // namespace lanewise::detail::cuda
