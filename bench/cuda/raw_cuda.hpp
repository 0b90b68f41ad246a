// Hand-written CUDA as a peer: compiled by the same NVRTC, and launched straight on the driver.
#pragma once

#include <lanewise/lanewise.hpp>
#include <string>

#include "backends/cuda/compiler.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::bench {

namespace cuda = detail::cuda;

class RawCuda {
 public:
  /// The calling thread has used `device`, so its context is current.
  explicit RawCuda(const Device& device)
      : stream(device.state().default_stream().queue->native_handle()) {
    int major = 0;
    int minor = 0;
    driver.device_attribute(&major, 75, 0);
    driver.device_attribute(&minor, 76, 0);
    capability = 10 * major + minor;
  }

  /// With NVRTC's usual options.
  std::string compile(const std::string& source) const {
    return compiler.compile(source, {"-arch=sm_" + std::to_string(capability)});
  }

  /// Loads the function `kernel` of `source`.
  cuda::Handle load(const std::string& source) const {
    cuda::Handle module = nullptr;
    cuda::Handle function = nullptr;
    driver.check(driver.module_load(&module, compile(source).data()), "load a peer");
    driver.check(driver.module_function(&function, module, "kernel"), "find a peer");
    return function;
  }

  struct Size {
    unsigned x, y = 1;
  };
  template <class... Args>
  void launch(cuda::Handle function, Size grid, Size block, Args... args) const {
    void* parameters[] = {&args...};
    driver.check(driver.launch(function, grid.x, grid.y, 1, block.x, block.y, 1, 0, stream,
                               parameters, nullptr),
                 "launch a peer");
  }

  static cuda::Address address(const detail::BufferBase& buffer) {
    const detail::Place place = detail::origin_of(buffer.array());
    return place.memory->address + place.offset;
  }

  const cuda::Driver& driver = cuda::cuda_driver();
  cuda::Compiler compiler = cuda::load_nvrtc();
  cuda::Handle stream;
  int capability;
};

void measure_foreign(const Device& device, const RawCuda& raw);
void measure_kernels(const Device& device, const RawCuda& raw);
void measure_runtime(const Device& device, const RawCuda& raw);

}  // namespace lanewise::bench
