// Usage: bench_probe DEVICE. Describes a device for bench/machine.py, or fails if there is none.
#include <cstdio>
#include <lanewise/lanewise.hpp>

int main(int argc, char** argv) try {
  const lanewise::Device device(argc > 1 ? argv[1] : "cpu");
  std::printf("%s\t%s\n", device.info().is_gpu ? "gpu" : "host", device.info().description.c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
