// Ending a process whose adapter still has a kernel to compile.
#include <thread>

#include "support/new_process.hpp"
#include "webgpu/on_webgpu.hpp"

namespace {

LANEWISE_WEBGPU_SUITE(Exit);

void start_new_kernel(const lw::Device& device) {
  const lw::Kernel long_to_compile = [](lw::InOut<float> x) {
    lw::F32 value = x[lw::index()];
    for ([[maybe_unused]] const auto turn : lw::range(100)) value = lw::sin(value) + lw::erf(value);
    x[lw::index()] = value;
  };
  long_to_compile.launch(64, lw::Buffer<float>(device, 64));
  lw::Event::record(device).done();
  // By then lavapipe has begun, and made some of LLVM's static objects.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

TEST_P(Exit, WaitsForAKernelThatIsBeingCompiled) {
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  lw::tests::in_new_process([&] { start_new_kernel(device()); });
  lw::tests::in_new_process([&] { std::thread(start_new_kernel, device()).join(); });
  unsetenv("MESA_SHADER_CACHE_DISABLE");
}

}  // namespace
