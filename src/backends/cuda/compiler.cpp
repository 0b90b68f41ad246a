#include "backends/cuda/compiler.hpp"

#include <memory>

#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail::cuda {

std::string Compiler::compile(const std::string& source,
                              const std::vector<std::string>& options) const {
  Handle program = nullptr;
  if (create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != success) {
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
  if (run(program, static_cast<int>(arguments.size()), arguments.data()) != success) {
    const std::string text = fetch(log_size, log);
    throw CompileError(
        fmt::format("the GPU's compiler, version {}.{}, failed:\n{}", major, minor,
                    text.substr(0, text.find('\0'))),
        "correct the line that it names; if it does not know this GPU, install a newer toolkit.");
  }
  return fetch(binary_size, binary);
}

std::vector<std::string> toolkit_paths(const char* name, int newest_major, int oldest_major) {
  std::vector<std::string> candidates;
  for (int major = newest_major; major >= oldest_major; --major) {
    const std::string soname = fmt::format("lib{}.so.{}{}", name, major, major == 11 ? ".2" : "");
    candidates.push_back(soname);
    for (const std::string& root :
         {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")}) {
      if (!root.empty()) candidates.push_back(fmt::format("{}/lib64/{}", root, soname));
    }
  }
  return candidates;
}

Compiler load_nvrtc(int newest_major) {
  Compiler compiler;
  Library library("LANEWISE_NVRTC", toolkit_paths("nvrtc", newest_major, 11));
#define LANEWISE_COMPILER_LOAD(member, symbol, parameters) \
  library.require(compiler.member, #symbol);
  LANEWISE_COMPILER_FUNCTIONS(LANEWISE_COMPILER_LOAD)
#undef LANEWISE_COMPILER_LOAD
  compiler.error = library.error();
  if (library.ok()) compiler.version(&compiler.major, &compiler.minor);
  return compiler;
}

std::vector<std::string> nvrtc_options(const Compiler& compiler, int capability) {
  // The passes have fused what should be: NVRTC would fuse the rest, and change the bits.
  std::vector<std::string> options = {fmt::format("--gpu-architecture=sm_{}", capability),
                                      "--fmad=false", "--std=c++17", "-w"};
  // Leaves out built-in declarations that generated code never uses, which shortens a compilation.
  if (compiler.major * 100 + compiler.minor >= 1204) options.emplace_back("--minimal");
  return options;
}

std::vector<std::string> nvrtc_foreign_options(int capability) {
  return {fmt::format("--gpu-architecture=sm_{}", capability), "--std=c++17"};
}

}  // namespace lanewise::detail::cuda
