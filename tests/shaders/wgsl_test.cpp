#include "webgpu/on_webgpu.hpp"

namespace {

LANEWISE_WEBGPU_SUITE(Wgsl);

constexpr const char* scale_source = R"(
struct Params { offset: f32, weights: vec3<f32> }
override GAIN: f32 = 1.0;
@id(7) override LANES: u32 = 1;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(2) @binding(0) var<uniform> params: Params;
/* Not code: /* nested */ @group(0) @binding(5) var<storage> ghost: u32; */

fn shifted(value: f32) -> f32 { return value + params.offset; }

@compute @workgroup_size(LANES)
fn scale(@builtin(global_invocation_id) at: vec3<u32>) {
  if at.x < arrayLength(&y) { y[at.x] = shifted(GAIN * x[at.x]); }
}

@compute @workgroup_size(1)
fn length(@builtin(num_workgroups) params: vec3<u32>) {
  let x = f32(arrayLength(&y));
  y[0] = x;
  y[1] = f32(100 * params.x + 10 * params.y + params.z);
})";

struct Params {
  float offset;
  float padding[7] = {};
};

lw::Shader scale(double gain = 2) {
  return lw::Shader::wgsl(scale_source, {.entry = "scale", .constants = {{"GAIN", gain}}});
}
lw::Shader length() { return lw::Shader::wgsl(scale_source, {.entry = "length"}); }

TEST_P(Wgsl, TakesConstantsByNameAndIdAndSeveralGroups) {
  const lw::Buffer<float> x(device(), std::vector{1.0f, 2.0f, 3.0f});
  const lw::Buffer<float> y(device(), 3);
  lw::Shader::wgsl(scale_source, {.entry = "scale", .constants = {{"GAIN", 1.5}, {7, 2}}})
      .launch(lw::Xyz{1}, {{0, x}, {1, y}, {{2, 0}, Params{10}}});
  EXPECT_EQ(y.read(), (std::vector{11.5f, 13.0f, 0.0f}));
  const lw::Buffer<float> params(device(), counting(8, 20.0f));
  lw::Shader::wgsl(scale_source, {.entry = "scale", .constants = {{"LANES", 64}}})
      .launch(lw::Xyz{1}, {{0, x}, {1, y}, {{2, 0}, params}});
  EXPECT_EQ(y.read(), (std::vector{21.0f, 22.0f, 23.0f}));
}

TEST_P(Wgsl, NeedsOnlyTheBindingsThatTheEntryPointUsesAndSeesTheirTrueLength) {
  const lw::Buffer<float> y(device(), 5);
  length().launch(lw::Xyz{2, 3, 4}, {{1, y}});
  EXPECT_EQ(y.read(), (std::vector<float>{5, 234, 0, 0, 0}));
}

TEST_P(Wgsl, BindsViewsOfOneBufferAtAnyOffset) {
  const lw::Buffer<float> all(device(), counting(16, 0.0f));
  scale().launch(lw::Xyz{8},
                 {{0, all.slice(1, 4)}, {1, all.slice(5, 8)}, {{2, 0}, all.slice(8, 16)}});
  EXPECT_EQ(all.slice(0, 9).read(), (std::vector<float>{0, 1, 2, 3, 4, 10, 12, 14, 8}));
}

TEST_P(Wgsl, LeavesTheBytesAfterAViewThatEndsInsideAWord) {
  const auto fill = lw::Shader::wgsl(
      "@group(0) @binding(0) var<storage, read_write> w: array<u32, 1>;"
      "@compute @workgroup_size(1) fn main() { w[0] = 0x09090909u; }");
  const lw::Buffer<std::uint8_t> bytes(device(), counting<std::uint8_t>(7));
  fill.launch(1, {{0, bytes.slice(0, 5)}});
  EXPECT_EQ(bytes.read(), (std::vector<std::uint8_t>{9, 9, 9, 9, 4, 5, 6}));
}

