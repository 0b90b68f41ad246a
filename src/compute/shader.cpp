#include "lanewise/compute/shader.hpp"

#include <algorithm>

#include "compute/cuda/cuda_shader.hpp"
#include "compute/foreign/reflect.hpp"
#include "compute/foreign/webgpu_shader.hpp"
#include "core/float_mode.hpp"
#include "core/hash.hpp"
#include "core/report.hpp"
#include "core/text.hpp"

namespace lanewise {
namespace {

using detail::ForeignShader;
using detail::without_byte_order_mark;
using Language = ForeignShader::Language;

void check_defines(const ShaderOptions& options) {
  const auto is_letter = [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  const auto is_part = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  for (const auto& [name, text] : options.defines) {
    if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_part)) {
      throw ValueError(fmt::format("a shader is given a macro named \"{}\".", name),
                       "name it with letters, digits and underscores.");
    }
    if (text.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos ||
        text.ends_with('\\')) {
      throw ValueError(fmt::format("the text of the macro {} does not end with its line.", name),
                       "write it on one line.");
    }
  }
}

using State = std::shared_ptr<detail::ShaderState>;

class RecentShaders {
 public:
  State find(const detail::Hash& hash) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(entries_, hash, &Entry::first);
    return found == entries_.end() ? nullptr : found->second;
  }
  void add(const detail::Hash& hash, const State& state) {
    Entry entry = {hash, state};  // The one that it replaces is destroyed without the lock.
    const std::lock_guard lock(mutex_);
    entries_[added_++ % entries_.size()].swap(entry);
  }

 private:
  using Entry = std::pair<detail::Hash, State>;
  std::mutex mutex_;
  std::array<Entry, 64> entries_ = {};
  std::size_t added_ = 0;
};

State read_shader(Language language, std::string_view source, const ShaderOptions& options) {
  ForeignShader shader;
  shader.language = language;
  shader.source = source;
  shader.entry = options.entry;
  for (const ShaderConstant& constant : options.constants)
    shader.constants.emplace_back(constant.key, constant.value);
  if (options.block || options.shared_bytes != 0) {
    throw ValueError(shader.describe() + " is given a block size, or a size of shared memory.",
                     "state the workgroup's size and memory in its source.");
  }
  if (language != Language::glsl && !(options.include.empty() && options.defines.empty())) {
    throw ValueError(shader.describe() + " is given macros or include folders.",
                     "leave them out: only CUDA and GLSL have a preprocessor.");
  }
  check_defines(options);
  // `compute_with_buffers` is given the same text again and again. GLSL's headers may change.
  static RecentShaders& recent = *new RecentShaders;
  std::string settings = fmt::format("{} {}", shader.entry.size(), shader.describe());
  for (const auto& [key, value] : shader.constants)
    settings += fmt::format(" {} {}={}:{}", key.size(), key, to_string(value.type), value.bits);
  const detail::Hash hash = detail::hash_of(settings + '\n' + shader.source);
  if (State known = recent.find(hash)) return known;

  const detail::DefaultFloatMode mode;
  switch (language) {
    case Language::wgsl: detail::foreign::reflect_wgsl(shader); break;
    case Language::spirv: detail::foreign::reflect_spirv(shader); break;
    case Language::glsl: detail::foreign::reflect_glsl(shader, options); break;
  }
  const State state = std::make_shared<detail::foreign::WebGpuShader>(std::move(shader));
  if (language != Language::glsl) recent.add(hash, state);
  return state;
}

}  // namespace

Shader Shader::wgsl(std::string_view source, const ShaderOptions& options) {
  return Shader(read_shader(Language::wgsl, without_byte_order_mark(source), options));
}

Shader Shader::spirv(std::span<const std::uint32_t> words, const ShaderOptions& options) {
  const std::string_view bytes(reinterpret_cast<const char*>(words.data()), words.size_bytes());
  return Shader(read_shader(Language::spirv, bytes, options));
}

Shader Shader::glsl(std::string_view source, const ShaderOptions& options) {
  return Shader(read_shader(Language::glsl, without_byte_order_mark(source), options));
}

Shader Shader::cuda(std::string_view source, const ShaderOptions& options) {
  check_defines(options);
  return Shader(detail::read_cuda_shader(without_byte_order_mark(source), options));
}

void Shader::launch(const Xyz& groups, const std::vector<ShaderArgument>& arguments) const {
  launch_with(groups, arguments);
}

void Shader::launch(const Xyz& groups,
                    std::initializer_list<detail::PlainArgument> arguments) const {
  state_->refuse_if_reproducible();
  if (state_->launch_plainly(groups, arguments)) return;
  std::vector<ShaderArgument> full;
  full.reserve(arguments.size());
  for (const auto& [binding, array, number] : arguments) {
    full.emplace_back(binding, array != nullptr
                                   ? detail::BoundData{.array = *array}
                                   : detail::BoundData{.number = number, .type = number.type});
  }
  launch_with(groups, full);
}

void Shader::launch_with(const Xyz& groups, std::span<const ShaderArgument> arguments) const {
  state_->refuse_if_reproducible();
  state_->launch(state_->choose_device(arguments), groups, arguments);
}

}  // namespace lanewise
