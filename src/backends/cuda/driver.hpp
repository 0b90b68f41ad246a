// The part of a CUDA-like driver API that the backend calls, as a table of functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/library.hpp"

namespace lanewise::detail::cuda {

using Status = int;
using Address = unsigned long long;
using Handle = void*;  // A context, stream, event, module, function or graph.

inline constexpr Status success = 0;
inline constexpr Status out_of_memory = 2;
inline constexpr Status stub_library = 34;
inline constexpr Status no_device = 100;
inline constexpr Status not_ready = 600;
inline constexpr unsigned stream_follows_default = 0;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned host_alloc_portable_and_mapped = 3;
inline constexpr int capture_mode_relaxed = 2;
inline constexpr int capture_status_none = 0;
inline constexpr unsigned object_no_destructor_sync = 1;
inline constexpr unsigned graph_object_move = 1;
inline constexpr int function_max_threads = 0;
inline constexpr int function_static_shared = 1;
inline constexpr int function_max_dynamic_shared = 8;

/// Values of `CUdevice_attribute`.
enum Attribute : std::uint8_t {
  threads_per_block = 1,
  multiprocessors = 16,
  capability_major = 75,
  capability_minor = 76,
  shared_per_block_opt_in = 97,
};

// clang-format off
//  member, CUDA's symbol, parameters
#define LANEWISE_DRIVER_FUNCTIONS(X)                                                               \
  X(init, cuInit, (unsigned))                                                                      \
  X(driver_version, cuDriverGetVersion, (int*))                                                    \
  X(error_name, cuGetErrorName, (Status, const char**))                                            \
  X(device_count, cuDeviceGetCount, (int*))                                                        \
  X(device_get, cuDeviceGet, (int*, int))                                                          \
  X(device_name, cuDeviceGetName, (char*, int, int))                                               \
  X(device_memory, cuDeviceTotalMem_v2, (std::size_t*, int))                                       \
  X(device_attribute, cuDeviceGetAttribute, (int*, int, int))                                      \
  X(context_retain, cuDevicePrimaryCtxRetain, (Handle*, int))                                      \
  X(context_get, cuCtxGetCurrent, (Handle*))                                                       \
  X(context_set, cuCtxSetCurrent, (Handle))                                                        \
  X(allocate, cuMemAlloc_v2, (Address*, std::size_t))                                              \
  X(free, cuMemFree_v2, (Address))                                                                 \
  X(allocate_host, cuMemHostAlloc, (void**, std::size_t, unsigned))                                \
  X(free_host, cuMemFreeHost, (void*))                                                             \
  X(set_bytes, cuMemsetD8Async, (Address, unsigned char, std::size_t, Handle))                     \
  X(copy, cuMemcpyAsync, (Address, Address, std::size_t, Handle))                                  \
  X(stream_create, cuStreamCreate, (Handle*, unsigned))                                            \
  X(stream_destroy, cuStreamDestroy_v2, (Handle))                                                  \
  X(stream_synchronize, cuStreamSynchronize, (Handle))                                             \
  X(stream_wait, cuStreamWaitEvent, (Handle, Handle, unsigned))                                    \
  X(event_create, cuEventCreate, (Handle*, unsigned))                                              \
  X(event_destroy, cuEventDestroy_v2, (Handle))                                                    \
  X(event_record, cuEventRecord, (Handle, Handle))                                                 \
  X(event_query, cuEventQuery, (Handle))                                                           \
  X(event_synchronize, cuEventSynchronize, (Handle))                                               \
  X(event_elapsed, cuEventElapsedTime, (float*, Handle, Handle))                                   \
  X(module_load, cuModuleLoadData, (Handle*, const void*))                                         \
  X(module_unload, cuModuleUnload, (Handle))                                                       \
  X(module_function, cuModuleGetFunction, (Handle*, Handle, const char*))                          \
  X(module_variable, cuModuleGetGlobal_v2, (Address*, std::size_t*, Handle, const char*))          \
  X(function_get, cuFuncGetAttribute, (int*, int, Handle))                                         \
  X(function_set, cuFuncSetAttribute, (Handle, int, int))                                          \
  X(launch, cuLaunchKernel, (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
                             unsigned, Handle, void**, void**))                                    \
  X(capture_begin, cuStreamBeginCapture_v2, (Handle, int))                                         \
  X(capture_end, cuStreamEndCapture, (Handle, Handle*))                                            \
  X(graph_instantiate, cuGraphInstantiateWithFlags, (Handle*, Handle, unsigned long long))         \
  X(graph_destroy, cuGraphDestroy, (Handle))                                                       \
  X(graph_launch, cuGraphLaunch, (Handle, Handle))                                                 \
  X(graph_exec_destroy, cuGraphExecDestroy, (Handle))

// What it takes to join a graph that another library captures, with HIP's symbols too.
#define LANEWISE_CAPTURE_FUNCTIONS(X)                                                              \
  X(capture_info, cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2,                           \
    (Handle, int*, unsigned long long*, Handle*, const Handle**, std::size_t*))                    \
  X(capture_mode_exchange, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode,  \
    (int*))                                                                                        \
  X(object_create, cuUserObjectCreate, hipUserObjectCreate,                                        \
    (Handle*, void*, void (*)(void*), unsigned, unsigned))                                         \
  X(graph_retain_object, cuGraphRetainUserObject, hipGraphRetainUserObject,                        \
    (Handle, Handle, unsigned, unsigned))                                                          \
  X(device_synchronize, cuCtxSynchronize, hipDeviceSynchronize, ())

// What it takes to put a loop in a graph. Drivers before CUDA 12.3 lack some.
#define LANEWISE_LOOP_FUNCTIONS(X)                                                                 \
  X(condition_create, cuGraphConditionalHandleCreate,                                              \
    (std::uint64_t*, Handle, Handle, unsigned, unsigned))                                          \
  X(graph_add_node, cuGraphAddNode, (Handle*, Handle, const Handle*, std::size_t, void*))          \
  X(capture_follow, cuStreamUpdateCaptureDependencies, (Handle, Handle*, std::size_t, unsigned))   \
  X(capture_into, cuStreamBeginCaptureToGraph,                                                     \
    (Handle, Handle, const Handle*, const void*, std::size_t, int))
// clang-format on

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define LANEWISE_DRIVER_MEMBER(member, symbol, parameters) Status(*member) parameters = nullptr;
  LANEWISE_DRIVER_FUNCTIONS(LANEWISE_DRIVER_MEMBER)
  LANEWISE_LOOP_FUNCTIONS(LANEWISE_DRIVER_MEMBER)
#define LANEWISE_CAPTURE_MEMBER(member, cuda, hip, parameters) \
  LANEWISE_DRIVER_MEMBER(member, cuda, parameters)
  LANEWISE_CAPTURE_FUNCTIONS(LANEWISE_CAPTURE_MEMBER)
#undef LANEWISE_CAPTURE_MEMBER
#undef LANEWISE_DRIVER_MEMBER

