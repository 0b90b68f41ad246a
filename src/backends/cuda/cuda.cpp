#include "backends/cuda/cuda.hpp"

#include <algorithm>

#include "backends/cuda/architectures.hpp"
#include "backends/cuda/foreign_compilers.hpp"
#include "backends/cuda/gpu_backend.hpp"
#include "backends/device_files.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

constexpr Missing no_cuda{"cuda", "NVIDIA GPU"};

/// The last major version of the toolkit that can serve a GPU. A driver loads the machine code of
/// its own major version and of earlier ones, and CUDA 13 dropped the GPUs before 7.5.
int newest_toolkit(int driver_version, int capability) {
  return capability < 75 ? std::min(driver_version / 1000, 12) : driver_version / 1000;
}

/// Why a compiler cannot serve a GPU, or "".
std::string mismatch(const cuda::Compiler& compiler, int driver_version, int capability) {
  if (!compiler.error.empty()) return "NVRTC is missing: " + compiler.error + ".";
  const int architecture = compiler.architecture_for(capability);
  if (architecture == 0) {
    return fmt::format("NVRTC {}.{} no longer compiles for its compute capability, {}.{}.",
                       compiler.major, compiler.minor, capability / 10, capability % 10);
  }
  // PTX needs a driver that is as new as the compiler, in the minor version too.
  const int needed = 1000 * compiler.major + (architecture == capability ? 0 : 10 * compiler.minor);
  if (needed <= driver_version) return "";
  return fmt::format("NVRTC {}.{} is too new for the driver, which is of CUDA {}.{}.",
                     compiler.major, compiler.minor, driver_version / 1000,
                     driver_version % 1000 / 10);
}

std::string advice_for_nvrtc(int major) {
  const std::string wheel = major < 13 ? fmt::format("nvidia-cuda-nvrtc-cu{}", major)
                                       : fmt::format("\"nvidia-cuda-nvrtc=={}.*\"", major);
  return fmt::format(
      "install NVRTC {}, with the CUDA toolkit or by pip install {}; or set LANEWISE_NVRTC to the "
      "path of its libnvrtc.so.",
      major, wheel);
}

Candidate describe_nvidia_gpu(const cuda::Driver& driver, int driver_version, int ordinal) {
  const cuda::Identity identity(driver, ordinal);
  const int capability =
      10 * identity.ask(cuda::capability_major) + identity.ask(cuda::capability_minor);
  DeviceInfo info = cuda::describe_gpu(fmt::format("cuda:{}", ordinal), identity,
                                       cuda::shared_per_block_opt_in, cuda::threads_per_block, 32);
  info.available = capability >= 70;
  if (!info.available) {
    info.reason = fmt::format("its compute capability is {}.{}, and 7.0 is needed.",
                              capability / 10, capability % 10);
    info.fix = "install its Vulkan driver, and use it through the webgpu backend.";
    return {info};
  }
  const int toolkit = newest_toolkit(driver_version, capability);
  cuda::Compiler compiler = cuda::load_nvrtc(toolkit);
  // One that is installed but cannot serve gives the clearer reason.
  if (!compiler.error.empty()) {
    const cuda::Compiler newer = cuda::load_nvrtc(toolkit + 1);
    if (newer.error.empty()) compiler = newer;
  }
  if (const std::string reason = mismatch(compiler, driver_version, capability); !reason.empty()) {
    info.available = std::ranges::any_of(offered_targets("cuda:"), [&](const std::string& target) {
      return cuda::fit_on(capability, target) != CodeLoader::Fit::none;
    });
    if (!info.available) {
      info.reason = reason;
      info.fix = advice_for_nvrtc(toolkit);
      return {info};
    }
    compiler = {};
    compiler.error = reason;
  }
  cuda::GpuDescription gpu{&driver,
                           identity.device,
                           compiler,
                           cuda::nvrtc_options(compiler, capability),
                           &c_family::cuda_dialect,
                           cuda::target_for(compiler, capability),
                           [=] { return cuda::foreign_compilers(compiler, capability); },
                           info.limits.shared_bytes};
  gpu.newest_cublas = toolkit;
  gpu.capability = capability;
  gpu.compiler_fix = advice_for_nvrtc(toolkit);
  if (gpu.target.matrix_units == MatrixUnits::hopper && driver.encode_tile_map == nullptr)
    gpu.target.matrix_units = MatrixUnits::ampere;
  gpu.target.resident_groups = 16 * identity.ask(cuda::multiprocessors);
  return cuda::offer_gpu(info, gpu);
}

}  // namespace

Target cuda_target() {
  return {.placement = Placement::hardware,
          .vector_bytes = 16,
          .matrix_units = MatrixUnits::hopper,
          .float16_casts = true,
          .float16_arithmetic = true,
          .saturates_floats = true,
          .fast_transcendentals = true,
          .float_atomics = FloatAtomics::vectors,
          .atomics_flush = true,
          .divides_zero_slowly = true,
          .groups_progress = true,
          .has_calls = true};
}

std::vector<Candidate> discover_cuda() {
  const cuda::Driver& driver = cuda::cuda_driver();
  const bool shows_gpu = DeviceFiles::own().nvidia;
  if (!driver.error.empty() && driver.init != nullptr) {
    return no_cuda("the NVIDIA driver is too old: " + driver.error,
                   "update it to version 470 or later.", shows_gpu);
  }
  if (!driver.error.empty()) {
    return no_cuda("the NVIDIA driver is missing: " + driver.error,
                   shows_gpu ? "install its libcuda.so.1, or give a container the GPU with --gpus."
                             : "install it, if this machine has an NVIDIA GPU.",
                   shows_gpu);
  }
  int count = 0;
  int version = 0;
  cuda::Status status = driver.init(0);
  if (status == cuda::success) status = driver.device_count(&count);
  if (status == cuda::success) status = driver.driver_version(&version);
  if (status == cuda::no_device || (status == cuda::success && count == 0)) {
    return no_cuda("the NVIDIA driver found no GPU: " + driver.describe(status),
                   "check nvidia-smi and CUDA_VISIBLE_DEVICES.", false);
  }
  if (status != cuda::success) {
    return no_cuda("the NVIDIA driver could not start: " + driver.describe(status),
                   status == cuda::out_of_memory
                       ? "raise the limit that ulimit -v sets."
                       : "check nvidia-smi, and restart the machine if the driver was updated.",
                   shows_gpu || status != cuda::stub_library);
  }
  return cuda::list_gpus(
      count, [&](int ordinal) { return describe_nvidia_gpu(driver, version, ordinal); }, no_cuda,
      "check nvidia-smi.");
}

}  // namespace lanewise::detail
