// A device's loaded code, by source, so that equal kernels compile once.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "core/hash.hpp"
#include "runtime/memory/memory_pool.hpp"

namespace lanewise::detail {

/// What to ask of `require_host_room` first: compilers and linkers abort when they cannot allocate.
std::size_t memory_to_compile(std::size_t source_bytes);

class CodeCache {
 public:
  CodeCache(DeviceCore& device, MemoryPool& pool) : device_(device), pool_(pool) {}

  /// The code for a lowered program and its source: from memory, the disk, or the compiler.
  std::shared_ptr<Code> get(const ir::Program& program, const std::string& source);
  /// The code for a user's shader, or null if the device does not speak its language.
  std::shared_ptr<Code> get(const ForeignShader& shader);
  /// The code for a user's CUDA C++. If it `has_variables`, it is shared with no other caller.
  std::shared_ptr<Code> get(const CudaEntry& entry, bool has_variables);
  /// Any other code, which `make` loads unless it is in memory.
  std::shared_ptr<Code> find_or_make(const Hash& key,
                                     const std::function<std::unique_ptr<Code>()>& make);

  /// How often the compiler has run.
  int compilations() const { return compilations_; }

 private:
  std::unique_ptr<Code> build(const ir::Program& program, const std::string& source,
                              const Hash& key);
  void drop_unused();

  DeviceCore& device_;
  MemoryPool& pool_;
  std::mutex mutex_;
  std::map<Hash, std::shared_ptr<Code>> loaded_;
  std::size_t next_sweep_ = 1024;
  std::uint64_t unshared_ = 0;
  std::atomic<int> compilations_ = 0;
};

}  // namespace lanewise::detail
