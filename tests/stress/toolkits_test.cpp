// Machines with other drivers, compilers and GPUs than this one, made of pretend libraries.
#include "backends/cuda/compiler.hpp"

#include <algorithm>
#include "backends/cuda/cublas.hpp"
#include "backends/cuda/toolkit.hpp"
#include "backends/device_files.hpp"
#include "backends/hip/functions.hpp"
#include "codegen/c_family/dialect.hpp"
#include "stress/sabotage.hpp"
#include "support/expect.hpp"
#include "support/folder.hpp"
#include "support/new_process.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;

void set(const char* variable, const std::string& value) { setenv(variable, value.c_str(), 1); }

/// It has a GPU, a driver of CUDA 40.1, and nothing else until that is installed.
class Machine : public ScratchFolder {
 public:
  explicit Machine(int capability) {
    for (const char* name : {"LANEWISE_DEVICE", "LANEWISE_NVRTC", "LANEWISE_CUBLAS"})
      unsetenv(name);
    set("LANEWISE_CACHE_MB", "0");
    set("LANEWISE_CUDA_DRIVER", LANEWISE_PRETEND_CUDA);
    set("LANEWISE_HIP_DRIVER", "libnone.so");
    set("LANEWISE_WGPU_LIBRARY", "libnone.so");
    set("PRETEND_CUDA_VERSION", "40010");
    set("PRETEND_CUDA_CAPABILITY", std::to_string(capability));
    show_device_files();
  }

  void show_device_files() const {
    const_cast<DeviceFiles&>(DeviceFiles::own()) = DeviceFiles(path);
  }

  /// Installs wheels, whose folders are below `site-packages/nvidia`, in a virtual environment.
  void install(const std::string& nvrtc = "cu40", const std::string& cublas = "cu40") const {
    const auto copy = [&](const char* file, const std::string& folder, const char* name) {
      std::filesystem::copy_file(file, place_for(packages + "/nvidia/" + folder + "/lib/" + name));
    };
    copy(LANEWISE_PRETEND_TOOLKIT, nvrtc, "libnvrtc.so.40");
    copy(LANEWISE_PRETEND_BUILTINS, nvrtc, "libnvrtc-builtins.so.40.1");
    copy(LANEWISE_PRETEND_TOOLKIT, cublas, "libcublasLt.so.40");
    set("VIRTUAL_ENV", path);
  }

  const std::string packages = "/lib/python3.12/site-packages";
};

void* driver_record(const char* name) {
  return detail::Library("LANEWISE_CUDA_DRIVER", {}).find(name);
}

std::string image_of_a_launch() {
  Kernel([](Out<int> x) { x[0] = 1; }).launch(1, Buffer<int>(Device("cuda"), 1));
  return static_cast<const char*>(driver_record("pretend_last_image"));
}

int launches_in_a_product() {
  const Tensor a = empty({64, 64}, float32, Device("cuda"));
  const int& launches = *static_cast<const int*>(driver_record("pretend_launches"));
  const int before = launches;
  eval(matmul(a, a));
  return launches - before;
}

TEST(Toolkits, AreFoundInTheWheelsOfTheActiveEnvironment) {
  in_new_process([] {
    const Machine machine(90);
    machine.install();
    EXPECT_EQ(image_of_a_launch(), "cubin sm_90a");
    EXPECT_EQ(launches_in_a_product(), 0);
  });
}

TEST(Toolkits, AreFoundInOlderWheelsOnPythonsPath) {
  in_new_process([] {
    const Machine machine(80);
    machine.install("cuda_nvrtc", "cublas");
    unsetenv("VIRTUAL_ENV");
    cuda::set_package_folders({machine.path + machine.packages});
    EXPECT_EQ(image_of_a_launch(), "cubin sm_80");
    EXPECT_EQ(launches_in_a_product(), 0);
  });
}

TEST(Toolkits, AGpuNewerThanTheCompilerGetsPtx) {
  in_new_process([] {
    const Machine machine(120);
    machine.install();
    EXPECT_EQ(image_of_a_launch(), "ptx compute_90");
  });
}

/// PTX's manual: only operations with no rounding of their own may be fused.
TEST(Toolkits, RealPtxLeavesTheDriverNothingToFuse) {
  cuda::Compiler nvrtc = cuda::load_nvrtc();
  if (!nvrtc.error.empty()) GTEST_SKIP() << nvrtc.error;
  nvrtc.architectures = {80};
  const std::string ptx = nvrtc.compile(
      "__global__ void f(float* x) { x[0] = x[1] * x[2] + x[3]; }", cuda::nvrtc_options(nvrtc, 90));
  for (const char* part : {".target sm_80", "mul.rn.f32", "add.rn.f32"})
    EXPECT_NE(ptx.find(part), std::string::npos) << part << " is not in " << ptx;
}

