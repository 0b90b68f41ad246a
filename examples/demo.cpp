// Runs one kernel on the best device present, checks its result, and times it.
#include <cstdio>
#include <lanewise/lanewise.hpp>
#include <vector>

namespace lw = lanewise;

int main() try {
  const lw::Kernel saxpy = [](lw::F32 a, lw::In<float> x, lw::InOut<float> y) {
    auto i = lw::index();
    y[i] += a * x[i];
  };

  const lw::Device device = lw::default_device();
  const int n = device.name() == "reference" ? 1 << 16 : 1 << 24;
  std::vector<float> values(n);
  for (int i = 0; i < n; ++i) values[i] = static_cast<float>(i % 1000);
  const lw::Buffer<float> x(device, values);
  const lw::Buffer<float> y(device, n);

  saxpy.launch(n, 2.0f, x, y);  // The first launch compiles.
  const int launches = 10;
  const lw::Event start = lw::Event::record(device);
  for (int k = 0; k < launches; ++k) saxpy.launch(n, 2.0f, x, y);
  const double seconds = lw::Event::record(device).seconds_since(start) / launches;

  const std::vector<float> result = y.read();
  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += result[i] != 2 * (launches + 1) * values[i] ? 1 : 0;
  std::printf("device: %s (%s)\n", device.name().c_str(), device.info().description.c_str());
  std::printf("y += a * x on %d floats: %.1f microseconds, %.1f GB/s, %d wrong\n", n, seconds * 1e6,
              12e-9 * n / seconds, wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
