// The interface that each backend implements.
//
// The runtime validates every argument first, orders work between queues, keeps memory and code
// alive until the work that uses them ends, and never asks for zero bytes or zero lanes. Calls
// may come from any thread. Those that add work to a queue are made under one lock for each
// device; all others can happen at the same time as anything else.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/program.hpp"
#include "lanewise/core/device_info.hpp"
#include "lanewise/core/layout.hpp"
#include "lanewise/core/sampler.hpp"
#include "passes/target.hpp"
#include "runtime/driver/cuda_code.hpp"
#include "runtime/driver/foreign_shader.hpp"
#include "runtime/driver/gemm.hpp"

namespace lanewise::detail {

/// The base of objects that own a driver's handle.
struct Resource {
  Resource() = default;
  virtual ~Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
};

enum class MemoryKind : std::uint8_t {
  device,
  pinned,  // Host memory that copies reach directly. So do kernels, if `Backend::maps_pinned`.
};

/// One allocation. Unless it is borrowed, its size is a multiple of 256 bytes, and its start is
/// aligned to at least 64.
struct Memory : Resource {
  std::uint64_t address = 0;  // As kernels see it, or 0 if the device has no addresses.
  std::byte* host = nullptr;  // Set for pinned memory, and for devices that use the host's.
  std::size_t bytes = 0;

  /// The pool is giving it to a new owner, to whom its contents mean nothing.
  virtual void forget_contents() {}
  /// Another library can write to it from now on.
  virtual void assume_written() {}
};

/// A position in an allocation. Offsets and sizes have no alignment beyond that of an element.
struct Place {
  Memory* memory = nullptr;
  std::size_t offset = 0;
};

/// A point in a queue.
struct Fence : Resource {
  virtual bool done() = 0;
  virtual void wait() = 0;
  /// Both fences are timed, and done.
  virtual double seconds_since(Fence& earlier) = 0;
};

/// A loaded kernel.
struct Code : Resource {};

/// Work captured by `Queue::capture`.
struct Capture : Resource {};

/// The sizes of a launch.
struct Geometry {
  Shape lanes;
  Shape group;                        // Lanes in a group; threads, if the program is widened.
  Shape groups;                       // Enough to cover `lanes`.
  std::uint32_t grid[3] = {1, 1, 1};  // Hardware groups in x, y and z, for `Placement::hardware`.
};

struct Binding {
  Place place;                     // Of the element whose indices are all zero.
  const Layout* layout = nullptr;  // Of a parameter. Only unlowered programs need it.
};

struct Dispatch {
  const Geometry& geometry;
  std::span<const Binding> bindings;  // By `ir::Array::binding`.
  std::span<const Bits> uniforms;     // By position in `ir::Interface::uniforms`.
  std::uint32_t kernel_id;  // These two are for a backend that fills the fault record itself.
  std::uint32_t report_slot;
};

struct DeviceTexture : Resource {
  bool storable = false;  // What the device can do with its format.
  bool filterable = false;
};

struct ForeignDispatch {
  /// The members that suit a slot's kind are set.
  struct Bound {
    Place place = {};
    std::size_t bytes = 0;
    std::shared_ptr<DeviceTexture> texture = {};
    Sampler sampler = {};
  };
  std::vector<Bound> slots;  // With the report of a shader that watches its loops.
  std::vector<std::byte> pushed;
  std::uint32_t groups[3] = {1, 1, 1};
  Place counts;  // If set, three words there replace `groups`.
};

/// Runs work in order. It may do so before the call returns.
struct Queue : Resource {
  virtual void launch(Code& code, const Dispatch& dispatch) = 0;
  /// Only for code from `Backend::load_foreign`.
  virtual void launch_foreign(Code& /*code*/, const ForeignDispatch& /*dispatch*/) {}
  /// Only for code from `Backend::load_cuda`. Each of `values` points to a parameter's bytes.
  virtual void launch_cuda(Code& /*code*/, const std::uint32_t* /*grid*/, void** /*values*/) {}
  /// The buffer's rows have `TextureLayout::row_bytes`.
  virtual void copy_texels(DeviceTexture& /*texture*/, Place /*rows*/, bool /*into_texture*/) {}
  virtual void zero(Place target, std::size_t bytes) = 0;
  /// Either side may be pinned. Both may be in one allocation, but they do not overlap.
  virtual void copy(Place target, Place source, std::size_t bytes) = 0;
  /// Has finished with `source` when it returns.
  virtual void upload(Place target, const void* source, std::size_t bytes) = 0;
  /// Waits for the queue's earlier work and for the bytes. It is called without the lock.
  virtual void download(void* target, Place source, std::size_t bytes) = 0;

