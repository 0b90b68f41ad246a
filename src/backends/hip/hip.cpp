#include "backends/hip/hip.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backends/cuda/gpu_backend.hpp"
#include "backends/device_files.hpp"
#include "backends/hip/foreign_compilers.hpp"
#include "backends/hip/functions.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

constexpr Missing no_hip{"hip", "AMD GPU"};

Candidate describe_amd_gpu(const cuda::Driver& driver, const cuda::Compiler& compiler,
                           int ordinal) {
  const cuda::Identity identity(driver, ordinal);
  const std::string architecture = hip::architecture_of(identity.device);
  const int wavefront = identity.ask(hip::wavefront_size);
  DeviceInfo info = cuda::describe_gpu(fmt::format("hip:{}", ordinal), identity,
                                       hip::shared_per_block, hip::threads_per_block, wavefront);
  info.available = !architecture.empty() && (wavefront == 32 || wavefront == 64);
  if (!info.available) {
    info.reason = fmt::format("HIP gives it the architecture \"{}\" and wavefronts of {}.",
                              architecture, wavefront);
    info.fix = "install its Vulkan driver, and use it through the webgpu backend.";
    return {info};
  }
  cuda::GpuDescription gpu{&driver,
                           identity.device,
                           compiler,
                           hip::hiprtc_options(architecture),
                           &c_family::hip_dialect,
                           hip_target(architecture, wavefront),
                           [=] { return hip::foreign_compilers(compiler, architecture); },
                           info.limits.shared_bytes};
  gpu.target.resident_groups = 16 * identity.ask(hip::multiprocessors);
  return cuda::offer_gpu(info, gpu);
}

}  // namespace

Target hip_target(const std::string& architecture, int wavefront) {
  const auto is = [&](const char* family) { return architecture.starts_with(family); };
  const MatrixUnits units = wavefront == 64 && (is("gfx90a") || is("gfx94") || is("gfx95"))
                                ? MatrixUnits::cdna
                            : wavefront == 32 && is("gfx11") ? MatrixUnits::rdna3
                                                             : MatrixUnits::none;
  // The threads on an axis must number less than 2^32, and a group has up to 1024.
  return {.placement = Placement::hardware,
          .vector_bytes = 16,
          .min_subgroup_size = wavefront,
          .max_subgroup_size = wavefront,
          .max_grid = {(1 << 22) - 1, 65535, 65535},
          .matrix_units = units,
          .float16_casts = true,
          .fast_transcendentals = true,
          .groups_progress = true,
          .has_calls = true};
}

std::vector<Candidate> discover_hip() {
  const cuda::Driver& driver = hip::driver();
  if (!driver.error.empty())
    return no_hip("HIP is missing: " + driver.error,
                  "install ROCm 6 or later, if this machine has an AMD GPU.",
                  DeviceFiles::own().amd);
  int count = 0;
  int version = 0;
  cuda::Status status = driver.device_count(&count);
  if (status == cuda::success) status = driver.init(0);
  if (status == cuda::success) status = driver.driver_version(&version);
  if (status != cuda::success || count == 0) {
    // It gives the same answer if the user may not open the GPU as if the user has hidden it.
    const bool is_hidden = std::ranges::any_of(
        std::array{"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"},
        [](const char* name) { return std::getenv(name) != nullptr; });
    return no_hip("HIP found no GPU: " + driver.describe(status),
                  "check rocminfo and HIP_VISIBLE_DEVICES, and join the group that owns /dev/kfd.",
                  DeviceFiles::own().amd && !is_hidden);
  }
  cuda::Compiler compiler = hip::load_hiprtc();
  if (!compiler.error.empty()) {
    return no_hip("hiprtc is missing: " + compiler.error,
                  "install it, or set LANEWISE_HIPRTC to the path of libhiprtc.so.", true);
  }
  // hiprtc gives the same version in every release, and the cache must tell them apart.
  compiler.major = version / 10'000'000;
  compiler.minor = version % 10'000'000;
  return cuda::list_gpus(
      count, [&](int ordinal) { return describe_amd_gpu(driver, compiler, ordinal); }, no_hip,
      "check rocminfo.");
}

}  // namespace lanewise::detail