TEST(Toolkits, ACompilerThatCannotServeTheGpuIsNamedWithTheFix) {
  for (const bool is_gpu_old : {true, false}) {
    in_new_process([&] {
      const Machine machine(is_gpu_old ? 70 : 90);
      if (!is_gpu_old) set("PRETEND_CUDA_VERSION", "13000");
      set("LANEWISE_NVRTC", LANEWISE_PRETEND_TOOLKIT);
      EXPECT_FALSE(devices().front().available);
      LANEWISE_EXPECT_ERROR(DeviceError, Device("cuda"), "NVRTC 40.1",
                            is_gpu_old ? "capability, 7.0" : "too new",
                            is_gpu_old ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc==13.*");
    });
  }
}

TEST(Toolkits, AProductThatCublasDeclinesGoesToThePortableKernel) {
  using namespace cuda::lt;
  for (const auto& failure : {std::pair<const char*, int>{"start", arch_mismatch},
                              {"describe", not_supported},
                              {"choose", cuda::success},
                              {"choose", not_supported},
                              {"multiply", not_supported}}) {
    SCOPED_TRACE(failure.first);
    in_new_process([&] {
      const Machine machine(90);
      machine.install();
      set("PRETEND_CUBLAS_FAILS", failure.first);
      set("PRETEND_CUBLAS_STATUS", std::to_string(failure.second));
      EXPECT_EQ(launches_in_a_product(), 1);
      EXPECT_EQ(launches_in_a_product(), 1);
    });
  }
}

TEST(Toolkits, CublasWithoutMemoryIsOutOfMemoryAndRecovers) {
  in_new_process([] {
    const Machine machine(90);
    machine.install();
    set("PRETEND_CUBLAS_STATUS", std::to_string(cuda::lt::alloc_failed));
    for (const char* call : {"start", "choose", "multiply"}) {
      set("PRETEND_CUBLAS_FAILS", call);
      LANEWISE_EXPECT_ERROR(OutOfMemory, launches_in_a_product(), "cuBLASLt");
    }
    unsetenv("PRETEND_CUBLAS_FAILS");
    EXPECT_EQ(launches_in_a_product(), 0);
  });
}

TEST(Toolkits, AHiprtcThatAlwaysIncludesItsHeaderCompilesGeneratedCode) {
  cuda::Compiler hiprtc = hip::load_hiprtc();
  if (!hiprtc.error.empty()) GTEST_SKIP() << hiprtc.error;
  intercept(hiprtc.run, [](auto real, auto program, int count, const char* const* options) {
    const bool is_refused = std::ranges::any_of(
        options, options + count,
        [](std::string_view option) { return option == "--hiprtc-no-builtin-header"; });
    return is_refused ? 6 : real(program, count, options);
  });
  const std::string source =
      std::string(c_family::hip_dialect.prelude) +
      "extern \"C\" __global__ void __launch_bounds__(64) f(float* x, unsigned* n) {"
      "  __syncthreads(); x[threadIdx.x] = sqrtf(fabs(1.0 * x[0])); atomicAdd(n, __umulhi(*n, 5)); "
      "}" +
      c_family::hip_dialect.ending;
  EXPECT_TRUE(hiprtc.compile(source, hip::hiprtc_options("gfx90a")).starts_with("\177ELF"));
}

/// What the process prints as it chooses the default device twice, after `prepare`.
void expect_fallback(int capability, void (*prepare)(const Machine&), const std::string& pattern) {
  in_new_process(
      [&] {
        const Machine machine(capability);
        prepare(machine);
        machine.show_device_files();
        EXPECT_EQ(default_device().name(), "cpu");
        EXPECT_EQ(default_device().name(), "cpu");
      },
      pattern.c_str());
}

std::string one_warning(const std::string& reason, const std::string& fix) {
  return "^lanewise: this machine's GPU cannot be used[^\n]*\"cpu\"[^\n]*\n[^\n]*" + reason +
         "[^\n]*\nFix: [^\n]*" + fix + "[^\n]*\n$";
}

void without_driver(const Machine& /*machine*/) { set("LANEWISE_CUDA_DRIVER", "libnone.so"); }

TEST(Toolkits, AGpuThatCannotBeUsedIsMentionedOnce) {
  expect_fallback(
      90, [](const Machine&) { set("LANEWISE_NVRTC", "libnone.so"); },
      one_warning("Pretend GPU.*NVRTC is missing", "pip install"));
  expect_fallback(61, [](const Machine&) {}, one_warning("6.1", "webgpu"));
  expect_fallback(
      90, [](const Machine&) { set("PRETEND_CUDA_START", "803"); },
      one_warning("could not start", "nvidia-smi"));
  expect_fallback(
      90,
      [](const Machine& machine) {
        without_driver(machine);
        machine.write("/dev/nvidiactl", "");
      },
      one_warning("driver is missing", "libcuda"));
  expect_fallback(
      90,
      [](const Machine& machine) {
        without_driver(machine);
        machine.write("/dev/kfd", "");
      },
      one_warning("HIP is missing", "ROCm"));
  expect_fallback(
      90,
      [](const Machine& machine) {
        without_driver(machine);
        machine.write("/dev/dri/renderD128", "");
        machine.write("/sys/class/drm/renderD128/device/vendor", "0x8086");
      },
      one_warning("wgpu-native", "wgpu-native"));
}

TEST(Toolkits, AMachineWithoutAGpuIsSilent) {
  expect_fallback(90, without_driver, "^$");
  expect_fallback(
      90,
      [](const Machine& machine) {
        set("PRETEND_CUDA_START",
            std::to_string(cuda::no_device));  // As if the user had hidden it.
        machine.write("/dev/nvidiactl", "");
      },
      "^$");
  expect_fallback(
      90,
      [](const Machine& machine) {
        set("PRETEND_CUDA_START", std::to_string(cuda::stub_library));
        machine.write("/dev/dri/renderD128", "");
        machine.write("/sys/class/drm/renderD128/device/vendor", "0x1af4");  // A virtual display.
      },
      "^$");
}

}  // namespace
}  // namespace lanewise::tests
