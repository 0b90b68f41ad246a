// A driver's stream as a queue.
#pragma once

#include <optional>

#include "backends/cuda/staging.hpp"

namespace lanewise::detail::cuda {

class GpuQueue : public Queue {
 public:
  /// Adopts `native` if it is given, and else makes a stream of its own.
  GpuQueue(const Context& context, StagingRing& ring, std::optional<Handle> native,
           unsigned flags = stream_non_blocking);
  ~GpuQueue() override;

  void launch(Code& code, const Dispatch& dispatch) override;
  void launch_cuda(Code& code, const std::uint32_t* grid, void** values) override;
  void zero(Place target, std::size_t bytes) override;
  void copy(Place target, Place source, std::size_t bytes) override;
  void upload(Place target, const void* source, std::size_t bytes) override;
  void download(void* target, Place source, std::size_t bytes) override;
  std::unique_ptr<Fence> signal(bool timed) override;
  void signal_again(Fence& fence) override;
  void wait(Fence& fence) override;
  void finish() override;
  std::unique_ptr<Capture> capture(const std::function<void()>& work) override;
  void replay(Capture& capture) override;
  void* native_handle() override { return stream_; }
  /// Its capture has a loop.
  void note_loop() { has_loop_ = true; }

 private:
  const Context& context_;
  StagingRing& ring_;
  Handle stream_ = nullptr;
  bool owned_;
  bool has_loop_ = false;
  std::optional<SmallUploads> small_uploads_;
  std::vector<Address> addresses_;  // These two are kept so that a launch allocates nothing.
  std::vector<EncodedTileMap> tile_maps_;
  std::vector<void*> parameters_;
};

}  // namespace lanewise::detail::cuda
