#include "backends/cuda/architectures.hpp"

#include <algorithm>

#include "backends/cuda/cuda.hpp"
#include "backends/cuda/tile_maps.hpp"
#include "codegen/c_family/generate.hpp"
#include "core/report.hpp"

namespace lanewise::detail::cuda {
namespace {

constexpr std::size_t most_parameter_bytes = 4096;

struct Architecture {
  int capability;
  int shared_kib;       // The most that a block can ask for.
  int multiprocessors;  // Of a common GPU. Code is right for any number.

  std::string target() const { return fmt::format("cuda:sm_{}", capability); }
};

constexpr Architecture architectures[] = {
    {70, 96, 80},  {75, 64, 40},   {80, 163, 108},  {86, 99, 84},    {87, 163, 16},
    {89, 99, 128}, {90, 227, 132}, {100, 227, 148}, {103, 227, 148}, {120, 99, 170}};

const Architecture* find_architecture(const std::string& target) {
  const auto* const found = std::ranges::find(architectures, target, &Architecture::target);
  return found != std::end(architectures) ? found : nullptr;
}

}  // namespace

Target target_for(const Compiler& compiler, int capability) {
  const bool is_missing = !compiler.error.empty();
  const int known = is_missing ? capability : compiler.architecture_for(capability);
  Target target = cuda_target();
  if (known < 90 || (!is_missing && compiler.major * 100 + compiler.minor < 1201))
    target.float_atomics = FloatAtomics::all;
  if (is_missing ? capability != 90 : !builds_for_hopper(compiler, capability))
    target.matrix_units = known >= 80 ? MatrixUnits::ampere : MatrixUnits::none;
  return target;
}

// Machine code also runs on the later GPUs of its major version.
CodeLoader::Fit fit_on(int capability, const std::string& target) {
  const Architecture* const built = find_architecture(target);
  if (built == nullptr || built->capability / 10 != capability / 10 ||
      built->capability > capability)
    return CodeLoader::Fit::none;
  return built->capability == capability ? CodeLoader::Fit::same_as_compiled
                                         : CodeLoader::Fit::runs;
}

CrossCompiler cross_compiler(const std::string& target) {
  const Architecture* const built = find_architecture(target);
  if (built == nullptr) {
    std::string known;
    for (const Architecture& each : architectures)
      known += (known.empty() ? "" : ", ") + each.target();
    throw ValueError(fmt::format("there is no target \"{}\".", target),
                     fmt::format("choose one of: {}.", known));
  }
  const int capability = built->capability;
  const Compiler nvrtc = load_nvrtc(capability < 75 ? 12 : 13);
  if (!nvrtc.error.empty() || nvrtc.architecture_for(capability) != capability) {
    throw DeviceError(
        fmt::format("{} cannot be compiled for: {}.", target,
                    nvrtc.error.empty()
                        ? fmt::format("NVRTC {}.{} does not know it", nvrtc.major, nvrtc.minor)
                        : "NVRTC is missing: " + nvrtc.error),
        "install an NVRTC that knows it, with the CUDA toolkit or by pip install "
        "nvidia-cuda-nvrtc-cu12; or set LANEWISE_NVRTC to the path of its libnvrtc.so.");
  }
  const std::vector<std::string> options = nvrtc_options(nvrtc, capability);
  constexpr std::uint64_t memory_bytes = std::uint64_t{1} << 40;
  CrossCompiler compiler{
      target_for(nvrtc, capability),
      {memory_bytes, memory_bytes, std::int64_t{built->shared_kib} << 10, 32 << 10, 1024, 32},
      compiler_id(nvrtc, options),
      [](const ir::Program& program) { return source_for(program, c_family::cuda_dialect); },
      [nvrtc, options](const std::string& source) { return nvrtc.compile(source, options); }};
  compiler.target.resident_groups = 16 * built->multiprocessors;
  return compiler;
}

std::string source_for(const ir::Program& program, const c_family::Dialect& dialect) {
  std::size_t bytes = 8 * std::ranges::count_if(program.arrays, [](const ir::Array& array) {
                        return array.binding >= 0;
                      });
  for (const ir::Uniform& uniform : program.uniforms) {
    const std::size_t size = size_of(uniform.type);
    bytes = (bytes + size - 1) / size * size + size;
  }
  if (!program.tile_maps.empty()) bytes += (program.tile_maps.size() + 1) * sizeof(EncodedTileMap);
  if (bytes > most_parameter_bytes) {
    throw Unsupported(fmt::format("{} needs {} bytes of arguments, and the GPU allows {}.",
                                  program.describe(), bytes, most_parameter_bytes),
                      "pass large values in a buffer.");
  }
  return c_family::generate(program, dialect);
}

std::string compiler_id(const Compiler& compiler, const std::vector<std::string>& options) {
  std::string id = fmt::format("{}.{}", compiler.major, compiler.minor);
  for (const std::string& option : options) id += " " + option;
  return id;
}

}  // namespace lanewise::detail::cuda
