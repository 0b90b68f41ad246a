#include "backends/webgpu/kernel_code.hpp"

#include "core/report.hpp"

namespace lanewise::detail::webgpu {

KernelCode::KernelCode(Context& context, const std::string& source, const ir::Program& program)
    : context_(context),
      signature_(wgsl::plan_signature(program, context.gpu.adapter.features)),
      lanes_(program.hardware_lanes) {
  const Adapter& adapter = context.gpu.adapter;
  std::vector<bool> writable;
  for (const wgsl::Store& store : signature_.stores) {
    if (store.is_bound()) writable.push_back(store.role == Role::inout);
  }
  if (writable.size() > adapter.limits.maxStorageBuffersPerShaderStage) {
    throw Unsupported(fmt::format("{} touches {} allocations, counting those for faults and "
                                  "prints, but {} binds at most {}.",
                                  program.describe(), writable.size(), adapter.info.name,
                                  adapter.limits.maxStorageBuffersPerShaderStage),
                      "pass slices of one buffer, which count once, or split the kernel.");
  }
  const std::size_t words = signature_.word_names().size();
  if (4 * words > Timeline::uniform_bytes) {
    throw Unsupported(
        fmt::format("{} takes {} bytes of values and shapes, but {} passes at most {}.",
                    program.describe(), 4 * words, adapter.info.name, Timeline::uniform_bytes),
        "pass the largest values in a buffer.");
  }
  std::string error;
  pipeline_ = context.pipelines.create_own(source, writable, words, error);
  if (!error.empty()) {
    throw CompileError(
        fmt::format("{} did not compile for {}: {}", program.describe(), adapter.info.name, error),
        "use another device, and report this with the kernel's source().");
  }
}

void KernelCode::launch(const Dispatch& dispatch) {
  ranges_.clear();
  for (const wgsl::Store& store : signature_.stores) {
    if (!store.is_bound()) continue;
    Memory* memory = dispatch.bindings[store.binding].place.memory;
    ranges_.push_back({spot_of({memory, 0}), memory->bytes});
  }
  words_.assign({0});
  if (signature_.watches_loops)
    words_.insert(words_.end(), {dispatch.kernel_id, dispatch.report_slot});
  for (std::size_t k = 0; k < signature_.uniforms.size(); ++k) {
    words_.push_back(static_cast<std::uint32_t>(dispatch.uniforms[k]));
    if (size_of(signature_.uniforms[k]) == 8)
      words_.push_back(static_cast<std::uint32_t>(dispatch.uniforms[k] >> 32));
  }
  for (const int binding : signature_.bases)
    words_.push_back(static_cast<std::uint32_t>(dispatch.bindings[binding].place.offset));

  const auto [x, y, z] = dispatch.geometry.grid;
  api().ComputePassEncoderDispatchWorkgroups(
      context_.pipelines.bind_own(pipeline_, ranges_, words_), x, y, z);
  context_.timeline.account(std::uint64_t{x} * y * z * lanes_);
}

}  // namespace lanewise::detail::webgpu
