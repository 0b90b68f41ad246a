#include "backends/cuda/compiler.hpp"

#include <algorithm>
#include <memory>

#include "backends/cuda/toolkit.hpp"
#include "core/report.hpp"
#include "core/system.hpp"

namespace lanewise::detail::cuda {
namespace {

constexpr Status compiler_out_of_memory = 1;
constexpr std::string_view virtual_architecture = "--gpu-architecture=compute_";

std::string architecture_option(const Compiler& compiler, int capability) {
  if (builds_for_hopper(compiler, capability)) return "--gpu-architecture=sm_90a";
  const int known = compiler.architecture_for(capability);
  return known == capability || known == 0 ? fmt::format("--gpu-architecture=sm_{}", capability)
                                           : fmt::format("{}{}", virtual_architecture, known);
}

}  // namespace

int Compiler::architecture_for(int capability) const {
  int best = 0;
  for (const int known : architectures) best = known <= capability ? std::max(best, known) : best;
  return best;
}

std::string Compiler::compile(const std::string& source, const std::vector<std::string>& options,
                              std::span<const Header> headers) const {
  std::vector<const char*> names, texts;
  for (const Header& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  Handle program = nullptr;
  if (create(&program, source.c_str(), source_name, static_cast<int>(headers.size()), texts.data(),
             names.data()) != success) {
    throw OutOfMemory("the GPU's compiler could not start.", "free some host memory.");
  }
  const std::unique_ptr<Handle, Status (*)(Handle*)> owner(&program, destroy);
  const auto fetch = [&](Status (*size_of_text)(Handle, std::size_t*),
                         Status (*get)(Handle, char*)) {
    std::size_t size = 0;
    size_of_text(program, &size);
    std::string text(size, '\0');
    if (size != 0) get(program, text.data());
    return text;
  };
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());
  const Status status = run(program, static_cast<int>(arguments.size()), arguments.data());
  if (status == compiler_out_of_memory)
    throw OutOfMemory("the GPU's compiler ran out of memory.", "free some host memory.");
  if (status != success) {
    std::vector<std::string> fewer = options;
    if (std::erase(fewer, dispensable_option) != 0) return compile(source, fewer, headers);
    const std::string text = fetch(log_size, log);
    throw CompileError(
        fmt::format("the GPU's compiler, version {}.{}, failed:\n{}", major, minor,
                    text.substr(0, text.find('\0'))),
        "correct the line that it names; if it does not know this GPU, install a newer toolkit.");
  }
  const bool is_virtual = std::ranges::any_of(
      options, [](const std::string& option) { return option.starts_with(virtual_architecture); });
  return is_virtual ? fetch(ptx_size, ptx) : fetch(binary_size, binary);
}

std::string Compiler::path() const { return os::library_holding(reinterpret_cast<void*>(run)); }

Compiler load_nvrtc(int newest_major) {
  Compiler compiler;
  Library library("LANEWISE_NVRTC", toolkit_paths(nvrtc_library, newest_major));
#define LANEWISE_COMPILER_LOAD(member, symbol, parameters) \
  library.require(compiler.member, #symbol);
  LANEWISE_COMPILER_FUNCTIONS(LANEWISE_COMPILER_LOAD)
#undef LANEWISE_COMPILER_LOAD
  compiler.error = library.error();
  if (!library.ok()) return compiler;
  compiler.version(&compiler.major, &compiler.minor);
  // It opens this by its soname as it compiles, and some builds, such as 13.0's wheel, do not look
  // beside themselves.
  library.load_sibling(fmt::format("libnvrtc-builtins.so.{}.{}", compiler.major, compiler.minor));
  int count = 0;
  compiler.architecture_count(&count);
  compiler.architectures.resize(count);
  compiler.list_architectures(compiler.architectures.data());
  return compiler;
}

bool builds_for_hopper(const Compiler& compiler, int capability) {
  return capability == 90 && compiler.architecture_for(capability) == capability &&
         compiler.major * 100 + compiler.minor >= 1203;
}

std::vector<std::string> nvrtc_options(const Compiler& compiler, int capability) {
  // The passes have fused what should be: NVRTC would fuse the rest, and change the bits. In PTX
  // this option gives each operation a rounding of its own, which keeps the driver from fusing too.
  std::vector<std::string> options = {architecture_option(compiler, capability), "--fmad=false",
                                      "--std=c++17", "-w"};
  // Leaves out built-in declarations that generated code never uses, which shortens a compilation.
  if (compiler.major * 100 + compiler.minor >= 1204) options.emplace_back("--minimal");
  return options;
}

}  // namespace lanewise::detail::cuda
