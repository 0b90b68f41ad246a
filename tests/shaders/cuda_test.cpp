#include <algorithm>

#include "backends/cuda/compiler.hpp"
#include "compute/shader_state.hpp"
#include "webgpu/on_webgpu.hpp"

namespace {

constexpr const char* cuda_source = R"(
#define TWICE(a) \
  (2 * (a))
struct Params { float offset; };
// __global__ void ghost(int by_value) {}
__global__ void __launch_bounds__(64) scale(const float* __restrict__ x, float y[], const Params& params) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = TWICE(GAIN) * x[i] + params.offset;
}
extern "C" __global__ void groups(unsigned* seen) { *seen = 100 * gridDim.x + 10 * gridDim.y + gridDim.z; }
__global__ void by_value(float* x, int n) {}
)";

lw::Shader cuda_shader(const char* entry) {
  return lw::Shader::cuda(cuda_source, {.entry = entry, .constants = {{"GAIN", 0.75}}, .block = 2});
}

bool has_cuda() {
  return std::ranges::any_of(lw::devices(), [](const lw::DeviceInfo& info) {
    return info.available && info.name.starts_with("cuda");
  });
}

TEST(CudaShader, ParametersAreItsBindings) {
  using enum lw::detail::ForeignShader::Usage;
  const lw::Shader shader = cuda_shader("scale");
  std::vector<std::pair<std::string, lw::detail::ForeignShader::Usage>> found;
  for (const auto& slot : shader.state().shader.slots) found.emplace_back(slot.name, slot.usage);
  EXPECT_EQ(found, (decltype(found){{"x", read}, {"y", write}, {"params", read}}));
}

TEST(CudaShader, MistakesAreFoundWithoutADevice) {
  EXPECT_TRUE(throws<lw::ValueError>([] { cuda_shader("ghost"); }, {"scale, groups, by_value"}));
  EXPECT_TRUE(
      throws<lw::CompileError>([] { cuda_shader("by_value"); }, {"line 11", "parameter 1"}));
  EXPECT_TRUE(throws<lw::ValueError>(
      [] { lw::Shader::cuda(cuda_source, {.entry = "scale", .constants = {{"GIAN", 1}}}); },
      {"GIAN"}));
  EXPECT_TRUE(throws<lw::ValueError>(
      [] { lw::Shader::cuda(cuda_source, {.block = lw::Xyz{64, 32}}); }, {"64 x 32 x 1", "1024"}));
}

TEST(CudaShader, CompilesWithItsPlainNameAndItsOwnLineNumbers) {
  namespace cuda = lw::detail::cuda;
  const cuda::Compiler nvrtc = cuda::load_nvrtc();
  if (!nvrtc.error.empty()) GTEST_SKIP() << nvrtc.error;
  const auto compile = [&](const lw::Shader& shader) {
    return nvrtc.compile(shader.state().shader.source, cuda::nvrtc_foreign_options(nvrtc, 80));
  };
  EXPECT_NE(compile(cuda_shader("scale")).find(".text.scale"), std::string::npos);
  const auto broken = lw::Shader::cuda("__global__ void f(int* x) {\n  *x = missing + A;\n}",
                                       {.constants = {{"A", 1}}});
  EXPECT_TRUE(throws<lw::CompileError>([&] { compile(broken); }, {"(2)", "missing"}));
}

TEST(CudaShader, RunsOnBuffersAndHostData) {
  if (!has_cuda()) GTEST_SKIP() << "there is no cuda device";
  const lw::Device device("cuda");
  const lw::Buffer<float> y(device, 5);
  cuda_shader("scale").launch(2, {{0, counting(4, 0.0f)}, {1, y.slice(1, 5)}, {2, 10.0f}});
  EXPECT_EQ(y.read(), (std::vector{0.0f, 10.0f, 11.5f, 13.0f, 14.5f}));

  const lw::Buffer<std::uint32_t> counts(device, counting<std::uint32_t>(3, 2));
  const lw::Buffer<std::uint32_t> seen(device, 1);
  cuda_shader("groups").launch(lw::Xyz{counts}, {{0, seen}});
  EXPECT_EQ(seen.read()[0], 234);
  const auto out =
      lw::compute_with_buffers({}, {{0, "1xI"}}, cuda_shader("groups"), {.n = lw::Xyz{5, 6}});
  EXPECT_EQ(out.at(0).as<std::uint32_t>()[0], 561);
}

}  // namespace
