#include "runtime/device/code_cache.hpp"

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"
#include "runtime/device/disk_cache.hpp"
#include "runtime/streams/profile.hpp"

namespace lanewise::detail {

std::size_t memory_to_compile(std::size_t source_bytes) {
  return (std::size_t{16} << 20) + 128 * source_bytes;
}

std::shared_ptr<Code> CodeCache::get(const ir::Program& program, const std::string& source) {
  const Hash key = hash_of(device_.backend->compiler_id + '\n' + source);
  return find_or_make(key, [&] { return build(program, source, key); });
}

std::shared_ptr<Code> CodeCache::get(const ForeignShader& shader) {
  std::string settings = shader.describe();
  for (const auto& [name, value] : shader.constants)
    settings += fmt::format(" {}={}", name, to_string(value));
  return find_or_make(hash_of(settings + '\n' + shader.source), [&] {
    const HostSpan span("compile", shader.entry);
    require_host_room(memory_to_compile(shader.source.size()));
    ++compilations_;
    return device_.backend->load_foreign(shader);
  });
}

std::shared_ptr<Code> CodeCache::get(const CudaEntry& entry, bool has_variables) {
  std::uint64_t owner = 0;
  if (has_variables) {
    constexpr std::size_t weight = 32;  // Variables can be large, so these are dropped sooner.
    const std::lock_guard lock(mutex_);
    owner = ++unshared_;
    next_sweep_ -= std::min(next_sweep_, weight);
  }
  const auto [x, y, z] = entry.block;
  return find_or_make(hash_of(fmt::format("{} {} {} {} {} {} {}", hash_of(entry.image).hex(),
                                          entry.symbol, x, y, z, entry.shared_bytes, owner)),
                      [&] { return device_.backend->load_cuda(entry); });
}

std::shared_ptr<Code> CodeCache::find_or_make(const Hash& key,
                                              const std::function<std::unique_ptr<Code>()>& make) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = loaded_.find(key); found != loaded_.end()) return found->second;
  }
  drop_unused();
  const DefaultFloatMode mode;
  std::shared_ptr<Code> code = pool_.with_room(make);
  if (code == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  return loaded_.try_emplace(key, std::move(code)).first->second;
}

std::unique_ptr<Code> CodeCache::build(const ir::Program& program, const std::string& source,
                                       const Hash& key) {
  Backend& backend = *device_.backend;
  const bool uses_disk = !backend.compiler_id.empty();
  const std::string name = program.describe();
  require_host_room(memory_to_compile(source.size()));
  if (const std::optional<std::string> stored = uses_disk ? read_cache_entry(key) : std::nullopt) {
    const HostSpan span("cache", name);
    try {
      return backend.load(*stored, program);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a stale entry is rebuilt below.
    }
  }
  const HostSpan span("compile", name);
  ++compilations_;
  std::string binary;
  with_stack(stack_to_compile(source.size()), [&] { binary = backend.compile(source); });
  if (uses_disk) write_cache_entry(key, binary);
  return backend.load(binary, program);
}

/// Bounds the memory of a program that makes new kernels for ever.
void CodeCache::drop_unused() {
  std::vector<std::shared_ptr<Code>> unused;
  {
    const std::lock_guard lock(mutex_);
    if (loaded_.size() < next_sweep_) return;
    std::erase_if(loaded_, [&](const auto& entry) {
      if (entry.second.use_count() != 1) return false;
      unused.push_back(entry.second);
      return true;
    });
    next_sweep_ = loaded_.size() + 1024;
  }
  // Their last launches may still be running.
  const std::lock_guard lock(device_.mutex);
  for (const StreamState& stream : device_.streams) {
    if (stream.queue != nullptr) stream.queue->finish();
  }
}

}  // namespace lanewise::detail
