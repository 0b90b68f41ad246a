// What the launch of a CUDA shader refuses, and what it hands to the driver, which is pretend.
#include <cstring>

#include "core/library.hpp"
#include "core/process.hpp"
#include "stress/pretend_cuda.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

template <class T>
T value_of(const PretendLaunch& launch, int position) {
  T value;
  std::memcpy(&value, launch.values[position], sizeof value);
  return value;
}

class PretendShaders : public DeviceTest {
 protected:
  void SetUp() override {
    if (detail::environment("LANEWISE_CUDA_DRIVER") != LANEWISE_PRETEND_CUDA)
      GTEST_SKIP() << "it needs the pretend driver";
    DeviceTest::SetUp();
  }
  void TearDown() override {
    if (!IsSkipped()) run_as(nullptr);
    DeviceTest::TearDown();
  }

  template <class T>
  static T& record(const char* name) {
    return *static_cast<T*>(detail::Library("LANEWISE_CUDA_DRIVER", {}).find(name));
  }
  void run_as(PretendKernel kernel) {
    kernel_ = std::move(kernel);
    record<const PretendKernel*>("pretend_kernel") = kernel_ ? &kernel_ : nullptr;
  }
  void on_launch(const std::function<void(const PretendLaunch&)>& look) {
    run_as([look](const PretendLaunch& launch) {
      look(launch);
      return [] {};
    });
  }
  /// Notes the variable "c" whenever a kernel runs.
  void watch_constant(std::vector<int>& seen) {
    run_as([&seen](const PretendLaunch& launch) {
      return [&seen, c = launch.module.variables.at("c").data()] {
        std::memcpy(&seen.emplace_back(), c, sizeof(int));
      };
    });
  }

 private:
  PretendKernel kernel_;
};
INSTANTIATE_TEST_SUITE_P(, PretendShaders, testing::Values("cuda"),
                         [](const auto& each) { return each.param; });

struct Pair {
  int n;
  double weight;
};

Shader taking(const std::string& parameters, ShaderOptions options = {}) {
  options.entry = "f";
  return Shader::cuda(
      "struct Pair { int n; double weight; };\n__global__ void f(" + parameters + ") {}", options);
}

TEST_P(PretendShaders, ValuesAndSizesReachTheDriverNowAndFromAGraph) {
  const Shader shader = taking("short a, float b, Pair c, float* d, const float* e, int* g",
                               {.block = Xyz{8, 4, 2}, .shared_bytes = 4096});
  const Buffer<float> x = buffer<float>({1, 2, 3});
  int launches = 0;
  on_launch([&](const PretendLaunch& launch) {
    ++launches;
    EXPECT_EQ(launch.grid, (std::array{5U, 6U, 7U}));
    EXPECT_EQ(launch.block, (std::array{8U, 4U, 2U}));
    EXPECT_EQ(launch.shared_bytes, 4096);
    EXPECT_EQ(launch.module.allowed_shared_bytes, 4096);
    EXPECT_EQ(value_of<short>(launch, 0), -2);
    EXPECT_EQ(value_of<float>(launch, 1), 0.1f);
    EXPECT_EQ(value_of<Pair>(launch, 2).weight, 2.5);
    EXPECT_EQ(*value_of<float*>(launch, 3), 2);
    EXPECT_NE(value_of<float*>(launch, 4), nullptr);
    EXPECT_EQ(value_of<int*>(launch, 5), nullptr);
  });
  const auto launch = [&](const Xyz& groups) {
    shader.launch(
        groups, {{5, nullptr}, {0, -2}, {1, 0.1}, {2, Pair{1, 2.5}}, {3, x.slice(1, 3)}, {4, 9.0}});
  };
  launch({5, 6, 7});
  launch({5, 0, 7});
  Graph::record(device(), [&] { launch({5, 6, 7}); });
  EXPECT_EQ(launches, 2);
}

TEST_P(PretendShaders, BuffersAndNumbersAloneArriveInAnyOrder) {
  const Shader shader = taking("float a, float* x, long n");
  const Buffer<float> x = buffer<float>({1, 2, 3});
  std::vector<float> sums;
  on_launch([&](const PretendLaunch& launch) {
    sums.push_back(value_of<float>(launch, 0) +
                   value_of<float*>(launch, 1)[value_of<long>(launch, 2)]);
  });
  shader.launch(1, {{0, 0.5}, {1, x.slice(2, 3)}, {2, -1}});
  shader.launch(1, {{2, 2}, {1, x}, {0, 10}});
  EXPECT_EQ(sums, (std::vector{2.5f, 13.0f}));
  LANEWISE_EXPECT_ERROR(TypeError, shader.launch(1, {{0, 1}, {1, x}, {2, 0.5}}), "long n");
}

