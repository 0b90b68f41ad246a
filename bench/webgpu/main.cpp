// Measures the first WebGPU adapter, and the same kernels on `cuda` if there is such a device.
// bench/webgpu/run.py runs it.
#include <numeric>

#include "heat.hpp"
#include "measure.hpp"

namespace lanewise::bench {
namespace {

void measure_add(const Device& device, const std::string& subject, int n) {
  const Kernel add = [](InOut<float> a, In<float> b) {
    auto i = index();
    a[i] += b[i];
  };
  const Buffer<float> a = random_floats(device, n, 1);
  const Buffer<float> b = random_floats(device, n, 2);
  add.launch(n, a, b);
  require(
      holds_in_samples(a, [](std::int64_t i,
                             float got) { return got == random_float(i, 1) + random_float(i, 2); }),
      "add");
  compare(device, "add", 20, {{subject, [&] { add.launch(n, a, b); }}});
  compare(device, "launch", 2000, {{subject, [&] { add.launch(1000, a, b); }}});
}

void measure_heat(const Device& device, const std::string& subject, int side) {
  const Kernel heat = heat_kernel(Bounds::report);
  const Buffer<float> u = random_floats(device, side * side, 1).reshape({side, side});
  const Buffer<float> next(device, u.shape());
  compare(device, "heat", 20, {{subject, [&] { heat.launch(u.shape(), 0.1f, u, next); }}});
  require(is_heat_step(next), "heat");
}

void measure_transfers(const Device& device, int n) {
  const Buffer<float> values = random_floats(device, n, 1);
  std::vector<float> host(n);
  compare(device, "download", 1, {{"lanewise", [&] { values.read_into(host); }}});
  for (int i = 0; i < n; i += 997) require(host[i] == random_float(i, 1), "download");
  compare(device, "download, new memory", 1,
          {{"lanewise", [&] { require(values.read().back() == host.back(), "download"); }}});
  compare(device, "upload", 1, {{"lanewise", [&] { values.write(host); }}});
}

/// Like its peer, each call starts from the shader's text.
void measure_one_call(const Device& device, const std::string& source) {
  std::vector<int> ints(100);
  std::iota(ints.begin(), ints.end(), 0);
  const auto call = [&] {
    const auto out = compute_with_buffers({{0, ints}}, {{1, "100xi"}}, Shader::wgsl(source));
    require(out.at(1).as<int>()[99] == 100, "compute_with_buffers");
  };
  compare(device, "compute_with_buffers", 200, {{"lanewise", call}});
}

bool has_cuda() {
  return std::ranges::any_of(
      devices(), [](const DeviceInfo& info) { return info.available && info.name == "cuda:0"; });
}

}  // namespace
}  // namespace lanewise::bench

/// Takes the side of the heat grid, the floats to transfer, and the WGSL to call.
int main(int argc, char** argv) try {
  using namespace lanewise;
  const Device device("webgpu");
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const int side = std::stoi(arguments.at(0));
  const Scope scope = device.use();
  bench::measure_one_call(device, arguments.at(2));
  bench::measure_transfers(device, std::stoi(arguments.at(1)));
  bench::measure_add(device, "lanewise", side * side);
  bench::measure_heat(device, "lanewise", side);
  if (bench::has_cuda()) {
    bench::measure_add(Device("cuda:0"), "cuda", side * side);
    bench::measure_heat(Device("cuda:0"), "cuda", side);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
