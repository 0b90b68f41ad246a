#include "compute/cuda/cuda_shader.hpp"

#include <algorithm>

#include "backends/cuda/foreign_compilers.hpp"
#include "backends/cuda/gpu_backend.hpp"
#include "backends/hip/foreign_compilers.hpp"
#include "backends/hip/functions.hpp"
#include "compute/cuda/launch.hpp"
#include "core/float_mode.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::detail {
namespace {

using namespace cuda_source;

/// For a common GPU, of whichever vendor's compiler is installed.
std::vector<CudaCompiler> compilers_without_gpu() {
  if (const cuda::Compiler nvrtc = cuda::load_nvrtc(); nvrtc.error.empty())
    return cuda::foreign_compilers(nvrtc, nvrtc.architecture_for(90));
  if (const cuda::Compiler hiprtc = hip::load_hiprtc(); hiprtc.error.empty())
    return hip::foreign_compilers(hiprtc, "gfx90a");
  return {};
}

/// A process that has started a driver cannot fork children that use it. So the GPUs are listed
/// here only before a source is refused, in case it is written for the one that is present.
std::shared_ptr<const Program> build_at_once(const Source& source) {
  std::vector<CudaCompiler> compilers = cuda::compilers_of_listed_gpu();
  if (!compilers.empty()) return build(source, compilers);
  compilers = compilers_without_gpu();
  if (compilers.empty()) return nullptr;
  try {
    return build(source, compilers);
  } catch (const Error&) {
    devices();
    const std::vector<CudaCompiler> actual = cuda::compilers_of_listed_gpu();
    if (actual.empty() || target_of(actual) == target_of(compilers)) throw;
    return build(source, actual);
  }
}

}  // namespace

std::shared_ptr<ShaderState> read_cuda_shader(std::string_view source,
                                              const ShaderOptions& options) {
  const DefaultFloatMode mode;
  return std::make_shared<CudaShader>(source, options);
}

CudaShader::CudaShader(std::string_view source, const ShaderOptions& options)
    : source_(source, options), first_(build_at_once(source_)) {}

std::string CudaShader::describe() const {
  return first_ != nullptr && source_.entry.name.empty() ? describe_shader(first_->entry.name)
                                                         : source_.describe();
}

std::span<const std::string_view> CudaShader::backends() const {
  static constexpr std::string_view names[] = {"cuda", "hip"};
  return names;
}

std::optional<ShaderState::Declared> CudaShader::declared(DeviceState& device,
                                                          const BindingKey& key) {
  const Program& program = *loaded_on(device).program;
  const auto variable = std::ranges::find(program.variables, key.name, &Variable::name);
  if (variable != program.variables.end())
    return Declared{.description = detail::describe(key), .types = variable->type.scalars};
  if (key.group != 0 || key.binding < 0 || key.binding >= std::ssize(program.parameters))
    return std::nullopt;
  const Type& type = program.parameters[key.binding];
  return Declared{.description = describe_parameter(key.binding, type.spelling),
                  .writable = !type.is_by_value() && !type.is_const,
                  .types = type.scalars};
}

const CudaShader::Loaded& CudaShader::loaded_on(DeviceState& device) {
  device.require_usable();
  const Loaded* const latest = latest_.load(std::memory_order_acquire);
  if (latest != nullptr && latest->device == &device) return *latest;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Loaded>& loaded = loaded_[&device];
  if (loaded == nullptr) loaded = load(device);
  latest_.store(loaded.get(), std::memory_order_release);
  return *loaded;
}

std::shared_ptr<CudaShader::Loaded> CudaShader::load(DeviceState& device) const {
  const std::vector<CudaCompiler> compilers = device.backend->cuda_compilers();
  if (compilers.empty()) refuse_device(device);
  auto loaded = std::make_shared<Loaded>();
  loaded->device = &device;
  const bool is_built = first_ != nullptr && first_->target == target_of(compilers);
  loaded->program = is_built ? first_ : build(source_, compilers);
  const Program& program = *loaded->program;
  loaded->code = device.code.get(
      {describe(), program.image, program.symbol, source_.block, source_.shared_bytes},
      !program.variables.empty());
  for (const Type& type : program.parameters) {
    const std::optional<DType> only = type.scalars.only();
    loaded->usual_elements.push_back(only ? &scalar_element(*only) : nullptr);
  }
  for (const Variable& variable : program.variables) {
    loaded->variables.push_back(
        variable.type.is_const ? nullptr
                               : device.backend->find_variable(*loaded->code, variable.symbol));
  }
  if (!program.variables.empty()) {
    const RecordingScope paused(nullptr);
    loaded->order = allocate_array(device, scalar_element(uint8), 1).allocation;
    loaded->order->is_always_ordered = true;
  }
  return loaded;
}

}  // namespace lanewise::detail
