// Owners of the driver's memory, events and modules. Their destructors ignore errors, because the
// driver may already have shut down.
#pragma once

#include <vector>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/tile_maps.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail::cuda {

class GpuMemory : public Memory {
 public:
  /// Null if it does not fit.
  static std::unique_ptr<Memory> allocate(const Context& context, std::size_t bytes,
                                          MemoryKind kind);
  /// Pinned memory for staging. Throws `OutOfMemory`.
  static std::unique_ptr<Memory> allocate_staging(const Context& context, std::size_t bytes);

  explicit GpuMemory(const Context& context) : context_(context) {}
  ~GpuMemory() override;

 private:
  const Context& context_;
};

inline Address address_of(Place place) { return place.memory->address + place.offset; }

/// It counts as done until it is first recorded.
class GpuEvent : public Fence {
 public:
  GpuEvent(const Context& context, bool timed);
  ~GpuEvent() override;

  void record(Handle stream);
  bool done() override;
  void wait() override;
  double seconds_since(Fence& earlier) override;

  Handle handle = nullptr;

 private:
  const Context& context_;
};

class GpuModule : public Code {
 public:
  GpuModule(const Context& context, const std::string& binary, const char* entry);
  ~GpuModule() override;

  int ask(int attribute) const;
  /// Gives every launch this much dynamic shared memory.
  void reserve_shared(std::int64_t bytes);
  std::unique_ptr<Memory> find_variable(const std::string& symbol) const;

  Handle function = nullptr;
  unsigned shared_bytes = 0;
  unsigned block[3] = {1, 1, 1};
  std::vector<int> bindings;  // Of the kernel's pointers, in order.
  std::vector<MappedArray> tile_maps;

 private:
  const Context& context_;
  Handle module_ = nullptr;
};

}  // namespace lanewise::detail::cuda
