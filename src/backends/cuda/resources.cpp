#include "backends/cuda/resources.hpp"

#include "core/host_memory.hpp"

namespace lanewise::detail::cuda {

std::unique_ptr<Memory> GpuMemory::allocate(const Context& context, std::size_t bytes,
                                            MemoryKind kind) {
  if (kind == MemoryKind::pinned && !host_has_room(bytes)) return nullptr;
  const Unhindered driver(context);
  auto memory = std::make_unique<GpuMemory>(context);
  Address address = 0;
  void* host = nullptr;
  const Status status = kind == MemoryKind::device
                            ? driver->allocate(&address, bytes)
                            : driver->allocate_host(&host, bytes, host_alloc_portable_and_mapped);
  if (status == out_of_memory) return nullptr;
  driver->check(status, "allocate memory");
  memory->host = static_cast<std::byte*>(host);
  // With unified addressing, pinned memory has one address for the host and the device.
  memory->address = host != nullptr ? reinterpret_cast<std::uintptr_t>(host) : address;
  memory->bytes = bytes;
  return memory;
}

std::unique_ptr<Memory> GpuMemory::allocate_staging(const Context& context, std::size_t bytes) {
  std::unique_ptr<Memory> memory = allocate(context, bytes, MemoryKind::pinned);
  if (memory == nullptr) context.driver.fail(out_of_memory, "pin memory for a copy");
  return memory;
}

GpuMemory::~GpuMemory() {
  if (address == 0) return;
  const Unhindered driver(context_);
  host != nullptr ? driver->free_host(host) : driver->free(address);
}

GpuEvent::GpuEvent(const Context& context, bool timed) : context_(context) {
  const Current driver(context);
  driver->check(driver->event_create(&handle, timed ? 0 : event_disable_timing), "create an event");
}

GpuEvent::~GpuEvent() { Current(context_)->event_destroy(handle); }

void GpuEvent::record(Handle stream) {
  context_.driver.check(Current(context_)->event_record(handle, stream), "record an event");
}

bool GpuEvent::done() {
  const Status status = Unhindered(context_)->event_query(handle);
  if (status != not_ready) context_.driver.check(status, "run earlier work");
  return status == success;
}

void GpuEvent::wait() {
  context_.driver.check(Unhindered(context_)->event_synchronize(handle), "run earlier work");
}

double GpuEvent::seconds_since(Fence& earlier) {
  float milliseconds = 0;
  context_.driver.check(Current(context_)->event_elapsed(
                            &milliseconds, static_cast<GpuEvent&>(earlier).handle, handle),
                        "time two events");
  return milliseconds / 1e3;
}

GpuModule::GpuModule(const Context& context, const std::string& binary, const char* entry)
    : context_(context) {
  const Unhindered driver(context);
  driver->check(driver->module_load(&module_, binary.data()), "load a kernel");
  const Status status = driver->module_function(&function, module_, entry);
  if (status != success) driver->module_unload(module_);
  driver->check(status, "prepare a kernel");
}

int GpuModule::ask(int attribute) const {
  int value = 0;
  context_.driver.check(Unhindered(context_)->function_get(&value, attribute, function),
                        "describe a kernel");
  return value;
}

void GpuModule::reserve_shared(std::int64_t bytes) {
  shared_bytes = static_cast<unsigned>(bytes);
  if (bytes == 0) return;
  context_.driver.check(Unhindered(context_)->function_set(function, function_max_dynamic_shared,
                                                           static_cast<int>(bytes)),
                        "prepare a kernel");
}

std::unique_ptr<Memory> GpuModule::find_variable(const std::string& symbol) const {
  auto memory = std::make_unique<Memory>();
  Address address = 0;
  context_.driver.check(
      Unhindered(context_)->module_variable(&address, &memory->bytes, module_, symbol.c_str()),
      "find a kernel's variable");
  memory->address = address;
  return memory;
}

GpuModule::~GpuModule() { Unhindered(context_)->module_unload(module_); }

}  // namespace lanewise::detail::cuda
