// CUDA C++ on a GPU. tests/stress/cuda_shaders_test.cpp checks arguments without one.
#include <thread>

#include "runtime/device/device_state.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/folder.hpp"

namespace lanewise::tests {
namespace {

using CudaLaunch = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, CudaLaunch, testing::Values("cuda", "hip"),
                         [](const auto& each) { return each.param; });

TEST_P(CudaLaunch, RunsOnBuffersAndHostData) {
  const Shader scale = Shader::cuda(
      "\xef\xbb\xbf"
      R"(
    struct Params { float offset; };
    __global__ void __launch_bounds__(64) scale(const float* __restrict__ x, float y[], const Params& p) {
      const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
      y[i] = 2 * GAIN * x[i] + p.offset;
    })",
      {.constants = {{"GAIN", 0.75}}, .block = 2});
  const Buffer<float> y(device(), 5);
  scale.launch(2, {{0, iota<float>(4)}, {1, y.slice(1, 5)}, {2, 10.0f}});
  EXPECT_EQ(y.read(), (std::vector{0.0f, 10.0f, 11.5f, 13.0f, 14.5f}));
}

TEST_P(CudaLaunch, TakesCountsFromTheDeviceAndComputeWithBuffers) {
  const Shader groups = Shader::cuda(R"(extern "C" __global__ void groups(unsigned* seen, int k) {
      *seen = k * 1000 + 100 * gridDim.x + 10 * gridDim.y + gridDim.z; })");
  const Buffer<std::uint32_t> seen(device(), 1);
  groups.launch(Xyz{buffer<std::uint32_t>({2, 3, 4})}, {{0, seen}, {1, 7}});
  EXPECT_EQ(seen.read()[0], 7234);
  const auto out = compute_with_buffers({{1, 8}}, {{0, "1xI"}}, groups, {.n = Xyz{5, 6}});
  EXPECT_EQ(out.at(0).as<std::uint32_t>()[0], 8561);
}

TEST_P(CudaLaunch, ValuesOfEveryKindArrive) {
  struct Mixed {
    char tag;
    double weight;
    int more[50];
  };
  enum class Mode : std::int16_t { back = -3 };
  const Shader shader = Shader::cuda(R"(
    #include <cuda_fp16.h>
    struct Mixed { char tag; double weight; int more[50]; };
    enum class Mode : short { back = -3 };
    namespace sea { namespace {
    template <class T> __global__ void all(signed char a, Mixed m, bool b, half h, Mode mode, T t,
                                           unsigned long long big, float2 v, const int* none, double* out) {
      const double seen[] = {double(a), double(m.tag), m.weight, double(m.more[49]), double(b),
          __half2float(h), double(short(mode)), t, double(big), v.y, double(none == nullptr)};
      for (int k = 0; k < 11; ++k) out[k] = seen[k];
    } } })",
                                     {.entry = "sea::all<float>"});
  Mixed mixed{'A', 2.5, {}};
  mixed.more[49] = 49;
  const Buffer<double> out(device(), 11);
  shader.launch(1, {{0, -7},
                    {1, mixed},
                    {2, true},
                    {3, 1.5},
                    {4, Mode::back},
                    {5, 0.1},
                    {6, std::int64_t{1} << 40},
                    {7, std::array{1.0f, 2.0f}},
                    {8, nullptr},
                    {9, out}});
  EXPECT_EQ(out.read(), (std::vector<double>{-7, 65, 2.5, 49, 1, 1.5, -3, 0.1f, 0x1p40, 2, 1}));
}

TEST_P(CudaLaunch, SharedMemoryGoesUpToTheDevicesLimit) {
  const char* source = R"(static __global__ void __launch_bounds__(128) reverse(int n, int* x) {
      extern __shared__ int room[];
      for (int i = threadIdx.x; i < n; i += blockDim.x) room[i] = x[i];
      __syncthreads();
      for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = room[n - 1 - i];
    })";
  const auto reverse = [&](int threads, std::int64_t bytes) {
    const int n = static_cast<int>(bytes / 4);
    const Buffer<int> x = buffer(iota<int>(n));
    Shader::cuda(source, {.block = threads, .shared_bytes = bytes}).launch(1, {{0, n}, {1, x}});
    EXPECT_EQ(x.read(), tabulate<int>(n, [&](int k) { return n - 1 - k; }));
  };
  const std::int64_t most = device().info().limits.shared_bytes;
  for (const std::int64_t bytes : {most, std::int64_t{400}, most}) reverse(128, bytes);
  LANEWISE_EXPECT_ERROR(Unsupported, reverse(128, most + 4), "shared_bytes");
  LANEWISE_EXPECT_ERROR(Unsupported, reverse(256, 400), "__launch_bounds__", "allow 128");
}

