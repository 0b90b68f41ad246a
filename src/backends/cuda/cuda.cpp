#include "backends/cuda/cuda.hpp"

#include "backends/cuda/gpu_backend.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

constexpr Missing no_cuda{"cuda", "NVIDIA GPU"};

Candidate describe_nvidia_gpu(const cuda::Driver& driver, const cuda::Compiler& compiler,
                              int ordinal) {
  const cuda::Identity identity(driver, ordinal);
  const int capability =
      10 * identity.ask(cuda::capability_major) + identity.ask(cuda::capability_minor);
  DeviceInfo info = cuda::describe_gpu(fmt::format("cuda:{}", ordinal), identity,
                                       cuda::shared_per_block_opt_in, cuda::threads_per_block, 32);
  info.available = capability >= 70;
  if (!info.available) {
    info.reason = fmt::format("its compute capability is {}.{}, and 7.0 is needed.",
                              capability / 10, capability % 10);
    info.fix = "use this GPU through the webgpu backend.";
    return {info};
  }
  cuda::GpuDescription gpu{&driver,
                           identity.device,
                           compiler,
                           cuda::nvrtc_options(compiler, capability),
                           &c_family::cuda_dialect,
                           cuda_target(),
                           cuda::nvrtc_foreign_options(capability)};
  gpu.has_cublas = true;
  gpu.target.resident_groups = 16 * identity.ask(cuda::multiprocessors);
  return {info, [gpu] { return cuda::open_gpu(gpu); }};
}

}  // namespace

Target cuda_target() {
  return {.placement = Placement::hardware,
          .vector_bytes = 16,
          .float16_casts = true,
          .float16_arithmetic = true,
          .fast_transcendentals = true,
          .float_atomic_add = true,
          .groups_progress = true};
}

std::vector<Candidate> discover_cuda() {
  const cuda::Driver& driver = cuda::cuda_driver();
  if (!driver.error.empty())
    return no_cuda("the NVIDIA driver is missing: " + driver.error,
                   "install it, if this machine has an NVIDIA GPU.");
  int count = 0;
  int version = 0;
  cuda::Status status = driver.init(0);
  if (status == cuda::success) status = driver.device_count(&count);
  if (status == cuda::success) status = driver.driver_version(&version);
  if (status != cuda::success || count == 0) {
    return no_cuda("the NVIDIA driver found no GPU: " + driver.describe(status),
                   "check nvidia-smi and CUDA_VISIBLE_DEVICES.");
  }
  // A driver loads the machine code of its own major version, and of earlier ones.
  const cuda::Compiler compiler = cuda::load_nvrtc(version / 1000);
  if (!compiler.error.empty()) {
    return no_cuda(
        "NVRTC is missing: " + compiler.error,
        "install the CUDA toolkit's NVRTC, or set LANEWISE_NVRTC to the path of libnvrtc.so.");
  }
  return cuda::list_gpus(
      count, [&](int ordinal) { return describe_nvidia_gpu(driver, compiler, ordinal); }, no_cuda,
      "check nvidia-smi.");
}

}  // namespace lanewise::detail
