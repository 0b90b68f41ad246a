// CUDA C++ as a Shader: its launch beside the driver's, and its kernels beside CuPy's in peer.py.
#include <cmath>
#include <fstream>
#include <sstream>

#include "cuda/raw_cuda.hpp"
#include "measure.hpp"

namespace lanewise::bench {
namespace {

void measure_launch(const Device& device, const RawCuda& raw, const std::string& source) {
  constexpr int n = 256;
  const Buffer<float> x = random_floats(device, n, 1);
  const Buffer<float> ours(device, n);
  const Buffer<float> theirs(device, n);
  const Shader shader = Shader::cuda(source, {.entry = "kernel", .block = n});
  const cuda::Handle plain = raw.load(source);
  const auto launch_ours = [&] { shader.launch(1, {{0, 2.0f}, {1, x}, {2, ours}, {3, n}}); };
  const auto launch_theirs = [&, from = RawCuda::address(x), to = RawCuda::address(theirs)] {
    raw.launch(plain, {1}, {n}, 2.0f, from, to, n);
  };
  compare(device, "foreign launch", 5000, {{"lanewise", launch_ours}, {"cuda", launch_theirs}});
  require(ours.read() == theirs.read() && ours.read() != std::vector<float>(n), "foreign launch");
}

void measure_kernels(const Device& device, const std::string& source) {
  constexpr int n = 16384;
  const Buffer<float> u = random_floats(device, std::int64_t{n} * n, 1);
  const Buffer<float> out(device, n * n);
  const Shader heat = Shader::cuda(source, {.entry = "heat", .block = Xyz{32, 8}});
  compare(device, "foreign heat", 20,
          {{"lanewise",
            [&] { heat.launch({n / 32, n / 8}, {{0, 0.25f}, {1, u}, {2, out}, {3, n}}); }}});
  const auto is_smoothed = [](std::int64_t p, float got) {
    if (std::min(p / n, p % n) == 0 || std::max(p / n, p % n) == n - 1) return got == 0;
    double sum = 0;
    for (const int step : {-n, n, -1, 1}) sum += random_float(p + step, 1);
    return std::abs(got - sum / 4) < 1e-5;
  };
  require(holds_in_samples(out, is_smoothed), "foreign heat");

  constexpr int count = 1 << 24;
  const Shader series = Shader::cuda(source, {.entry = "series", .block = 256});
  compare(device, "foreign series", 20,
          {{"lanewise", [&] { series.launch(count / 256, {{0, u}, {1, out}, {2, 2048}}); }}});
  const auto is_doubled = [](std::int64_t i, float got) {
    return std::abs(got - 2 * random_float(i, 1)) < 1e-5;
  };
  require(holds_in_samples(out.slice(0, count), is_doubled), "foreign series");
}

}  // namespace

void measure_foreign(const Device& device, const RawCuda& raw) {
  std::ostringstream source;
  source << std::ifstream(LANEWISE_FOREIGN_SOURCE).rdbuf();
  measure_launch(device, raw, source.str());
  measure_kernels(device, source.str());
}

}  // namespace lanewise::bench
