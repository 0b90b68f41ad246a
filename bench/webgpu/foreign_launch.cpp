// A foreign shader's launch, beside the same dispatch made with wgpu-native's own calls.
#include "backends/webgpu/context.hpp"
#include "measure.hpp"

namespace lanewise::bench {
namespace {

void measure_foreign_launch(const Device& device) {
  using namespace detail::webgpu;
  const std::string source = R"(
    @group(0) @binding(0) var<storage> x: array<u32>;
    @group(0) @binding(1) var<storage, read_write> y: array<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) at: vec3u) { y[at.x] += x[at.x] + 1u; })";
  constexpr std::uint64_t bytes = 256;
  const Shader shader = Shader::wgsl(source);
  const Buffer<std::uint32_t> x(device, bytes / 4), y(device, bytes / 4);

  // A second handle to the adapter. Its pipeline and its bind group are made once.
  Context& raw = *new Context(find_adapters().front());
  const WGPUShaderSourceWGSL text{{nullptr, WGPUSType_ShaderSourceWGSL}, view_of(source)};
  std::string error;
  const Pipeline pipeline =
      raw.pipelines.create({&text.chain,
                            8 << 20,
                            "main",
                            {{0, WGPUBufferBindingType_ReadOnlyStorage, false, 4},
                             {1, WGPUBufferBindingType_Storage, false, 4}}},
                           error);
  require(error.empty(), "foreign launch: " + error);
  const Owned<WGPUBuffer> buffers[] = {raw.gpu.create_buffer(bytes, general_usage),
                                       raw.gpu.create_buffer(bytes, general_usage)};
  const WGPUBindGroupEntry entries[] = {{nullptr, 0, buffers[0].get(), 0, bytes, nullptr, nullptr},
                                        {nullptr, 1, buffers[1].get(), 0, bytes, nullptr, nullptr}};
  const WGPUBindGroupDescriptor descriptor{nullptr, {}, pipeline.layout, 2, entries};
  const Owned<WGPUBindGroup> group(api().DeviceCreateBindGroup(raw.gpu.device, &descriptor));

  constexpr int launches = 2048;
  constexpr int batch = 128;
  const auto launch_raw = [&] {
    for (int done = 0; done < launches; done += batch) {
      const Owned<WGPUCommandEncoder> encoder(
          api().DeviceCreateCommandEncoder(raw.gpu.device, nullptr));
      const Owned<WGPUComputePassEncoder> pass(
          api().CommandEncoderBeginComputePass(encoder.get(), nullptr));
      for (int k = 0; k < batch; ++k) {
        api().ComputePassEncoderSetPipeline(pass.get(), pipeline.handle.get());
        api().ComputePassEncoderSetBindGroup(pass.get(), 0, group.get(), 0, nullptr);
        api().ComputePassEncoderDispatchWorkgroups(pass.get(), 1, 1, 1);
      }
      api().ComputePassEncoderEnd(pass.get());
      const Owned<WGPUCommandBuffer> commands(api().CommandEncoderFinish(encoder.get(), nullptr));
      WGPUCommandBuffer handle = commands.get();
      api().QueueSubmit(raw.gpu.queue, 1, &handle);
    }
    api().DevicePoll(raw.gpu.device, 1, nullptr);
  };
  const auto launch = [&] {
    for (int k = 0; k < launches; ++k) shader.launch(1, {{0, x}, {1, y}});
    device.synchronize();
  };
  constexpr unsigned rounds = 41;
  std::vector<double> ours, theirs;
  for (unsigned round = 0; round < rounds; ++round) {
    ours.push_back(microseconds_of(launch) / launches);
    theirs.push_back(microseconds_of(launch_raw) / launches);
  }
  std::uint32_t count = 0;
  std::unique_lock lock(raw.timeline.mutex);
  raw.transfers.download(&count, {buffers[1].get(), 0}, sizeof(count));
  raw.timeline.wait(raw.timeline.latest(), lock);
  require(count == rounds * launches && y.read()[0] == count, "foreign launch");
  report("foreign launch", "lanewise", median(ours));
  report("foreign launch", "raw", median(theirs));
}

}  // namespace
}  // namespace lanewise::bench

int main() try {
  lanewise::bench::measure_foreign_launch(lanewise::Device("webgpu"));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