TEST_P(PretendShaders, AWrongValueIsNamed) {
  const Shader shader = taking("unsigned char level, Pair both");
  const auto launch = [&](const auto& level, const auto& both) {
    shader.launch(1, {{0, level}, {1, both}});
  };
  const Pair pair{};
  LANEWISE_EXPECT_ERROR(ValueError, launch(256, pair), "\"f\": parameter 0 (unsigned char level)",
                        "256");
  LANEWISE_EXPECT_ERROR(ValueError, launch(-1, pair), "level", "-1");
  LANEWISE_EXPECT_ERROR(TypeError, launch(1.0, pair), "level", "give an integer");
  LANEWISE_EXPECT_ERROR(TypeError, launch(buffer<std::uint8_t>({1}), pair), "by value");
  LANEWISE_EXPECT_ERROR(TypeError, launch(1, 2), "Pair both", "struct of 16 bytes");
  LANEWISE_EXPECT_ERROR(ValueError, launch(1, std::array{1, 2, 3}), "exactly 16 bytes", "12");
  LANEWISE_EXPECT_ERROR(ValueError, shader.launch(1, {{0, 1}}), "nothing is given", "both");
  LANEWISE_EXPECT_ERROR(ValueError, shader.launch(1, {{0, 1}, {0, 1}}), "twice");
  LANEWISE_EXPECT_ERROR(ValueError, shader.launch(1, {{2, 1}}), "2 parameters", "binding 2");
  LANEWISE_EXPECT_ERROR(ValueError, shader.launch(1, {{"level", 1}}), "\"level\"", "positions");
  LANEWISE_EXPECT_ERROR(ValueError, taking("float x").launch(1, {{0, 1e300}}), "float x");
}

TEST_P(PretendShaders, AWrongArrayIsNamed) {
  const Shader shader = taking("float4* out");
  const auto launch = [&](const auto& out) { shader.launch(1, {{0, out}}); };
  const Buffer<float> x(device(), 16);
  launch(x.slice(4, 16));
  launch(x.slice(1, 1));
  launch(Buffer<float>(device(), 0));
  launch(Buffer<std::uint8_t>(device(), 64));
  LANEWISE_EXPECT_ERROR(ValueError, launch(x.slice(1, 9)), "float4* out", "aligned to 16",
                        "4 bytes past");
  LANEWISE_EXPECT_ERROR(TypeError, launch(Buffer<double>(device(), 8)), "float32", "float64");
  LANEWISE_EXPECT_ERROR(TypeError, launch(Buffer<Vec<float, 3>>(device(), 4)), "16 bytes", "of 12");
  LANEWISE_EXPECT_ERROR(ValueError, launch(std::vector<float>(4)), "writable");
  const Buffer<float> elsewhere(Device("reference"), 4);
  LANEWISE_EXPECT_ERROR(Unsupported, launch(elsewhere), "reference", "cuda or hip");
  LANEWISE_EXPECT_ERROR(ValueError,
                        taking("float* a, float* b").launch(1, {{0, x}, {1, elsewhere}}),
                        "float* b", "one device");
  const Shader reader = taking("const Pair& p");
  LANEWISE_EXPECT_ERROR(TypeError, reader.launch(1, {{0, nullptr}}), "null");
  LANEWISE_EXPECT_ERROR(ValueError, reader.launch(1, {{0, 1}}), "at least 16");
  LANEWISE_EXPECT_ERROR(TypeError, reader.launch(1, {{0, x}}), "int32 and float64");
  LANEWISE_EXPECT_ERROR(TypeError, taking("const float* x").launch(1, {{0, 0}}), "int32");
}