  /// A fence after the work so far.
  virtual std::unique_ptr<Fence> signal(bool timed) = 0;
  /// Moves one of its fences to after the work so far. Only for a queue with a native handle.
  virtual void signal_again(Fence& /*fence*/) {}
  /// Makes later work wait for a fence of another queue, which may be destroyed at once.
  virtual void wait(Fence& fence) = 0;
  /// Waits for the work so far. It is called without the lock.
  virtual void finish() = 0;

  /// Keeps the launches, clears and copies that `work` adds to this queue, without running them.
  /// A backend without native graphs returns null and does not call `work`.
  virtual std::unique_ptr<Capture> capture(const std::function<void()>& /*work*/) {
    return nullptr;
  }
  virtual void replay(Capture& /*capture*/) {}
  /// The driver's own stream, or null.
  virtual void* native_handle() { return nullptr; }
};

/// A vendor's library, made ready for one `Gemm`.
struct GemmPlan : Resource {
  std::size_t workspace_bytes = 0;

  /// Adds the product to a queue. There is a workspace only if it needs one.
  virtual void run(Queue& queue, Place a, Place b, Place c, Place workspace) = 0;
};

struct Factoring;  // Both are in factoring.hpp.
struct FactoringPlan;

/// One opened device. It lives until the process ends.
struct Backend : Resource {
  Target target;
  bool maps_pinned = true;
  /// Whether kernels run on the host's memory, and queues do their work before returning.
  bool runs_on_host = false;
  /// The compiler, its options and the hardware: with the source, the key of the disk cache.
  /// Empty if compiling is not worth caching.
  std::string compiler_id;

  /// Returns null if it does not fit.
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind kind) = 0;
  /// Memory that another library owns. Only for devices whose memory has addresses.
  virtual std::unique_ptr<Memory> borrow(std::uint64_t address, std::size_t bytes) {
    auto memory = std::make_unique<Memory>();
    memory->address = address;
    memory->host = runs_on_host ? reinterpret_cast<std::byte*>(address) : nullptr;
    memory->bytes = bytes;
    return memory;
  }
  virtual std::unique_ptr<Queue> create_queue() = 0;
  /// It keeps order with the driver's default stream, in which other libraries work.
  virtual std::unique_ptr<Queue> create_default_queue() { return create_queue(); }
  /// A queue on a stream that the caller owns, or null if the backend has no such streams.
  virtual std::unique_ptr<Queue> wrap_queue(void* /*native*/) { return nullptr; }
  /// A number for the graph that another library is capturing from a stream, or 0.
  virtual std::uint64_t capture_on(void* /*native*/) { return 0; }
  /// Expires once that graph, and every launch of it, has ended.
  virtual std::weak_ptr<void> lifetime_of_capture(void* /*native*/) { return {}; }
  /// Waits for all the device's work, other libraries' too.
  virtual void finish_all() {}

  /// The source for a lowered program. Throws `Unsupported` for what the device cannot do, beyond
  /// the limits and types in its `DeviceInfo`. Programs with equal sources share their `Code`, so
  /// `load` and `launch` may rely only on what the source fixes.
  virtual std::string generate(const ir::Program& program) = 0;
  virtual std::string compile(const std::string& source) = 0;
  virtual std::unique_ptr<Code> load(const std::string& binary, const ir::Program& program) = 0;
  /// Compiles a user's shader, or returns null if the device does not speak its language.
  virtual std::unique_ptr<Code> load_foreign(const ForeignShader& /*shader*/) { return nullptr; }
  /// Those to try on a user's CUDA C++, in order. None if the device does not speak it.
  virtual std::vector<CudaCompiler> cuda_compilers() { return {}; }
  /// Throws `Unsupported` if the kernel cannot have that block, or that much shared memory.
  virtual std::unique_ptr<Code> load_cuda(const CudaEntry& /*entry*/) { return nullptr; }
  /// The memory of a `__constant__` or `__device__` variable, which lives as long as the code.
  virtual std::unique_ptr<Memory> find_variable(Code& /*code*/, const std::string& /*symbol*/) {
    return nullptr;
  }
  /// Zeros, or null if the device has no textures. Throws `Unsupported` past its limits.
  virtual std::unique_ptr<DeviceTexture> create_texture(const TextureLayout& /*layout*/) {
    return nullptr;
  }
  /// Null if no vendor's library is there to do it.
  virtual std::shared_ptr<GemmPlan> plan_gemm(const Gemm& /*gemm*/) { return nullptr; }
  virtual std::shared_ptr<FactoringPlan> plan_factoring(const Factoring& /*factoring*/) {
    return nullptr;
  }
};

/// A device that a backend has found, or the reason why it found none.
struct Candidate {
  DeviceInfo info;
  std::function<std::unique_ptr<Backend>()> open = {};  // Empty unless `info.available`.
};

}  // namespace lanewise::detail
