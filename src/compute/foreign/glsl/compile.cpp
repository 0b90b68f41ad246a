#include "compute/foreign/glsl/compile.hpp"

#include <fmt/format.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <filesystem>
#include <fstream>
#include <list>
#include <sstream>

#include "core/report.hpp"
#include "core/stack.hpp"
#include "core/text.hpp"

namespace lanewise::detail::foreign::glsl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_bytes = 4 << 20;  // With each file counted whenever it is included.
constexpr std::size_t most_include_depth = 64;
constexpr std::size_t most_messages = 10;
constexpr const char* own_name = "source";

/// glslang counts lines by their line feeds, and GLSL also ends one at a lone carriage return.
std::string whole_lines(const std::string& text) {
  return with_line_feeds(without_byte_order_mark(text)) + "\n";
}

class Includes : public glslang::TShader::Includer {
 public:
  Includes(const std::vector<std::string>& folders, std::size_t bytes)
      : folders_(folders), bytes_(bytes) {}

  /// glslang goes on to `includeSystem` if this finds nothing.
  IncludeResult* includeLocal(const char* name, const char* from, std::size_t depth) override {
    if (from == std::string_view(own_name)) return nullptr;
    return open(fs::path(from).parent_path() / name, depth);
  }

  IncludeResult* includeSystem(const char* name, const char* /*from*/, std::size_t depth) override {
    for (const std::string& folder : folders_) {
      if (IncludeResult* const found = open(fs::path(folder) / name, depth)) return found;
    }
    if (missing.empty()) missing = name;
    return nullptr;
  }

  void releaseInclude(IncludeResult* /*result*/) override {}

  bool is_too_long() const { return bytes_ > most_bytes; }

  std::string missing;
  bool is_too_deep = false;

 private:
  IncludeResult* open(const fs::path& path, std::size_t depth) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);  // Only a regular file has one.
    if (error) return nullptr;
    is_too_deep |= depth > most_include_depth;
    bytes_ += std::min<std::uintmax_t>(size, most_bytes) + 64;
    std::ifstream file(path, std::ios::binary);
    if (is_too_deep || is_too_long() || !file) return nullptr;
    const std::string& text =
        texts_.emplace_back(whole_lines({std::istreambuf_iterator(file), {}}));
    return &results_.emplace_back(path.lexically_normal().string(), text.data(), text.size(),
                                  nullptr);
  }

  const std::vector<std::string>& folders_;
  std::size_t bytes_;
  std::list<std::string> texts_;
  std::list<IncludeResult> results_;
};

/// From "ERROR: source:3: 'x' : undeclared identifier" to "line 3: 'x' : undeclared identifier".
std::string tidy(const std::string& log) {
  std::vector<std::string> messages;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line) && messages.size() < most_messages;) {
    if (!line.starts_with("ERROR: ") || line.find("compilation terminated") != line.npos ||
        line.find("No code generated") != line.npos) {
      continue;
    }
    line = line.substr(7, line.find_last_not_of(' ') - 6);
    const std::string own = std::string(own_name) + ":";
    messages.push_back(line.starts_with(own) ? "line " + line.substr(own.size()) : line);
  }
  return messages.empty() ? log : fmt::format("{}", fmt::join(messages, "\n"));
}

/// The device's limits are checked when the pipeline is made.
TBuiltInResource without_limits() {
  TBuiltInResource limits = *GetDefaultResources();
  limits.maxComputeWorkGroupSizeZ = limits.maxComputeWorkGroupSizeX;
  limits.maxAtomicCounterBindings = 64;
  return limits;
}

void check_includes(const std::string& subject, const Includes& includes,
                    const ShaderOptions& options) {
  if (includes.is_too_long()) {
    throw Unsupported(fmt::format("{} has more than {} bytes of source, with what it includes.",
                                  subject, most_bytes),
                      "keep large tables in buffers.");
  }
  if (includes.is_too_deep) {
    throw CompileError(
        fmt::format("{} nests #include more than {} deep.", subject, most_include_depth),
        "guard each file against including itself.");
  }
  if (includes.missing.empty()) return;
  throw CompileError(
      fmt::format("{} includes \"{}\", which {}.", subject, includes.missing,
                  options.include.empty()
                      ? "it has no folder to look in for"
                      : fmt::format("is not in {}", fmt::join(options.include, " or "))),
      "add its folder to .include.");
}

