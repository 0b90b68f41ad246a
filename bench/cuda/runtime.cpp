// The cost of launching, compiling, replaying and copying.
#include <numeric>

#include "backends/cuda/cuda.hpp"
#include "cuda/raw_cuda.hpp"
#include "measure.hpp"

namespace lanewise::bench {
namespace {

constexpr int small = 256;

/// Each `step` gives different code, which no cache holds.
Kernel make_small(int step) {
  return [step](F32 a, In<float> x, InOut<float> y) {
    auto i = index();
    y[i] += a * x[i] + step;
  };
}

std::string small_source(int step) {
  return R"(extern "C" __global__ void kernel(float a, const float* __restrict__ x, float* __restrict__ y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i] + )" +
         std::to_string(step) + "; }";
}

void measure_launches(const Device& device, const RawCuda& raw) {
  constexpr int graph_launches = 100;
  const Buffer<float> x = random_floats(device, small, 1);
  const Buffer<float> ours(device, small);
  const Buffer<float> theirs(device, small);
  const Kernel kernel = make_small(1);
  const cuda::Handle plain = raw.load(small_source(1));
  const auto launch_ours = [&] { kernel.launch(small, 2.0f, x, ours); };
  const auto launch_theirs = [&, from = RawCuda::address(x), to = RawCuda::address(theirs)] {
    raw.launch(plain, {1}, {small}, 2.0f, from, to, small);
  };
  compare(device, "launch", 5000, {{"lanewise", launch_ours}, {"cuda", launch_theirs}});

  const Graph graph = Graph::record(device, [&] {
    for (int k = 0; k < graph_launches; ++k) launch_ours();
  });
  cuda::Handle captured = nullptr;
  cuda::Handle executable = nullptr;
  raw.driver.check(raw.driver.capture_begin(raw.stream, cuda::capture_mode_relaxed), "capture");
  for (int k = 0; k < graph_launches; ++k) launch_theirs();
  raw.driver.check(raw.driver.capture_end(raw.stream, &captured), "capture");
  raw.driver.check(raw.driver.graph_instantiate(&executable, captured, 0), "instantiate");
  compare(device, "graph", 50,
          {{"lanewise", [&] { graph.launch(); }},
           {"cuda", [&] { raw.driver.graph_launch(executable, raw.stream); }}});
  require(ours.read() == theirs.read(), "launch");
}

/// From the lambda to the finished launch, with the compiler already loaded.
void measure_first_launch(const Device& device, const RawCuda& raw) {
  // A second handle to the same GPU has none of the first one's code in memory.
  const Device fresh(detail::DeviceState::open(detail::discover_cuda().front()));
  const auto first_launch = [](const Device& where, int step) {
    const Buffer<float> x(where, small);
    const Buffer<float> y(where, small);
    where.synchronize();
    const double time = microseconds_of([&] {
      make_small(step).launch(small, 2.0f, x, y);
      where.synchronize();
    });
    require(y.read() == std::vector(small, static_cast<float>(step)), "first launch");
    return time;
  };
  std::vector<double> compiled, stored, same_source, plain_source;
  for (int step = 100; step < 109; ++step) {
    compiled.push_back(first_launch(device, step));
    stored.push_back(first_launch(fresh, step));
    const Kernel kernel = make_small(step + 100);
    kernel.run<float>(small, 2.0f, Buffer<float>(device, small), Buffer<float>(device, small));
    const std::string source = kernel.source(device);
    same_source.push_back(microseconds_of(
        [&] { raw.compiler.compile(source, cuda::nvrtc_options(raw.compiler, raw.capability)); }));
    plain_source.push_back(microseconds_of([&] { raw.compile(small_source(step)); }));
  }
  report("first launch", "lanewise", median(compiled));
  report("first launch", "nvrtc", median(same_source));
  report("first launch", "nvrtc, plain source", median(plain_source));
  report("first launch", "from disk", median(stored));
}

void measure_copies(const Device& device) {
  constexpr int n = 64 << 20;
  std::vector<float> host(n);
  for (int i = 0; i < n; ++i) host[i] = random_float(i, 1);
  std::vector<float> back(n);
  const Buffer<float> buffer(device, n);
  compare(device, "upload", 2, {{"lanewise", [&] { buffer.write(host); }}});
  compare(device, "download", 2, {{"lanewise", [&] { buffer.read_into(back); }}});
  require(back == host, "copies");
}

void measure_round_trip(const Device& device) {
  const Kernel add = [](In<int> x, Out<int> out) { out[index()] = x[index()] + 1; };
  std::vector<int> values(101);
  std::iota(values.begin(), values.end(), 0);
  std::vector<int> result;
  compare(device, "round trip", 500,
          {{"lanewise", [&] { result = add.run<int>(100, std::span(values).first(100)); }}});
  require(result == std::vector(values.begin() + 1, values.end()), "round trip");
}

}  // namespace

void measure_runtime(const Device& device, const RawCuda& raw) {
  measure_launches(device, raw);
  measure_first_launch(device, raw);
  measure_copies(device);
  measure_round_trip(device);
}

}  // namespace lanewise::bench
