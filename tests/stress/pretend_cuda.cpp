// A stand-in for libcuda, so that the backend's own code is tested where there is no GPU. Memory is
// the host's, copies are real, and kernels do nothing unless a test stands in. The variables
// PRETEND_CUDA_START, PRETEND_CUDA_VERSION and PRETEND_CUDA_CAPABILITY change what it tells of
// itself.
#include "pretend_cuda.hpp"

#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#include "backends/cuda/driver.hpp"

using namespace lanewise::detail::cuda;
using namespace lanewise::tests;

namespace {

using Steps = std::vector<std::function<void()>>;

struct Stream {
  Steps* capture = nullptr;
};

thread_local Handle current_context = nullptr;

int setting(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : usual;
}

template <class T, class Value>
Status give(T* result, Value value) {
  *result = value;
  return success;
}

template <class T>
Status destroy(Handle handle) {
  delete static_cast<T*>(handle);
  return success;
}

Status run(Handle stream, std::function<void()> step) {
  Steps* const capture = static_cast<Stream*>(stream)->capture;
  capture != nullptr ? capture->push_back(std::move(step)) : step();
  return success;
}

void* pointer(Address address) { return reinterpret_cast<void*>(address); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter): NVIDIA's names.
extern "C" {
// For the tests to read.
int pretend_launches = 0;
int pretend_waits = 0;
char pretend_last_image[64] = {};
// For them to set.
const PretendKernel* pretend_kernel = nullptr;

Status cuInit(unsigned) { return setting("PRETEND_CUDA_START", success); }
Status cuDriverGetVersion(int* version) {
  return give(version, setting("PRETEND_CUDA_VERSION", 13000));
}
Status cuGetErrorName(Status, const char** name) { return give(name, "an error"); }
Status cuDeviceGetCount(int* count) { return give(count, 1); }
Status cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
Status cuDeviceGetName(char* name, int size, int) {
  std::strncpy(name, "Pretend GPU", size);
  return success;
}
Status cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, 1 << 30); }
Status cuDeviceGetAttribute(int* value, int attribute, int) {
  const int capability = setting("PRETEND_CUDA_CAPABILITY", 90);
  return give(value, attribute == capability_major    ? capability / 10
                     : attribute == capability_minor  ? capability % 10
                     : attribute == threads_per_block ? 1024
                     : attribute == multiprocessors   ? 132
                                                      : 48 << 10);
}
Status cuDevicePrimaryCtxRetain(Handle* context, int) {
  static int primary = 0;
  return give(context, &primary);
}
Status cuCtxGetCurrent(Handle* context) { return give(context, current_context); }
Status cuCtxSetCurrent(Handle context) { return give(&current_context, context); }

Status cuMemHostAlloc(void** start, std::size_t bytes, unsigned) {
  return posix_memalign(start, 256, bytes) == 0 ? success : out_of_memory;
}
Status cuMemFreeHost(void* start) {
  std::free(start);
  return success;
}
Status cuMemAlloc_v2(Address* address, std::size_t bytes) {
  void* start = nullptr;
  const Status status = cuMemHostAlloc(&start, bytes, 0);
  *address = reinterpret_cast<Address>(start);
  return status;
}
Status cuMemFree_v2(Address address) { return cuMemFreeHost(pointer(address)); }
Status cuMemsetD8Async(Address target, unsigned char value, std::size_t bytes, Handle stream) {
  return run(stream, [=] { std::memset(pointer(target), value, bytes); });
}
Status cuMemcpyAsync(Address target, Address source, std::size_t bytes, Handle stream) {
  return run(stream, [=] { std::memcpy(pointer(target), pointer(source), bytes); });
}

Status cuStreamCreate(Handle* stream, unsigned) { return give(stream, new Stream); }
Status cuStreamDestroy_v2(Handle stream) { return destroy<Stream>(stream); }
Status cuStreamSynchronize(Handle) { return success; }
Status cuStreamWaitEvent(Handle, Handle, unsigned) {
  __atomic_fetch_add(&pretend_waits, 1, __ATOMIC_RELAXED);
  return success;
}
Status cuEventCreate(Handle* event, unsigned) { return give(event, new int); }
Status cuEventDestroy_v2(Handle event) { return destroy<int>(event); }
Status cuEventRecord(Handle, Handle) { return success; }
Status cuEventQuery(Handle) { return success; }
Status cuEventSynchronize(Handle) { return success; }
Status cuEventElapsedTime(float* time, Handle, Handle) { return give(time, 1.0f); }

Status cuModuleLoadData(Handle* module, const void* image) {
  std::strncpy(pretend_last_image, static_cast<const char*>(image), sizeof pretend_last_image - 1);
  return give(module, new PretendModule);
}
Status cuModuleUnload(Handle module) { return destroy<PretendModule>(module); }
Status cuModuleGetFunction(Handle* function, Handle module, const char*) {
  return give(function, module);
}
Status cuModuleGetGlobal_v2(Address* address, std::size_t* bytes, Handle module, const char* name) {
  std::vector<std::byte>& variable = static_cast<PretendModule*>(module)->variables[name];
  variable.resize(*bytes = 64 << 10);
  return give(address, reinterpret_cast<Address>(variable.data()));
}
Status cuFuncGetAttribute(int* value, int attribute, Handle) {
  return give(value, attribute == function_max_threads ? 512 : 256);
}
Status cuFuncSetAttribute(Handle function, int, int bytes) {
  return give(&static_cast<PretendModule*>(function)->allowed_shared_bytes, bytes);
}
Status cuLaunchKernel(Handle function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream,
                      void** values, void**) {
  __atomic_fetch_add(&pretend_launches, 1, __ATOMIC_RELAXED);
  if (pretend_kernel == nullptr) return success;
  const PretendModule& module = *static_cast<PretendModule*>(function);
  return run(stream, (*pretend_kernel)(
                         {module, {x, y, z}, {block_x, block_y, block_z}, shared_bytes, values}));
}

Status cuStreamBeginCapture_v2(Handle stream, int) {
  return give(&static_cast<Stream*>(stream)->capture, new Steps);
}
Status cuStreamEndCapture(Handle stream, Handle* graph) {
  *graph = static_cast<Stream*>(stream)->capture;
  return give(&static_cast<Stream*>(stream)->capture, nullptr);
}
Status cuGraphInstantiateWithFlags(Handle* executable, Handle graph, unsigned long long) {
  return give(executable, new Steps(*static_cast<Steps*>(graph)));
}
Status cuStreamGetCaptureInfo_v2(Handle, int* status, unsigned long long*, Handle*, const Handle**,
                                 std::size_t*) {
  return give(status, capture_status_none);
}
Status cuThreadExchangeStreamCaptureMode(int*) { return success; }
Status cuUserObjectCreate(Handle*, void*, void (*)(void*), unsigned, unsigned) { return not_ready; }
Status cuGraphRetainUserObject(Handle, Handle, unsigned, unsigned) { return not_ready; }
Status cuCtxSynchronize() { return success; }
Status cuGraphDestroy(Handle graph) { return destroy<Steps>(graph); }
Status cuGraphExecDestroy(Handle executable) { return destroy<Steps>(executable); }
Status cuGraphLaunch(Handle executable, Handle) {
  for (const auto& step : *static_cast<Steps*>(executable)) step();
  return success;
}
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