TEST_P(Wgsl, SharesStreamsAndGraphsWithKernels) {
  const lw::Kernel step = [](lw::In<float> y, lw::Out<float> x) {
    x[lw::index()] = y[lw::index()] + 1.0f;
  };
  const lw::Buffer<float> x(device(), 2);
  const lw::Buffer<float> y(device(), 2);
  const lw::Graph graph = lw::Graph::record(device(), [&] {
    step.launch(2, y, x);
    scale().launch(2, {{0, x}, {1, y}, {{2, 0}, Params{1}}});
  });
  for (int k = 0; k < 3; ++k) graph.launch();
  EXPECT_EQ(y.read(), (std::vector{21.0f, 21.0f}));
}

TEST_P(Wgsl, ReadsIndirectCountsAndReportsThosePastTheLimit) {
  const lw::Buffer<float> y(device(), 2);
  const lw::Buffer<std::uint32_t> counts(device(), std::vector<std::uint32_t>{1U << 31, 3, 2, 1});
  length().launch(lw::Xyz{counts.slice(1, 4)}, {{1, y}});
  EXPECT_EQ(y.read()[1], 321);
  length().launch(lw::Xyz{counts.slice(0, 3)}, {{1, y}});
  EXPECT_TRUE(throws<lw::KernelFault>([&] { y.read(); }, {"indirect count"}));
  EXPECT_TRUE(
      throws<lw::ValueError>([&] { length().launch(lw::Xyz{counts}, {{1, y}}); }, {"4 numbers"}));
}

TEST_P(Wgsl, NamesTheBindingThatIsWrong) {
  const lw::Buffer<float> x(device(), 4);
  const lw::Buffer<float> y(device(), 4);
  const auto refused = [&](const std::vector<lw::ShaderArgument>& arguments,
                           const std::vector<std::string>& parts) {
    return throws<lw::ValueError>([&] { scale().launch(1, arguments); }, parts);
  };
  const lw::ShaderArgument params{{2, 0}, Params{}};
  EXPECT_TRUE(refused({{0, x}, {1, y}}, {"WGSL shader \"scale\"", "binding {2, 0} (\"params\")"}));
  EXPECT_TRUE(refused({{0, x}, {1, y}, {{2, 0}, x}}, {"\"params\"", "32 bytes", "given 16"}));
  EXPECT_TRUE(refused({{0, x.slice(0, 0)}, {1, y}, params}, {"binding 0 (\"x\")", "given 0"}));
  EXPECT_TRUE(refused({{0, x}, {1, y.read_only()}, params}, {"binding 1 (\"y\")", "writable"}));
  EXPECT_TRUE(refused({{0, x}, {1, std::vector{1.0f}}, params}, {"binding 1", "host data"}));
  EXPECT_TRUE(refused({{0, x}, {1, x.slice(3, 4)}, params}, {"\"x\"", "overlaps", "\"y\""}));
  EXPECT_TRUE(refused({{0, x}, {1, y}, params, {5, x}}, {"no binding 5"}));
  EXPECT_TRUE(refused({{0, x}, {0, x}, {1, y}, params}, {"binding 0", "twice"}));
  const lw::Buffer<float> elsewhere(lw::Device("reference"), 4);
  EXPECT_TRUE(refused({{0, x}, {1, elsewhere}, params}, {"binding 1", "reference"}));
  EXPECT_TRUE(throws<lw::Unsupported>([&] { length().launch(1, {{1, elsewhere}}); },
                                      {"cannot run on reference"}));
}

