// Measures Lanewise and hand-written CUDA on the first NVIDIA GPU. bench/cuda/run.py runs it.
#include "cuda/raw_cuda.hpp"
#include "measure.hpp"

int main(int argc, char** /*argv*/) try {
  using namespace lanewise;
  const Device device("cuda:0");
  if (argc > 1) return 0;  // Any argument only asks whether there is a GPU.
  const Scope scope = device.use();
  std::printf("device\t%s\n", device.info().description.c_str());
  const bench::RawCuda raw(device);
  bench::measure_runtime(device, raw);
  bench::measure_kernels(device, raw);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
