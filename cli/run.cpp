// `lanewise run`.
#include <charconv>
#include <cstring>
#include <lanewise/lanewise.hpp>

#include "commands.hpp"
#include "compute/shader_state.hpp"
#include "core/report.hpp"
#include "io/file.hpp"

namespace lanewise::cli {
namespace {

/// The text of one option, read from left to right.
class Reader {
 public:
  Reader(const char* option, const std::string& text, const char* form)
      : rest(text),
        complaint_(fmt::format("{} is given \"{}\", which is not {}", option, text, form)) {}

  [[noreturn]] void fail() const { throw UsageError(complaint_); }

  bool accept(char letter) {
    const bool found = rest.starts_with(letter);
    if (found) rest.remove_prefix(1);
    return found;
  }
  /// Passes `letter` too. There must be text on both sides of it.
  std::string until(char letter) {
    const std::size_t end = rest.find(letter);
    if (end == 0 || end == std::string_view::npos || end + 1 == rest.size()) fail();
    return std::string(std::exchange(rest, rest.substr(end + 1)).substr(0, end));
  }
  template <class T>
  T number() {
    T value{};
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc()) fail();
    rest.remove_prefix(end - rest.data());
    return value;
  }

  std::string_view rest;

 private:
  std::string complaint_;
};

std::optional<Xyz> counts_in(const char* option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  Reader reader(option, text, "X, X,Y or X,Y,Z");
  const auto x = reader.number<std::int64_t>();
  const auto y = reader.accept(',') ? reader.number<std::int64_t>() : 1;
  const auto z = reader.accept(',') ? reader.number<std::int64_t>() : 1;
  if (!reader.rest.empty()) reader.fail();
  return Xyz{x, y, z};
}

ShaderConstant constant_in(const std::string& text) {
  Reader reader("--constant", text, "NAME=NUMBER, NAME=true or NAME=false");
  const std::string name = reader.until('=');
  if (reader.rest == "true" || reader.rest == "false")
    return {name, reader.rest == "true" ? 1.0 : 0.0};
  const auto value = reader.number<double>();
  if (!reader.rest.empty()) reader.fail();
  return {name, value};
}

std::pair<detail::BindingKey, std::string> input_in(const std::string& text) {
  Reader reader("--in", text, "BINDING=FILE or GROUP.BINDING=FILE");
  detail::BindingKey key = reader.number<int>();
  if (reader.accept('.')) key = {key.binding, reader.number<int>()};
  if (!reader.accept('=') || reader.rest.empty()) reader.fail();
  return {key, std::string(reader.rest)};
}

std::pair<OutputSpec, std::string> output_in(const std::string& text) {
  Reader reader("--out", text, "BINDING=SIZE:FILE, as in 1=100xf:b.npy");
  const auto binding = reader.number<int>();
  if (!reader.accept('=')) reader.fail();
  const std::string size = reader.until(':');
  const bool in_bytes = size.find_first_not_of("0123456789") == std::string::npos;
  try {
    return {OutputSpec(binding, in_bytes ? size + "xB" : size), std::string(reader.rest)};
  } catch (const ValueError&) {
    reader.fail();
  }
}

Shader read_shader(const std::string& path, const ShaderOptions& options) {
  detail::io::InputFile file(path);
  const std::string text = file.read(file.bytes_left());
  if (path.ends_with(".spv") || text.starts_with("\x03\x02\x23\x07")) {
    if (text.size() % 4 != 0)
      file.refuse("is not a whole number of SPIR-V words", "compile it again.");
    std::vector<std::uint32_t> words(text.size() / 4);
    if (!text.empty()) std::memcpy(words.data(), text.data(), text.size());
    return Shader::spirv(words, options);
  }
  if (text.find('\0') != std::string::npos) file.refuse("is not UTF-8 text", "save it as UTF-8.");
  if (path.ends_with(".wgsl")) return Shader::wgsl(text, options);
  if (path.ends_with(".cu") || path.ends_with(".cuh")) return Shader::cuda(text, options);
  file.refuse("is in no known language", "end its name in .wgsl, .spv or .cu.");
}

Device choose_device(const Shader& shader, const std::string& name) {
  if (name.empty()) return Device(shader.state().choose_device({}));
  const Device named(name);
  const Scope scope = named.use();
  if (Device(shader.state().choose_device({})) == named) return named;
  throw Unsupported(fmt::format("{} cannot run on {}.", shader.state().describe(), named.name()),
                    "run WGSL and SPIR-V on a webgpu device, and CUDA on a cuda device.");
}

}  // namespace

void run_shader(const RunRequest& request) {
  ShaderOptions options{.entry = request.entry, .block = counts_in("--block", request.block)};
  for (const std::string& text : request.constants) options.constants.push_back(constant_in(text));
  const std::optional<Xyz> groups = counts_in("--groups", request.groups);
  std::vector<std::pair<detail::BindingKey, std::string>> sources;
  for (const std::string& text : request.inputs) sources.push_back(input_in(text));
  std::vector<OutputSpec> outputs;
  std::map<int, std::string> paths;
  for (const std::string& text : request.outputs) {
    const auto [output, path] = output_in(text);
    outputs.push_back(output);
    paths[output.binding()] = path;
  }

  const Shader shader = read_shader(request.shader, options);
  const Device device = choose_device(shader, request.device);
  const Scope scope = device.use();
  std::vector<ShaderArgument> inputs;
  for (const auto& [key, path] : sources)
    inputs.emplace_back(key, detail::BoundData{.array = contiguous(load(path)).evaluated()});
  for (auto& [binding, result] : compute_with_buffers(inputs, outputs, shader, {groups})) {
    const detail::HostArray host{result.bytes.data(), result.dtype,
                                 detail::Layout::contiguous(result.shape)};
    save(paths[binding], detail::tensor_from_host(host, device));
  }
}

}  // namespace lanewise::cli