constexpr const char* adder = R"(
  __constant__ int step[2] = {1, 0};
  __global__ void add(int* total) {
    for (const long long start = clock64(); clock64() - start < 20000;) {}
    *total += step[0] + 1000 * step[1];
  })";

TEST_P(CudaLaunch, EachShaderKeepsItsOwnConstants) {
  const Shader first = Shader::cuda(adder);
  const Shader second = Shader::cuda(adder);
  const Buffer<int> a(device(), 1), b(device(), 1);
  first.launch(1, {{0, a}, {"step", std::array{5, 2}}});
  second.launch(1, {{0, b}});
  first.launch(1, {{0, a}});
  second.launch(1, {{0, b}, {"step", buffer<int>({10, 0})}});
  EXPECT_EQ(a.read()[0], 4010);
  EXPECT_EQ(b.read()[0], 11);
}

TEST_P(CudaLaunch, ConstantsAreNotRacedByStreamsOrGraphs) {
  const Shader shader = Shader::cuda(adder);
  const auto work = [&](int step) {
    const Stream stream(device());
    const Buffer<int> total(device(), 1);
    device().synchronize();
    const Scope scope = step % 2 == 0 ? stream.use(unordered) : stream.use();
    const auto launch = [&] { shader.launch(1, {{0, total}, {"step", std::array{step, 0}}}); };
    const Graph graph = Graph::record(device(), launch);
    for (int k = 0; k < 100; ++k) {
      launch();
      graph.launch();
    }
    EXPECT_EQ(total.read()[0], 200 * step);
  };
  std::vector<std::jthread> threads;
  for (int step = 1; step <= 4; ++step) threads.emplace_back(work, step);
}

TEST_P(CudaLaunch, ADeviceVariableComesBackIntoItsBuffer) {
  const Shader count = Shader::cuda(
      "namespace tally { __device__ unsigned hits; }\n"
      "__global__ void count() { atomicAdd(&tally::hits, 1); }",
      {.block = 32});
  const Buffer<std::uint32_t> hits = buffer<std::uint32_t>({100});
  count.launch(3, {{"tally::hits", hits}});
  EXPECT_EQ(hits.read()[0], 196);
}

TEST_P(CudaLaunch, AStaticConstantCanBeSet) {
  if (GetParam() == "hip") GTEST_SKIP() << "hiprtc compiles static variables in";
  const Buffer<float> out(device(), 1);
  Shader::cuda(
      "static __constant__ float a; namespace { __constant__ float b; }\n"
      "__global__ void f(float* out) { *out = a - b; }")
      .launch(1, {{0, out}, {"a", 5}, {"b", 1.5}});
  EXPECT_EQ(out.read()[0], 3.5f);
}

TEST_P(CudaLaunch, AGridIsPassedWithItsPitch) {
  const Shader number = Shader::cuda(R"(__global__ void number(float* cells, int pitch) {
      float* row = (float*)((char*)cells + pitch * blockIdx.x);
      row[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
    })",
                                     {.block = 7});
  const Grid grid(device(), {.shape = {3, 5}, .halo = 1});
  const Tensor cells = grid.padded();
  number.launch(5, {{0, cells}, {1, 4 * cells.strides()[0]}});
  EXPECT_EQ(grid.interior().to_vector<float>(),
            tabulate<float>(15, [](int k) { return 100 * (k / 5 + 1) + k % 5 + 1; }));
}

TEST_P(CudaLaunch, AWholeProgramWithHeadersRunsItsKernel) {
  const ScratchFolder folder;
  folder.write("/sum.cuh", R"(__device__ float sum(float x) {
      for (int k = 16; k > 0; k /= 2) x += __shfl_xor_sync(~0u, x, k);
      return x; })");
  const std::string text = R"(
    #include <cuda_runtime.h>
    #include "sum.cuh"
    __constant__ float scale;
    template <int N> static __global__ void total(float* x) { x[threadIdx.x] = N * scale * sum(x[threadIdx.x]); }
    int main() { total<1><<<1, 32>>>(nullptr); cudaDeviceSynchronize(); }
  )";
  const auto check = [&](const std::string& source) {
    const Buffer<float> x = buffer(iota<float>(32));
    Shader::cuda(source, {.entry = "total<2>", .block = 32, .include = {folder.path}})
        .launch(1, {{0, x}, {"scale", 0.5}});
    EXPECT_EQ(x.read(), std::vector(32, 496.0f));
  };
  check(text);
  if (device().state().backend->cuda_compilers().size() == 1) GTEST_SKIP() << "there is no nvcc";
  check("#include <vector>\nstd::vector<int> on_host;\n" + text);
}

}  // namespace
}  // namespace lanewise::tests