  /// `cuTensorMapEncodeTiled`, or null before CUDA 12.
  Status (*encode_tile_map)(void*, int, unsigned, Address, const std::uint64_t*,
                            const std::uint64_t*, const unsigned*, const unsigned*, int, int, int,
                            int) = nullptr;

  /// `cuPointerGetAttribute`, or null.
  Status (*pointer_attribute)(void*, int, Address) = nullptr;

  /// Why it could not be loaded, or "".
  std::string error;

  std::string describe(Status status) const;
  /// Throws `DeviceError` unless `status` is a success. `action` completes "could not ...".
  void check(Status status, const char* action) const {
    if (status != success) fail(status, action);
  }
  [[noreturn]] void fail(Status status, const char* action) const;
};

const Driver& cuda_driver();

/// What the driver says about the GPU with an ordinal.
class Identity {
 public:
  Identity(const Driver& driver, int ordinal);
  int ask(int attribute) const;

  int device = 0;  // The driver's own number for it.
  char name[256] = {};
  std::size_t memory_bytes = 0;

 private:
  const Driver& driver_;
};

/// One GPU's primary context, which other CUDA libraries in the process share.
struct Context {
  const Driver& driver;
  Handle handle;
};

/// Makes a context current on this thread. If another was, it is put back afterwards.
class Current {
 public:
  explicit Current(const Context& context) : context_(context) {
    context.driver.context_get(&earlier_);
    if (earlier_ != context.handle) context.driver.context_set(context.handle);
  }
  ~Current() {
    if (earlier_ != nullptr && earlier_ != context_.handle) context_.driver.context_set(earlier_);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

  const Driver* operator->() const { return &context_.driver; }

 private:
  const Context& context_;
  Handle earlier_ = nullptr;
};

/// The same, for the calls that allocate or wait. Made plainly, they would ruin a graph that
/// another library is capturing, on any thread and from any stream.
class Unhindered : public Current {
 public:
  explicit Unhindered(const Context& context) : Current(context) {
    (*this)->capture_mode_exchange(&mode_);
  }
  ~Unhindered() { (*this)->capture_mode_exchange(&mode_); }
  Unhindered(const Unhindered&) = delete;
  Unhindered& operator=(const Unhindered&) = delete;

 private:
  int mode_ = capture_mode_relaxed;
};

}  // namespace lanewise::detail::cuda