TEST_P(Wgsl, ChecksCountsAndWorkgroupMemory) {
  const lw::Buffer<float> y(device(), 2);
  length().launch(lw::Xyz{4, 0}, {{1, y}});
  EXPECT_TRUE(throws<lw::ValueError>([&] { length().launch(-1, {{1, y}}); }, {"-1 workgroups"}));
  EXPECT_TRUE(throws<lw::Unsupported>([&] { length().launch(lw::Xyz{1, 1LL << 32}, {{1, y}}); },
                                      {"4294967296 workgroups in y"}));
  const auto hungry = lw::Shader::wgsl(R"(
    override ROWS = 1; const COLUMNS = max(1u << 2u, 3) * (5 - 3);
    var<workgroup> tile: array<vec3f, ROWS * i32(COLUMNS)>;
    @compute @workgroup_size(1) fn main() { tile[0].x = 1; })",
                                       {.constants = {{"ROWS", 10000}}});
  EXPECT_TRUE(throws<lw::Unsupported>([&] { hungry.launch(1, {}); },
                                      {"1280000 bytes of workgroup memory"}));
  EXPECT_EQ(y.read(), (std::vector{0.0f, 0.0f}));
}

// The sizes follow from the alignment rules in the WGSL specification.
TEST_P(Wgsl, KnowsTheSizesOfDeclarations) {
  const std::pair<const char*, int> cases[] = {{"vec3<f32>", 12},
                                               {"array<vec3u, 0x3>", 48},
                                               {"mat3x3f", 48},
                                               {"mat4x2<f32>", 32},
                                               {"array<array<vec2<i32>, N,>, 2>", 48},
                                               {"Pair", 96},
                                               {"Open", 32}};
  for (const auto& [type, bytes] : cases) {
    const auto shader = lw::Shader::wgsl(std::string(R"(
      const N: u32 = 7 / 2; alias Pair = array<Inner, 2>;
      struct Inner { a: u32, @align(16) b: vec2f, @size(20) c: f32, }
      struct Open { count: u32, items: array<vec4f> }
      @compute @workgroup_size(1) fn main() { let used = &data; }
      @group(0) @binding(N - 3) var<storage> data: )") +
                                         type + ";");
    const lw::Buffer<std::uint8_t> data(device(), bytes);
    shader.launch(1, {{0, data}});
    EXPECT_TRUE(throws<lw::ValueError>([&] { shader.launch(1, {{0, data.slice(1, data.size())}}); },
                                       {"at least " + std::to_string(bytes)}))
        << type;
  }
}

TEST_P(Wgsl, TakesTexturesTensorsAndNumbers) {
  const lw::Texture picture(std::vector{1.0f, 2.0f, 4.0f}, "r32float");
  const lw::Texture result = lw::Texture::zeros(3, "r32float");
  const auto shader = lw::Shader::wgsl(R"(
    @group(0) @binding(0) var picture: texture_1d<f32>;
    @group(0) @binding(1) var result: texture_storage_1d<r32float, write>;
    @group(0) @binding(2) var<storage> more: array<f32>;
    var<immediate> gain: f32;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) at: vec3u) {
      textureStore(result, at.x, gain * textureLoad(picture, at.x, 0) + more[at.x]);
    })");
  const lw::Tensor more = lw::ones(3, lw::float32, device()) * 10;
  shader.launch(3, {{0, picture}, {1, result}, {2, more}, {"gain", 0.5}});
  EXPECT_EQ(result.read<float>(), (std::vector{10.5f, 11.0f, 12.0f}));
  picture.write(result.to_tensor() * 2);
  result.write(std::vector{0.0f, 1.0f, 2.0f});
  EXPECT_EQ(picture.read<float>(), (std::vector{21.0f, 22.0f, 24.0f}));
  EXPECT_EQ(result.read<float>(), (std::vector{0.0f, 1.0f, 2.0f}));
}

