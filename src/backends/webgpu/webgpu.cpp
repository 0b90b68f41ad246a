#include "backends/webgpu/webgpu.hpp"

#include "backends/device_files.hpp"
#include "backends/missing.hpp"
#include "backends/webgpu/before_exit.hpp"
#include "backends/webgpu/kernel_code.hpp"
#include "backends/webgpu/queue.hpp"
#include "backends/webgpu/shader_code.hpp"
#include "backends/webgpu/textures.hpp"
#include "codegen/wgsl/generate.hpp"

namespace lanewise::detail {
namespace webgpu {
namespace {

class WebGpuBackend : public Backend {
 public:
  explicit WebGpuBackend(const Adapter& adapter) : context_(adapter) {
    target = adapter.target;
    maps_pinned = false;
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    if (kind == MemoryKind::pinned) return allocate_pinned(bytes);
    if (bytes > context_.gpu.adapter.info.limits.buffer_bytes) return nullptr;
    Owned<WGPUBuffer> buffer = context_.gpu.try_create_buffer(bytes, general_usage);
    if (buffer == nullptr) return nullptr;
    return std::make_unique<DeviceMemory>(context_, std::move(buffer), bytes);
  }

  std::unique_ptr<Queue> create_queue() override { return webgpu::create_queue(context_); }

  /// Once this has been made, the device is open for good.
  std::unique_ptr<Queue> create_default_queue() override {
    std::unique_ptr<Queue> queue = create_queue();
    if (context_.gpu.adapter.features.emulated) finish_before_exit(context_.timeline);
    return queue;
  }

  std::string generate(const ir::Program& program) override {
    return wgsl::generate(program, context_.gpu.adapter.features);
  }

  /// WebGPU hands out no binaries. The drivers keep their own caches.
  std::string compile(const std::string& source) override { return source; }

  std::unique_ptr<Code> load(const std::string& binary, const ir::Program& program) override {
    return std::make_unique<KernelCode>(context_, binary, program);
  }

  std::unique_ptr<Code> load_foreign(const ForeignShader& shader) override {
    return std::make_unique<ShaderCode>(context_, shader);
  }

  std::unique_ptr<DeviceTexture> create_texture(const TextureLayout& layout) override {
    return std::make_unique<GpuTexture>(context_, layout);
  }

 private:
  Context context_;
};

constexpr Missing unavailable{"webgpu", "WebGPU"};

}  // namespace
}  // namespace webgpu

std::vector<Candidate> discover_webgpu() {
  const bool shows_gpu = DeviceFiles::own().other_gpu;
  if (!webgpu::api().error.empty()) {
    return webgpu::unavailable(
        "wgpu-native could not be loaded: " + webgpu::api().error,
        "install wgpu-native 29, and name its library in LANEWISE_WGPU_LIBRARY.", shows_gpu);
  }
  std::vector<Candidate> candidates;
  for (const webgpu::Adapter& adapter : webgpu::find_adapters()) {
    candidates.push_back(
        {adapter.info, [adapter] { return std::make_unique<webgpu::WebGpuBackend>(adapter); }});
  }
  if (!candidates.empty() && (candidates.front().info.is_gpu || !shows_gpu)) return candidates;
  candidates.push_back(
      webgpu::unavailable(
          "wgpu-native found no GPU through Vulkan, Metal or Direct3D 12",
          "install the GPU's driver and the Vulkan loader (libvulkan1 and "
          "mesa-vulkan-drivers on Debian), and join the group that owns its file in /dev/dri.",
          shows_gpu)
          .front());
  return candidates;
}

}  // namespace lanewise::detail