TEST_P(PretendShaders, AViewWithGapsNeedsItsPitch) {
  const Tensor whole = empty({4, 6, 10}, float32, device());
  const Tensor rows = whole(0, all, Slice{0, 7});
  const Shader shader = taking("float* x, long pitch");
  const auto launch = [&](const Tensor& x, int pitch) { shader.launch(1, {{0, x}, {1, pitch}}); };
  launch(rows, 10);
  launch(rows, 40);
  launch(whole(all, all, Slice{0, 7}), 10);
  launch(whole(all, Slice{0, 5}, all), 6);
  taking("float* x, Pair p").launch(1, {{0, rows}, {1, Pair{40, 0}}});
  taking("float* x, const Pair& p").launch(1, {{0, rows}, {1, Pair{10, 0}}});
  taking("float* x", {.defines = {{"PITCH", "10"}}}).launch(1, {{0, rows}});
  taking("float x[][10]").launch(1, {{0, rows}});
  LANEWISE_EXPECT_ERROR(ValueError, launch(rows, 7), "float* x", "40 bytes or 10 elements");
  LANEWISE_EXPECT_ERROR(ValueError, launch(whole(all, Slice{0, 5}, Slice{0, 7}), 10), "240 bytes");
  LANEWISE_EXPECT_ERROR(ValueError, taking("float* x, float dt").launch(1, {{0, rows}, {1, 10}}),
                        "pitch");
  for (const Tensor& view : {transpose(whole(0)), flip(whole(0), 0), whole(0, all, 0),
                             broadcast_to(whole(0, 0), {6, 10})})
    LANEWISE_EXPECT_ERROR(ValueError,
                          taking("const float* x, int n").launch(1, {{0, view}, {1, 10}}),
                          "strides", "contiguous copy");
}

TEST_P(PretendShaders, ABlockOrSharedMemoryPastTheKernelsLimitIsRefused) {
  LANEWISE_EXPECT_ERROR(Unsupported, taking("", {.block = 1024}).launch(1, {}), "__launch_bounds__",
                        "allow 512");
  LANEWISE_EXPECT_ERROR(Unsupported, taking("", {.shared_bytes = 48 << 10}).launch(1, {}),
                        "beside the 256", "49152 in all");
}

constexpr const char* with_variables = R"(
  __constant__ int c;
  __device__ float table[3];
  const __device__ int fixed[2] = {1, 2};
  __global__ void f() { table[0] = c + fixed[c]; })";

TEST_P(PretendShaders, VariablesBelongToOneShaderAndGraphsFreezeThem) {
  const Shader first = Shader::cuda(with_variables);
  const Shader second = Shader::cuda(with_variables);
  std::vector<int> seen;
  watch_constant(seen);
  first.launch(1, {{"c", 1}});
  second.launch(1, {});
  const Graph graph = Graph::record(device(), [&] { first.launch(1, {{"c", 2}}); });
  first.launch(1, {});
  first.launch(0, {{"c", buffer<int>({3})}});
  first.launch(1, {});
  graph.launch();
  EXPECT_EQ(seen, (std::vector{1, 0, 1, 3, 2}));
}

TEST_P(PretendShaders, UnorderedStreamsStillWaitForEachOthersVariables) {
  const Shader shader = Shader::cuda(with_variables);
  const Buffer<int> value = buffer<int>({1});
  const Stream streams[] = {Stream(device()), Stream(device())};
  const auto waits_in = [&](const Stream& stream, const std::vector<ShaderArgument>& arguments) {
    const Scope scope = stream.use(unordered);
    const int before = record<int>("pretend_waits");
    shader.launch(1, arguments);
    return record<int>("pretend_waits") - before;
  };
  shader.launch(1, {});
  device().synchronize();
  EXPECT_EQ(waits_in(streams[0], {}) + waits_in(streams[1], {}), 0);
  EXPECT_EQ(waits_in(streams[0], {{"c", value}}), 1);
  EXPECT_EQ(waits_in(streams[1], {}), 1);
}

TEST_P(PretendShaders, AVariableIsCheckedAndADeviceOneComesBack) {
  const Shader shader = Shader::cuda(with_variables);
  const auto give = [&](const char* name, const auto& data) { shader.launch(1, {{name, data}}); };
  LANEWISE_EXPECT_ERROR(ValueError, give("tabel", 1), "\"tabel\"", "table");
  LANEWISE_EXPECT_ERROR(ValueError, give("table", std::vector<float>(2)), "float [3]",
                        "exactly 12");
  LANEWISE_EXPECT_ERROR(TypeError, give("table", std::vector<int>(3)), "float32", "int32");
  LANEWISE_EXPECT_ERROR(ValueError, give("c", std::int64_t{1} << 40), "\"c\" (int)");
  LANEWISE_EXPECT_ERROR(ValueError, give("fixed", std::array{3, 4}), "const");
  LANEWISE_EXPECT_ERROR(ValueError, shader.launch(1, {{"c", 1}, {"c", 2}}), "twice");
  on_launch([](const PretendLaunch& launch) {
    std::memset(const_cast<std::byte*>(launch.module.variables.at("table").data()), 0, 4);
  });
  const Buffer<float> table = buffer<float>({1, 2, 3});
  give("table", table);
  EXPECT_EQ(table.read(), (std::vector<float>{0, 2, 3}));
}

}  // namespace
}  // namespace lanewise::tests
