// Runs a WGSL shader over Lanewise's buffers, and then in one call from host arrays.
#include <cstdio>
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

int main() try {
  const lw::Device device("webgpu");
  const char* source = R"(
    override GAIN: f32 = 1.0;
    @group(0) @binding(0) var<storage, read> x: array<f32>;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;
    @group(1) @binding(0) var<uniform> offset: f32;

    @compute @workgroup_size(1)
    fn scale(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] = GAIN * x[at.x] + offset; }
  )";
  const auto shader = lw::Shader::wgsl(source, {.entry = "scale", .constants = {{"GAIN", 1.5}}});

  const std::vector<float> input = {2, 4, 6};
  const lw::Buffer<float> x(device, input), y(device, 3);
  shader.launch(lw::Xyz{3}, {{0, x}, {1, y}, {{1, 0}, 10.0f}});

  const auto out = lw::compute_with_buffers({{0, input}, {{1, 0}, 10.0f}}, {{1, "3xf"}}, shader);
  const std::vector<float> result = out.at(1).as<float>();

  std::printf("%g %g %g\n", result[0], result[1], result[2]);
  return result == std::vector<float>{13, 16, 19} && y.read() == result ? 0 : 1;
} catch (const lw::DeviceError& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 77;  // There is no adapter.
}