TEST_P(Wgsl, ChecksEachLaunchAfterOneThatPassed) {
  const lw::Shader shader = lw::Shader::wgsl(R"(
    @group(0) @binding(0) var<storage> x: array<f32, 2>;
    @group(0) @binding(1) var<storage, read_write> y: array<f32, 2>;
    @compute @workgroup_size(1) fn main() { y[1] += x[1]; })");
  const lw::Buffer<float> x(device(), counting(2, 1.0f)), y(device(), 2);
  for (int k = 0; k < 3; ++k) shader.launch(1, {{0, x}, {1, y}});
  shader.launch(1, {{0, y}, {1, x}});
  shader.launch(1, {{1, y}, {0, x}});
  EXPECT_EQ(y.read()[1], 14);
  const lw::Buffer<int> whole(device(), 2);
  EXPECT_TRUE(throws<lw::TypeError>([&] { shader.launch(1, {{0, whole}, {1, y}}); }, {"int32"}));
  EXPECT_TRUE(throws<lw::ValueError>([&] { shader.launch(1, {{0, y}, {1, y}}); }, {"overlaps"}));
  EXPECT_TRUE(
      throws<lw::ValueError>([&] { shader.launch(1, {{0, x.slice(0, 1)}, {1, y}}); }, {"8 bytes"}));
  const std::vector<std::array<double, 2>> wide(1);
  EXPECT_TRUE(throws<lw::TypeError>([&] { shader.launch(1, {{0, wide}, {1, y}}); }, {"float64"}));
}

TEST_P(Wgsl, ACompileErrorGivesItsLine) {
  const auto broken =
      lw::Shader::wgsl("@compute @workgroup_size(1)\nfn main() {\n  let a = missing;\n}");
  EXPECT_TRUE(throws<lw::CompileError>([&] { broken.launch(1, {}); }, {":3:", "missing"}));
}

TEST(WgslDeclarations, MistakesAreFoundWithoutADevice) {
  const auto with = [](const lw::ShaderOptions& options) {
    return [options] { lw::Shader::wgsl(scale_source, options); };
  };
  EXPECT_TRUE(throws<lw::ValueError>(with({}), {"no entry point \"main\"", "scale, length"}));
  EXPECT_TRUE(throws<lw::ValueError>(with({.entry = "scale", .constants = {{"GIAN", 1}}}),
                                     {"GIAN", "GAIN, LANES (id 7)"}));
  EXPECT_TRUE(throws<lw::ValueError>(with({.entry = "scale", .constants = {{7, 1}, {"LANES", 1}}}),
                                     {"twice"}));
  EXPECT_TRUE(throws<lw::ValueError>(with({.entry = "scale", .block = 64}), {"block size"}));
  const auto using_t = [](const std::string& declarations) {
    return [declarations] {
      lw::Shader::wgsl("@compute @workgroup_size(1) fn main() { _ = t; }\n" + declarations);
    };
  };
  EXPECT_TRUE(throws<lw::ValueError>(using_t("override t: f32;"), {"\"t\" has no value"}));
  EXPECT_TRUE(throws<lw::Unsupported>(using_t("@group(0) @binding(0) var t: texture_external;"),
                                      {"line 2", "texture_external"}));
  EXPECT_TRUE(throws<lw::CompileError>(using_t("var<storage> t: u32;"), {"line 2", "no binding"}));
  EXPECT_TRUE(throws<lw::CompileError>(using_t("alias A = A; var<workgroup> t: A;"),
                                       {"defined by itself"}));
  EXPECT_TRUE(throws<lw::CompileError>(using_t("\nfn other() {"), {"line 3"}));
}

TEST_P(Wgsl, DamagedSourceThrowsOrRuns) {
  const std::string whole = scale_source;
  const lw::Buffer<float> x(device(), 8);
  const lw::Buffer<float> y(device(), 8);
  for (std::size_t k = 0; k < whole.size(); ++k) {
    for (const std::string& source :
         {whole.substr(0, k), whole.substr(0, k) + whole.substr(std::min(k + 7, whole.size()))}) {
      try {
        lw::Shader::wgsl(source, {.entry = "scale"}).launch(1, {{0, x}, {1, y}, {{2, 0}, x}});
      } catch (const lw::Error& error) {
        ASSERT_EQ(std::string(error.what()).find("internal error"), std::string::npos) << source;
      }
    }
  }
}

}  // namespace
