// `lanewise run`.
#include <algorithm>
#include <cstring>
#include <filesystem>

#include "compute/foreign/matching.hpp"
#include "compute/foreign/webgpu_shader.hpp"
#include "core/report.hpp"
#include "io/file.hpp"
#include "pictures.hpp"
#include "run_options.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::cli {
namespace {

using detail::BindingKey;

Shader read_shader(const std::string& path, ShaderOptions options) {
  detail::io::InputFile file(path);
  const std::string text = file.read(file.bytes_left());
  if (has_suffix(path, ".spv") || text.starts_with("\x03\x02\x23\x07")) {
    if (text.size() % 4 != 0)
      file.refuse("is not a whole number of SPIR-V words", "compile it again.");
    std::vector<std::uint32_t> words(text.size() / 4);
    if (!text.empty()) std::memcpy(words.data(), text.data(), text.size());
    return Shader::spirv(words, options);
  }
  if (text.find('\0') != std::string::npos) file.refuse("is not UTF-8 text", "save it as UTF-8.");
  if (has_suffix(path, ".wgsl")) return Shader::wgsl(text, options);
  options.include.insert(options.include.begin(), std::filesystem::absolute(path).parent_path());
  if (has_suffix(path, ".comp") || has_suffix(path, ".glsl")) return Shader::glsl(text, options);
  if (has_suffix(path, ".cu") || has_suffix(path, ".cuh") || has_suffix(path, ".hip"))
    return Shader::cuda(text, options);
  file.refuse("is in no known language", "end its name in .wgsl, .spv, .comp or .cu.");
}

Device choose_device(const Shader& shader, const std::string& name) {
  if (name.empty()) return Device(shader.state().choose_device({}));
  const Device named(name);
  const Scope scope = named.use();
  if (Device(shader.state().choose_device({})) == named) return named;
  throw Unsupported(fmt::format("{} cannot run on {}.", shader.state().describe(), named.name()),
                    "run WGSL, SPIR-V and GLSL on a webgpu device, and CUDA on cuda or hip.");
}

/// Null unless the key is that of a texture which the shader uses.
const detail::ForeignShader::Slot* texture_slot(const Shader& shader, const BindingKey& key) {
  const auto* state = dynamic_cast<const detail::foreign::WebGpuShader*>(&shader.state());
  if (state == nullptr) return nullptr;
  for (const detail::ForeignShader::Slot& slot : state->shader.slots) {
    if (slot.is_texture() && detail::foreign::names(key, slot)) return &slot;
  }
  return nullptr;
}

/// What a run binds, and the files that it then writes.
class Job {
 public:
  explicit Job(const Shader& shader) : shader_(shader) {}

  void add(ShaderArgument argument) { arguments_.push_back(std::move(argument)); }

  void add(const Input& input) {
    if (const auto* slot = texture_slot(shader_, input.key)) {
      return textures_.push_back({input.key, load_texture(input.path, *slot)});
    }
    const bool is_png = has_suffix(input.path, ".png");
    const Tensor array = contiguous(is_png ? read_png(input.path) : load(input.path));
    // Only a file that was saved as bytes means them as raw ones.
    const auto declared = shader_.state().declared(default_device().state(), input.key);
    if (is_png && declared &&
        declared->types.contradicts(
            detail::scalar_element(array.dtype() == uint8 ? int8 : array.dtype()))) {
      throw TypeError(fmt::format("{} holds {}, but {} has {}.", declared->description,
                                  declared->types.describe(), input.path, to_string(array.dtype())),
                      "declare a texture there, or convert the picture to a .npy file.");
    }
    detail::BoundData data{.owned = detail::host_vector<std::byte>(bytes_in(array.evaluated())),
                           .type = array.dtype()};
    download_array(data.owned.data(), array.evaluated());
    add(ShaderArgument{input.key, std::move(data)});
  }

  void add(const Output& output) {
    if (const auto* slot = texture_slot(shader_, output.key)) return add_texture(output, *slot);
    if (output.key.group != 0 || (output.format == 0 && output.size.rank() > 1)) {
      throw UsageError(
          fmt::format("--out {} is not a texture, so it needs a number in group 0, "
                      "and sizes with a format, as in 1=100xf:b.npy",
                      describe(output.key)));
    }
    buffers_.emplace_back(output.key.binding, output.size,
                          output.format == 0 ? 'B' : output.format);
    paths_[output.key.binding] = output.path;
  }

  void run(const std::optional<Xyz>& groups) {
    for (const Picture& picture : textures_) add(ShaderArgument{picture.key, picture.texture});
    if (buffers_.empty()) {
      if (!groups) throw UsageError("--groups is required when every output is a texture");
      shader_.launch(*groups, arguments_);
    } else {
      for (auto& [binding, result] :
           compute_with_buffers(arguments_, buffers_, shader_, {groups})) {
        const detail::HostArray host{result.bytes.data(), result.dtype,
                                     detail::Layout::contiguous(result.shape)};
        const Tensor array = detail::tensor_from_host(host, default_device());
        (has_suffix(paths_[binding], ".png") ? write_png : save)(paths_[binding], array);
      }
    }
    for (const Picture& picture : textures_) {
      if (!picture.path.empty()) save_texture(picture.path, picture.texture);
    }
  }

 private:
  struct Picture {
    BindingKey key;
    Texture texture;
    std::string path = {};  // Of an output.
  };

  void add_texture(const Output& output, const detail::ForeignShader::Slot& slot) {
    if (output.format != 0 || !slot.writes) {
      throw UsageError(
          fmt::format("--out {} is a texture, so it must be one that the shader writes, "
                      "with sizes alone, as in 1=480x640:b.png",
                      describe(output.key)));
    }
    const Texture blank = blank_texture(output.size, output.path, slot);
    const auto input = std::ranges::find(textures_, output.key, &Picture::key);
    if (input == textures_.end()) return textures_.push_back({output.key, blank, output.path});
    if (input->texture.shape() != blank.shape()) {
      throw ValueError(
          fmt::format("{} is an input of shape {}, and an output of shape {}.", slot.describe(),
                      to_string(input->texture.shape()), to_string(blank.shape())),
          "they are one texture: give them the same size.");
    }
    input->path = output.path;
  }

  const Shader& shader_;
  std::vector<ShaderArgument> arguments_;
  std::vector<Picture> textures_;
  std::vector<OutputSpec> buffers_;
  std::map<int, std::string> paths_;
};

}  // namespace

void run_shader(const RunRequest& request) {
  const ShaderOptions options = shader_options_in(request);
  const std::optional<Xyz> groups = counts_in("--groups", request.groups);
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<ShaderArgument> values;
  std::ranges::transform(request.inputs, std::back_inserter(inputs), input_in);
  std::ranges::transform(request.outputs, std::back_inserter(outputs), output_in);
  std::ranges::transform(request.values, std::back_inserter(values), value_in);
  std::ranges::transform(request.samplers, std::back_inserter(values), sampler_in);

  const Shader shader = read_shader(request.shader, options);
  const Scope scope = choose_device(shader, request.device).use();
  Job job(shader);
  for (const ShaderArgument& value : values) job.add(value);
  for (const Input& input : inputs) job.add(input);
  for (const Output& output : outputs) job.add(output);
  job.run(groups);
}

}  // namespace lanewise::cli
