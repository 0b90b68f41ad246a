#include "runtime/device/device_state.hpp"
#include "webgpu/on_webgpu.hpp"

namespace {

LANEWISE_WEBGPU_SUITE(ComputeWithBuffers);

lw::Shader accumulate() {
  return lw::Shader::wgsl(R"(
    @group(0) @binding(0) var<storage, read> x: array<i32>;
    @group(0) @binding(1) var<storage, read_write> y: array<i32>;
    @compute @workgroup_size(1)
    fn main(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] += x[at.x]; })");
}

lw::Shader count_groups() {
  return lw::Shader::wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> counts: array<u32>;
    @group(0) @binding(1) var<storage, read_write> other: array<u32>;
    @compute @workgroup_size(1)
    fn main(@builtin(num_workgroups) n: vec3<u32>) { counts[0] = 10000 * n.z + 100 * n.y + n.x; other[0] = 1u; })");
}

TEST_P(ComputeWithBuffers, OutputsStartAsZerosEachTimeAndNothingIsMadeAgain) {
  const auto call = [] {
    return lw::compute_with_buffers({{0, counting(100)}}, {{1, "100xi"}}, accumulate(),
                                    {.n = lw::Xyz{100}});
  };
  const lw::ComputedArray first = call().at(1);
  EXPECT_EQ(first.as<int>(), counting(100));
  EXPECT_EQ(first.dtype, lw::int32);
  const int compilations = device().state().code.compilations();
  const auto cached = device().memory_stats().cached;
  EXPECT_EQ(call().at(1).as<int>(), counting(100));
  EXPECT_EQ(device().state().code.compilations(), compilations);
  EXPECT_EQ(device().memory_stats().cached, cached);
}

TEST_P(ComputeWithBuffers, ABindingInBothListsStartsAsACopy) {
  const std::vector host = {10, 20, 30};
  const lw::Buffer<int> buffer(device(), host);
  for (const lw::ShaderArgument& both :
       {lw::ShaderArgument{1, host}, lw::ShaderArgument{1, buffer}}) {
    const auto out =
        lw::compute_with_buffers({{0, counting(3)}, both}, {{1, {3}, 'i'}}, accumulate());
    EXPECT_EQ(out.at(1).as<int>(), (std::vector{10, 21, 32}));
  }
  EXPECT_EQ(buffer.read(), host);
}

TEST_P(ComputeWithBuffers, CountsDefaultToTheFirstOutput) {
  const auto counts = [](const std::vector<lw::OutputSpec>& outputs,
                         const lw::ComputeOptions& options = {}) {
    return lw::compute_with_buffers({}, outputs, count_groups(), options).at(0).as<int>()[0];
  };
  EXPECT_EQ(counts({{0, "6x2xh"}, {1, 4}}), 10106);
  EXPECT_EQ(counts({{1, 12}, {0, "6x2xh"}}), 10112);
  EXPECT_EQ(counts({{0, 4}, {1, 4}}, {.n = 7}), 10107);
  EXPECT_EQ(counts({{0, 4}, {1, 4}}, {.n = lw::Xyz{2, 3, 4}}), 40302);
}

TEST_P(ComputeWithBuffers, KnowsEveryFormat) {
  const std::tuple<char, lw::DType, int> formats[] = {
      {'b', lw::int8, 1},  {'B', lw::uint8, 1},  {'h', lw::int16, 2},   {'H', lw::uint16, 2},
      {'i', lw::int32, 4}, {'I', lw::uint32, 4}, {'e', lw::float16, 2}, {'f', lw::float32, 4}};
  for (const auto& [format, type, bytes] : formats) {
    const lw::ComputedArray out =
        lw::compute_with_buffers({}, {{0, 4}, {1, std::string("3x5x") + format}}, count_groups())
            .at(1);
    EXPECT_EQ(out.dtype, type);
    EXPECT_EQ(out.shape, (lw::Shape{3, 5}));
    EXPECT_EQ(out.bytes.size(), 15 * bytes);
    EXPECT_EQ(out.as<std::uint8_t>()[0], 1);
    EXPECT_THROW(out.as<double>(), lw::TypeError);
  }
}

