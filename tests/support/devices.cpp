#include "support/devices.hpp"

#include <algorithm>
#include <map>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/cuda.hpp"
#include "backends/hip/functions.hpp"
#include "backends/hip/hip.hpp"
#include "backends/host/host_queue.hpp"
#include "backends/reference/reference.hpp"
#include "codegen/c_family/generate.hpp"
#include "core/process.hpp"
#include "runtime/device/device_state.hpp"
#include "support/interpreting_backend.hpp"
#include "support/other_processors.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;

/// Runs on the interpreter, and also has a GPU's compiler build every kernel.
class CompilingBackend : public InterpretingBackend {
 public:
  CompilingBackend(const Target& gpu, const c_family::Dialect& dialect, cuda::Compiler compiler,
                   std::vector<std::string> options)
      : InterpretingBackend(gpu),
        dialect_(dialect),
        compiler_(std::move(compiler)),
        options_(std::move(options)) {}

  std::string generate(const ir::Program& program) override {
    return c_family::generate(program, dialect_) + "#if 0\n" +
           InterpretingBackend::generate(program) + "#endif\n";
  }
  std::string compile(const std::string& source) override {
    return compiler_.error.empty() ? compiler_.compile(source, options_) : "";
  }

 private:
  const c_family::Dialect& dialect_;
  cuda::Compiler compiler_;
  std::vector<std::string> options_;
};

Device open_backend(const std::string& name, const DeviceLimits& limits,
                    const std::function<std::unique_ptr<Backend>()>& open) {
  return Device(DeviceState::open(
      {{.name = name, .description = "test", .available = true, .limits = limits}, open}));
}

/// `name` is "lowered" for Hopper, "lowered_sm80", or "lowered_" and an AMD architecture.
Device open_lowered(const std::string& name) {
  const bool amd = name.starts_with("lowered_gfx");
  const int capability = name == "lowered_sm80" ? 80 : 90;
  Target target =
      amd ? hip_target(name.substr(name.find('_') + 1), name.starts_with("lowered_gfx9") ? 64 : 32)
          : cuda_target();
  target.max_grid[0] = target.max_grid[1] = 50;  // Small, so that modest launches are folded.
  target.resident_groups = 3;
  if (capability == 80) {
    target.matrix_units = MatrixUnits::ampere;
    target.float_atomics = FloatAtomics::all;
  }
  const cuda::Compiler compiler = amd ? hip::load_hiprtc() : cuda::load_nvrtc();
  if (!compiler.error.empty() && amd) {
    throw DeviceError("hiprtc is missing: " + compiler.error,
                      "run LANEWISE_TEST_EXTRAS=1 ./dev test.");
  }
  if (!compiler.error.empty())
    std::printf("NVRTC is not installed, so CUDA source is generated but not compiled.\n");
  DeviceLimits limits = host_limits(target.max_subgroup_size);
  if (amd) limits.shared_bytes = 64 << 10;
  return open_backend(name, limits, [&] {
    return std::make_unique<CompilingBackend>(
        target, amd ? c_family::hip_dialect : c_family::cuda_dialect, compiler,
        amd ? hip::hiprtc_options(name.substr(name.find('_') + 1))
            : cuda::nvrtc_options(compiler, capability));
  });
}

}  // namespace

std::vector<std::string> device_names() {
  return {"reference",
          "lowered",
          "lowered_aarch64",
          "lowered_avx512",
          "lowered_gfx90a",
          "lowered_gfx1100",
          "cpu",
          "cuda",
          "hip",
          "webgpu"};
}

Device open_device(const std::string& name) {
  if (!name.starts_with("lowered")) return Device(name);
  static std::map<std::string, Device> opened;
  if (!opened.contains(name)) {
    const bool processor = name == "lowered_aarch64" || name == "lowered_avx512";
    opened.emplace(
        name, processor ? Device(DeviceState::open(other_processor(name))) : open_lowered(name));
  }
  return opened.at(name);
}

Device open_interpreter(const Target& target) {
  return open_backend("interpreter", host_limits(target.max_subgroup_size),
                      [&] { return make_interpreter(target); });
}

void DeviceTest::SetUp() {
  try {
    device_ = open_device(GetParam());
  } catch (const DeviceError& error) {
    // These need no special hardware, so CI must have them.
    const bool required = GetParam().starts_with("cpu") || GetParam().starts_with("webgpu");
    if (required && !environment("CI").empty()) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
  scope_.reset(new Scope(device_->use()));
}

void DeviceTest::TearDown() {
  if (device_) device_->synchronize();  // A fault that the test missed fails it.
}

bool DeviceTest::has(DType type) const {
  return std::ranges::count(device_->info().missing_types, type) == 0;
}

}  // namespace lanewise::tests
