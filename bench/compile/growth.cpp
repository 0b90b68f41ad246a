// The time from a kernel's definition to its first result, at a usual size and at ten times that.
// Usage: bench_growth DEVICE. It reports microseconds, and turns the caches of code off.
#include <cmath>
#include <cstdlib>
#include <exception>

#include "measure.hpp"

namespace lanewise::bench {
namespace {

constexpr int lanes = 64;

/// Step `k` of a kernel, and the same on the host.
struct Workload {
  const char* name;
  int usual_steps;
  void (*record)(F32& value, const In<float>& x, int k);
  float (*compute)(float value, const std::vector<float>& x, int lane, int k);
};

float term(int k) { return static_cast<float>(k % 7); }

const Workload workloads[] = {
    {"arithmetic", 30, [](F32& value, const In<float>&, int k) { value = abs(value) - term(k); },
     [](float value, const std::vector<float>&, int, int k) { return std::abs(value) - term(k); }},
    {"checked loads", 10,
     [](F32& value, const In<float>& x, int k) { value += x[cast<int>(x[index()] * 8.0f) + k]; },
     [](float value, const std::vector<float>& x, int lane, int k) {
       return value + x[static_cast<int>(x[lane] * 8.0f) + k];
     }},
    {"branches", 10,
     [](F32& value, const In<float>&, int k) {
       if_(value > term(k), [&] { value *= 0.5f; }).else_([&] { value += 3.0f; });
     },
     [](float value, const std::vector<float>&, int, int k) {
       return value > term(k) ? value * 0.5f : value + 3.0f;
     }},
    {"loops", 3,
     [](F32& value, const In<float>& x, int k) {
       for (auto j : range(x.shape() / 256)) value += x[j + k];
     },
     [](float value, const std::vector<float>& x, int, int k) {
       for (std::size_t j = 0; j < x.size() / 256; ++j) value += x[j + k];
       return value;
     }},
    {"math functions", 3, [](F32& value, const In<float>&, int) { value = exp(-value); },
     [](float value, const std::vector<float>&, int, int) { return std::exp(-value); }},
};

double time_first_launch(const Workload& workload, int steps) {
  std::vector<float> x(1024);
  for (int k = 0; k < std::ssize(x); ++k) x[k] = random_float(k, 1);
  std::vector<float> results;
  const double microseconds = microseconds_of([&] {
    const Kernel kernel = [&](In<float> input, Out<float> out) {
      F32 value = input[index()];
      for (int k = 0; k < steps; ++k) workload.record(value, input, k);
      out[index()] = value;
    };
    results = kernel.run<float>(lanes, x);
  });
  for (int lane = 0; lane < lanes; ++lane) {
    float value = x[lane];
    for (int k = 0; k < steps; ++k) value = workload.compute(value, x, lane, k);
    require(std::abs(results[lane] - value) <= 1e-4f * (1 + std::abs(value)), workload.name);
  }
  return microseconds;
}

void run(const std::string& device_name) {
  const Device device(device_name);
  const auto scope = device.use();
  time_first_launch(workloads[0], 1);  // The first one also starts the compiler.
  for (const Workload& workload : workloads) {
    const std::string name = std::string(workload.name) + " on " + device_name;
    report(name, "usual", time_first_launch(workload, workload.usual_steps));
    report(name, "ten times", time_first_launch(workload, 10 * workload.usual_steps));
  }
}

}  // namespace
}  // namespace lanewise::bench

int main(int count, char** arguments) try {
  if (count != 2) throw std::runtime_error("usage: bench_growth DEVICE");
  setenv("LANEWISE_CACHE_MB", "0", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  setenv("__GL_SHADER_DISK_CACHE", "0", 1);
  lanewise::bench::run(arguments[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