TEST(OutputSpec, RefusesBadFormatsAndShapes) {
  for (const char* text : {"", "i", "xi", "100", "100x", "100xd", "100xii", "0xi", "-4xi", "4xxi",
                           "4x 4xi", "1.5xf", "99999999999999999999xi"}) {
    EXPECT_TRUE(throws<lw::ValueError>([&] { lw::OutputSpec(2, text); }, {"output 2"})) << text;
  }
  EXPECT_THROW(lw::OutputSpec(0, 0), lw::ValueError);
  EXPECT_THROW(lw::OutputSpec(0, lw::Shape(), 'i'), lw::ValueError);
}

TEST_P(ComputeWithBuffers, RefusesBadCalls) {
  const std::vector x = counting(4);
  const auto refused =
      [&](const std::vector<lw::ShaderArgument>& inputs, const std::vector<lw::OutputSpec>& outputs,
          const std::vector<std::string>& parts, const lw::ComputeOptions& options = {}) {
        return throws<lw::ValueError>(
            [&] { lw::compute_with_buffers(inputs, outputs, accumulate(), options); }, parts);
      };
  EXPECT_TRUE(refused({{0, x}}, {}, {"no outputs"}));
  EXPECT_TRUE(refused({{0, x}}, {{1, "4xi"}}, {"n = (4, 0, 1)"}, {.n = lw::Xyz{4, 0}}));
  EXPECT_TRUE(refused({}, {{1, "4xi"}}, {"nothing is given for binding 0"}));
  EXPECT_TRUE(refused({}, {{0, "4xi"}, {1, "4xi"}}, {"binding 0", "read-only"}));
  EXPECT_TRUE(refused({{0, x}, {1, x}}, {{2, "4xi"}}, {"binding 1", "not an output"}));
  EXPECT_TRUE(refused({{0, x}, {1, x}}, {{1, "5xi"}}, {"binding 1", "16 bytes", "(5"}));
  EXPECT_TRUE(refused({{0, x}}, {{1, 4}, {1, 4}}, {"twice"}));
}

TEST(ComputeWithKernel, BindsParametersByPosition) {
  const auto scope = lw::Device("reference").use();
  const lw::Kernel transpose = [](lw::F32 gain, lw::In<float, 2> m, lw::Out<float, 2> t) {
    const auto [i, j] = lw::index<2>();
    t(j, i) = gain * m(i, j);
  };
  const std::vector values = counting(6, 0.0f);
  const lw::HostView m(values, {2, 3});
  const auto out =
      lw::compute_with_buffers({{0, 2}, {1, m}}, {{2, "3x2xf"}}, transpose, {.n = lw::Xyz{3, 2}});
  EXPECT_EQ(out.at(2).as<float>(), (std::vector<float>{0, 6, 2, 8, 4, 10}));
  EXPECT_THROW(lw::compute_with_buffers({{0, 2}, {1, m}}, {{2, "3x2xi"}}, transpose),
               lw::TypeError);
  EXPECT_THROW(lw::compute_with_buffers({{1, m}}, {{2, "3x2xf"}}, transpose), lw::ValueError);
  EXPECT_THROW(lw::compute_with_buffers({{0, 2}, {1, m}}, {{3, "3x2xf"}}, transpose),
               lw::ValueError);
  EXPECT_THROW(lw::compute_with_buffers({{0, 2}, {1, m}}, {{2, "3x2xf"}}, transpose, {.n = 4}),
               lw::KernelFault);
}

TEST(ComputeWithKernel, CountsItsStatedGroups) {
  const auto scope = lw::Device("reference").use();
  const lw::Kernel number({.group = {4}}, [](lw::Out<int> x) { x[lw::index()] = lw::index(); });
  EXPECT_EQ(lw::compute_with_buffers({}, {{0, 32}}, number, {.n = 2}).at(0).as<int>(), counting(8));
}

}  // namespace
