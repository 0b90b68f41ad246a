// Copies and clears of any alignment. WebGPU's own take only whole words, and only between two
// different buffers.
#pragma once

#include "backends/webgpu/pipelines.hpp"

namespace lanewise::detail::webgpu {

/// Every call needs the timeline's lock.
class Transfers {
 public:
  Transfers(Gpu& gpu, Timeline& timeline, Pipelines& pipelines)
      : gpu_(gpu), timeline_(timeline), pipelines_(pipelines) {}

  void zero(Spot target, std::uint64_t bytes);
  void copy(Spot target, Spot source, std::uint64_t bytes);
  void upload(Spot target, const void* source, std::uint64_t bytes);
  /// The bytes are there once the timeline's latest batch is done.
  void download(void* target, Spot source, std::uint64_t bytes);

 private:
  void copy_words(Spot target, Spot source, std::uint64_t bytes);
  void copy_chunk(Spot target, Spot source, std::uint64_t bytes);
  void merge(Spot target, std::uint64_t source_offset, std::uint64_t bytes);

  Gpu& gpu_;
  Timeline& timeline_;
  Pipelines& pipelines_;
  Owned<WGPUBuffer> scratch_;
  Pipeline merge_;
};

}  // namespace lanewise::detail::webgpu
