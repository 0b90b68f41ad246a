#include "backends/cuda/foreign_compilers.hpp"

#include <fmt/format.h>

#include "backends/cuda/nvcc.hpp"
#include "backends/cuda/stand_ins.hpp"
#include "backends/cuda/toolkit.hpp"

namespace lanewise::detail::cuda {
namespace {

std::vector<Header> stand_ins(bool has_toolkit) {
  std::vector<Header> headers = common_stand_ins();
  if (!has_toolkit) headers.push_back({"cuda.h", "\n"});
#define LANEWISE_FROM_LIBCU(name) \
  {name, "#include <cuda/std/" name ">\nnamespace std { using namespace ::cuda::std; }\n"}
  headers.insert(headers.end(), {LANEWISE_FROM_LIBCU("type_traits"), LANEWISE_FROM_LIBCU("limits"),
                                 LANEWISE_FROM_LIBCU("utility")});
#undef LANEWISE_FROM_LIBCU
  return headers;
}

}  // namespace

std::vector<CudaCompiler> foreign_compilers(const Compiler& nvrtc, int capability) {
  const ToolkitFiles toolkit = find_toolkit_files(nvrtc.path(), nvrtc.major);
  const int architecture = nvrtc.architecture_for(capability);
  const std::vector<Header> headers = stand_ins(!toolkit.include.empty());
  Compiler compiler = nvrtc;
  compiler.source_name = "/dev/null/kernel.cu";  // So that the current folder is not searched.
  const auto compile = [=](const std::string& text, const std::vector<std::string>& folders,
                           CudaCompiler::Output output) {
    std::vector<std::string> options = {
        fmt::format("--gpu-architecture={}_{}",
                    output == CudaCompiler::Output::ptx ? "compute" : "sm", architecture),
        "--std=c++17", "--device-as-default-execution-space", "-w"};
    for (const std::vector<std::string>* list : {&folders, &toolkit.include}) {
      for (const std::string& folder : *list) options.push_back("--include-path=" + folder);
    }
    return compiler.compile(text, options, not_replaced(headers, folders));
  };
  std::vector<CudaCompiler> compilers = {
      {fmt::format("nvrtc {} sm_{} {}", stamp_of(nvrtc.path()), architecture, digest_of(headers)),
       toolkit.include, false, compile}};
  if (!toolkit.nvcc.empty()) compilers.push_back(nvcc_compiler(toolkit, architecture));
  for (CudaCompiler& each : compilers) each.needs_ptx = architecture != capability;
  return compilers;
}

}  // namespace lanewise::detail::cuda
