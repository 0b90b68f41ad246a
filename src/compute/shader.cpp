#include "lanewise/compute/shader.hpp"

#include "compute/foreign/reflect.hpp"
#include "compute/shader_state.hpp"
#include "core/float_mode.hpp"
#include "core/report.hpp"

namespace lanewise {
namespace {

using detail::ForeignShader;

void set_block(ForeignShader& shader, const Xyz& block) {
  if (shader.language != ForeignShader::Language::cuda) {
    throw ValueError(shader.describe() + " is given a block size.",
                     "state the workgroup size in its source.");
  }
  constexpr std::int64_t most_threads = 1024;
  constexpr std::int64_t most_in_z = 64;
  const auto [x, y, z] = block.groups().counts;
  if (block.groups().on_device || std::min({x, y, z}) < 1 || std::max(x, y) > most_threads ||
      z > most_in_z || x * y * z > most_threads) {
    throw ValueError(
        fmt::format("{} cannot have a block of {} x {} x {} threads.", shader.describe(), x, y, z),
        fmt::format("give numbers on the host: 1 to {} threads in all, and at most {} in z.",
                    most_threads, most_in_z));
  }
  std::ranges::copy(block.groups().counts, shader.group);
}

std::shared_ptr<detail::ShaderState> read_shader(ForeignShader::Language language,
                                                 std::string_view source,
                                                 const ShaderOptions& options,
                                                 void (*reflect)(ForeignShader&)) {
  ForeignShader shader;
  shader.language = language;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (language != ForeignShader::Language::spirv && source.starts_with(byte_order_mark))
    source.remove_prefix(byte_order_mark.size());
  shader.source = source;
  shader.entry = options.entry;
  for (const ShaderConstant& constant : options.constants)
    shader.constants.emplace_back(constant.key, constant.value);
  if (options.block) set_block(shader, *options.block);
  const detail::DefaultFloatMode mode;
  reflect(shader);
  return std::make_shared<detail::ShaderState>(std::move(shader));
}

}  // namespace

Shader Shader::wgsl(std::string_view source, const ShaderOptions& options) {
  return Shader(
      read_shader(ForeignShader::Language::wgsl, source, options, detail::foreign::reflect_wgsl));
}

Shader Shader::spirv(std::span<const std::uint32_t> words, const ShaderOptions& options) {
  const std::string_view bytes(reinterpret_cast<const char*>(words.data()), words.size_bytes());
  return Shader(
      read_shader(ForeignShader::Language::spirv, bytes, options, detail::foreign::reflect_spirv));
}

Shader Shader::cuda(std::string_view source, const ShaderOptions& options) {
  return Shader(
      read_shader(ForeignShader::Language::cuda, source, options, detail::foreign::reflect_cuda));
}

void Shader::launch(const Xyz& groups, const std::vector<ShaderArgument>& arguments) const {
  detail::DeviceState& device = state_->choose_device(arguments);
  std::vector<detail::BoundArray> arrays;
  for (const ShaderArgument& argument : arguments) {
    if (state_->find_slot(argument.key()) == nullptr) {
      throw ValueError(
          fmt::format("{} declares no {}.", state_->shader.describe(), describe(argument.key())),
          "leave it out, or correct its number; another group is given as {group, binding}.");
    }
    state_->check_given_type(argument);
    const detail::BoundData& data = argument.data();
    arrays.push_back({argument.key(), data.array ? *data.array : copy_to_device(device, data)});
    if (!data.array) arrays.back().array.writable = false;
  }
  state_->launch(device, groups, arrays);
}

}  // namespace lanewise