std::set<std::string> find_unnumbered(glslang::TProgram& program) {
  std::set<std::string> names;
  if (!program.buildReflection(EShReflectionSeparateBuffers)) return names;
  const auto note = [&](const glslang::TObjectReflection& object) {
    if (object.getBinding() < 0) names.insert(object.name.substr(0, object.name.find('[')));
  };
  for (int k = 0; k < program.getNumUniformBlocks(); ++k) note(program.getUniformBlock(k));
  for (int k = 0; k < program.getNumBufferBlocks(); ++k) note(program.getBufferBlock(k));
  for (int k = 0; k < program.getNumUniformVariables(); ++k) {
    if (program.getUniform(k).index < 0) note(program.getUniform(k));  // It is in no block.
  }
  return names;
}

Compiled compile_here(const ForeignShader& shader, const ShaderOptions& options, bool as_opengl) {
  // glslang 12's own versions of these two can give an int to an operation on a uint.
  std::string preamble =
      "#extension GL_GOOGLE_include_directive : enable\n"
      "#define atomicCounterIncrement(counter) atomicAdd(counter, 1u)\n"
      "#define atomicCounterDecrement(counter) (atomicAdd(counter, ~0u) - 1u)\n";
  for (const auto& [name, text] : options.defines)
    preamble += fmt::format("#define {} {}\n", name, text);
  const std::string source = whole_lines(shader.source);
  Includes includes(options.include, source.size() + preamble.size());
  check_includes(shader.describe(), includes, options);

  glslang::TShader unit(EShLangCompute);
  const char* const text = source.c_str();
  const int length = static_cast<int>(source.size());
  unit.setStringsWithLengthsAndNames(&text, &length, &own_name, 1);
  unit.setPreamble(preamble.c_str());
  unit.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  unit.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  unit.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  if (as_opengl) unit.setEnvInputVulkanRulesRelaxed();
  unit.setAutoMapBindings(true);
  unit.setAutoMapLocations(true);
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  const auto refuse = [&](const std::string& log) {
    check_includes(shader.describe(), includes, options);
    throw CompileError(fmt::format("{} did not compile: {}", shader.describe(), tidy(log)),
                       "correct the shader.");
  };
  const TBuiltInResource limits = without_limits();
  if (!unit.parse(&limits, 450, false, rules, includes)) refuse(unit.getInfoLog());
  glslang::TProgram program;
  program.addShader(&unit);
  if (!program.link(rules)) refuse(program.getInfoLog());

  Compiled compiled;
  spv::SpvBuildLogger logger;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), compiled.words, &logger);
  // It writes something in place of what it cannot translate.
  const std::string remarks = logger.getAllMessages();
  if (remarks.find("functionality") != remarks.npos || remarks.find("error") != remarks.npos)
    refuse(remarks);
  compiled.unnumbered = find_unnumbered(program);
  return compiled;
}

}  // namespace

Compiled compile(const ForeignShader& shader, const ShaderOptions& options) {
  [[maybe_unused]] static const bool ready = glslang::InitializeProcess();
  Compiled compiled;
  // glslang recurses along a sum, and takes several hundred bytes for each of its terms.
  const std::size_t bytes = shader.source.size() + (options.include.empty() ? 0 : most_bytes / 8);
  on_new_thread(16 * stack_to_compile(std::min(bytes, most_bytes)), [&] {
    // With OpenGL's declarations allowed, glslang 15 miscompiles a sampler made from parameters.
    try {
      compiled = compile_here(shader, options, false);
    } catch (const CompileError&) {
      compiled = compile_here(shader, options, true);
    }
  });
  return compiled;
}

}  // namespace lanewise::detail::foreign::glsl
