// `lanewise bench`. Sizes grow until a call takes long enough, so that any device is done soon.
#include <fmt/format.h>

#include <chrono>
#include <functional>
#include <lanewise/lanewise.hpp>

#include "commands.hpp"

namespace lanewise::cli {
namespace {

/// The seconds of one call, once it has compiled.
double seconds_of(const Device& device, const std::function<void()>& work) {
  work();
  device.synchronize();
  for (int calls = 1;; calls *= 4) {
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < calls; ++k) work();
    device.synchronize();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (time.count() > 0.02) return time.count() / calls;
  }
}

double gigabytes_per_second(const Device& device) {
  const Kernel add = [](InOut<float> a, In<float> b) { a[index()] += b[index()]; };
  const DeviceLimits& limits = device.info().limits;
  const std::uint64_t most = std::min<std::uint64_t>(limits.buffer_bytes / 16, 1 << 26);
  random::Generator generator(1);
  for (std::uint64_t n = 1 << 16;; n *= 4) {
    const Tensor a = generator.uniform(n, float32, device);
    const Tensor b = generator.uniform(n, float32, device);
    const double seconds = seconds_of(device, [&] { add.launch(n, a, b); });
    if (seconds > 0.005 || 4 * n > most) return 12e-9 * static_cast<double>(n) / seconds;
  }
}

double launch_microseconds(const Device& device) {
  const Kernel touch = [](InOut<int> x) { x[index()] += 1; };
  const Buffer<int> x(device, 1);
  return 1e6 * seconds_of(device, [&] { touch.launch(1, x); });
}

double matmul_gigaflops(const Device& device) {
  random::Generator generator(2);
  for (int n = 64;; n *= 2) {
    const Tensor a = generator.uniform({n, n}, float32, device);
    const double seconds = seconds_of(device, [&] { matmul(a, a); });
    if (seconds > 0.01 || n == 4096) return 2e-9 * n * n * n / seconds;
  }
}

}  // namespace

void measure_devices(const std::vector<std::string>& names) {
  std::vector<Device> chosen(names.begin(), names.end());
  for (const DeviceInfo& info : names.empty() ? devices() : std::vector<DeviceInfo>()) {
    if (info.available) chosen.emplace_back(info.name);
  }
  fmt::print("{:<12}{:>14}{:>12}{:>18}  {}\n", "device", "a += b, GB/s", "launch, us",
             "matmul, GFLOP/s", "hardware");
  for (const Device& device : chosen) {
    const double bandwidth = gigabytes_per_second(device);
    const double launch = launch_microseconds(device);
    fmt::print("{:<12}{:>14.2f}{:>12.2f}{:>18.2f}  {}\n", device.name(), bandwidth, launch,
               matmul_gigaflops(device), device.info().description);
    std::fflush(stdout);
  }
}

}  // namespace lanewise::cli
