// Measures Lanewise and hand-written CUDA on the first NVIDIA GPU. bench/cuda/run.py runs it.
#include "cuda/raw_cuda.hpp"
#include "measure.hpp"

int main() try {
  using namespace lanewise;
  const Device device("cuda:0");
  const Scope scope = device.use();
  const bench::RawCuda raw(device);
  std::printf("version\tNVRTC\t%d.%d\n", raw.compiler.major, raw.compiler.minor);
  bench::measure_runtime(device, raw);
  bench::measure_foreign(device, raw);
  bench::measure_kernels(device, raw);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
