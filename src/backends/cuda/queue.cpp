#include "backends/cuda/queue.hpp"

#include "backends/cuda/executable.hpp"

namespace lanewise::detail::cuda {

GpuQueue::GpuQueue(const Context& context, StagingRing& ring, std::optional<Handle> native,
                   unsigned flags)
    : context_(context), ring_(ring), stream_(native.value_or(nullptr)), owned_(!native) {
  if (owned_)
    context.driver.check(Current(context)->stream_create(&stream_, flags), "create a stream");
}

GpuQueue::~GpuQueue() {
  if (owned_) Current(context_)->stream_destroy(stream_);
}

void GpuQueue::launch(Code& code, const Dispatch& dispatch) {
  const auto& module = static_cast<GpuModule&>(code);
  const std::size_t pointers = module.bindings.size();
  addresses_.resize(pointers);
  parameters_.resize(pointers + dispatch.uniforms.size());
  for (std::size_t k = 0; k < pointers; ++k) {
    addresses_[k] = address_of(dispatch.bindings[module.bindings[k]].place);
    parameters_[k] = &addresses_[k];
  }
  // The driver reads as many bytes as each parameter has, and the low ones come first.
  for (std::size_t k = 0; k < dispatch.uniforms.size(); ++k)
    parameters_[pointers + k] = const_cast<Bits*>(&dispatch.uniforms[k]);
  tile_maps_.resize(module.tile_maps.size());
  for (std::size_t k = 0; k < tile_maps_.size(); ++k) {
    const MappedArray& array = module.tile_maps[k];
    encode(context_, array, dispatch.bindings[array.map.array], tile_maps_[k]);
    parameters_.push_back(&tile_maps_[k]);
  }
  GpuQueue::launch_cuda(code, dispatch.geometry.grid, parameters_.data());
}

void GpuQueue::launch_cuda(Code& code, const std::uint32_t* grid, void** values) {
  const auto& module = static_cast<GpuModule&>(code);
  const auto [x, y, z] = module.block;
  context_.driver.check(Current(context_)->launch(module.function, grid[0], grid[1], grid[2], x, y,
                                                  z, module.shared_bytes, stream_, values, nullptr),
                        "launch a kernel");
}

void GpuQueue::zero(Place target, std::size_t bytes) {
  context_.driver.check(Current(context_)->set_bytes(address_of(target), 0, bytes, stream_),
                        "clear memory");
}

void GpuQueue::copy(Place target, Place source, std::size_t bytes) {
  context_.driver.check(
      Current(context_)->copy(address_of(target), address_of(source), bytes, stream_),
      "copy memory");
}

// Even a small upload is staged here: the driver would read a source that happens to be pinned
// after the call has returned.
void GpuQueue::upload(Place target, const void* source, std::size_t bytes) {
  const auto* data = static_cast<const std::byte*>(source);
  if (bytes > SmallUploads::most_bytes)
    return ring_.upload(stream_, address_of(target), data, bytes);
  if (!small_uploads_) small_uploads_.emplace(context_);
  small_uploads_->upload(stream_, address_of(target), data, bytes);
}

void GpuQueue::download(void* target, Place source, std::size_t bytes) {
  constexpr std::size_t worth_threads = 4 << 20;
  if (bytes < worth_threads || source.memory->host != nullptr) {
    // A copy between two host addresses may not wait for the stream.
    if (source.memory->host != nullptr) finish();
    context_.driver.check(Current(context_)->copy(reinterpret_cast<std::uintptr_t>(target),
                                                  address_of(source), bytes, stream_),
                          "copy from the device");
    return finish();
  }
  finish();  // First, so that other streams can use the ring meanwhile.
  ring_.download(stream_, static_cast<std::byte*>(target), address_of(source), bytes);
}

std::unique_ptr<Fence> GpuQueue::signal(bool timed) {
  auto event = std::make_unique<GpuEvent>(context_, timed);
  event->record(stream_);
  return event;
}

void GpuQueue::signal_again(Fence& fence) { static_cast<GpuEvent&>(fence).record(stream_); }

void GpuQueue::wait(Fence& fence) {
  context_.driver.check(
      Current(context_)->stream_wait(stream_, static_cast<GpuEvent&>(fence).handle, 0),
      "order two streams");
}

void GpuQueue::finish() {
  context_.driver.check(Unhindered(context_)->stream_synchronize(stream_), "run earlier work");
  Executable::collect(context_, stream_);
}

std::unique_ptr<Capture> GpuQueue::capture(const std::function<void()>& work) {
  const Current driver(context_);
  driver->check(driver->capture_begin(stream_, capture_mode_relaxed), "begin a graph");
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  Handle graph = nullptr, executable = nullptr;
  Status status = driver->capture_end(stream_, &graph);
  if (status == success && !failure) status = driver->graph_instantiate(&executable, graph, 0);
  if (graph != nullptr) driver->graph_destroy(graph);
  if (failure) std::rethrow_exception(failure);
  driver->check(status, "build a graph");
  return std::make_unique<Executable>(context_, executable, has_loop_);
}

void GpuQueue::replay(Capture& capture) { static_cast<Executable&>(capture).launch(stream_); }

}  // namespace lanewise::detail::cuda
