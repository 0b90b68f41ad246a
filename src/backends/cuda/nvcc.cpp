#include "backends/cuda/nvcc.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/process.hpp"
#include "core/system.hpp"
#include "lanewise/core/error.hpp"

namespace lanewise::detail::cuda {
namespace {

namespace fs = std::filesystem;

/// Deep enough that the source's `#include "../../name.h"` finds nothing of anyone else's.
constexpr const char* source_path = "a/b/c/d/e/f/kernel.cu";

[[noreturn]] void fail_to_start(const std::string& reason) {
  throw CompileError(fmt::format("nvcc could not be started: {}.", reason),
                     "check that TMPDIR names a folder that can be written.");
}

class WorkFolder {
 public:
  WorkFolder() {
    std::string name = (fs::temp_directory_path() / "lanewise-nvcc-").string();
    if (!os::make_private_folder(name)) fail_to_start(std::generic_category().message(errno));
    path = fs::absolute(name);
  }
  ~WorkFolder() {
    std::error_code error;
    fs::remove_all(path, error);
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  std::string read(const char* name) const {
    std::ostringstream text;
    text << std::ifstream(path / name, std::ios::binary).rdbuf();
    return text.str();
  }

  /// Whether the command succeeded. What it prints goes to the file "log".
  bool run(std::vector<std::string> command) const {
    // The file stands in for the exit status, which is lost in a process that ignores SIGCHLD.
    constexpr const char* script = R"(cd "$0" && TMPDIR=. "$@" </dev/null >log 2>&1 && : >done)";
    command.insert(command.begin(), path.string());
    if (const int error = os::run_script(script, std::move(command)))
      fail_to_start(std::generic_category().message(error));
    return exists(path / "done");
  }

  fs::path path;
};

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

std::string run_nvcc(std::vector<std::string> command, const std::string& text,
                     const std::vector<std::string>& folders) try {
  const WorkFolder work;
  create_directories((work.path / source_path).parent_path());
  if (!(std::ofstream(work.path / source_path, std::ios::binary) << text << std::flush))
    fail_to_start("its source could not be written");
  // nvcc hands its arguments to a shell, so it is given links whose names are plain.
  const auto link = [](std::size_t k) { return fmt::format("include-{}-link", k); };
  for (std::size_t k = 0; k < folders.size(); ++k) {
    create_directory_symlink(folders[k], work.path / link(k));
    command.push_back("-I" + link(k));
  }
  command.insert(command.end(), {source_path, "-o", "output"});
  if (work.run(std::move(command))) return work.read("output");
  std::string log = work.read("log");
  replace_all(log, source_path, "kernel.cu");
  for (std::size_t k = 0; k < folders.size(); ++k) replace_all(log, link(k), folders[k]);
  throw CompileError("nvcc failed:\n" + log, "correct the line that it names.");
} catch (const fs::filesystem_error& error) {
  fail_to_start(error.what());
}

}  // namespace

CudaCompiler nvcc_compiler(const ToolkitFiles& toolkit, int architecture) {
  std::string id = fmt::format("nvcc {} sm_{}", stamp_of(toolkit.nvcc), architecture);
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"})
    id += "\n" + environment(name);
  std::vector<std::string> searched = toolkit.include;
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
    std::istringstream list(environment(name));
    for (std::string folder; std::getline(list, folder, ':');) searched.push_back(folder);
  }
  searched.insert(searched.end(), {"/usr/local/include", "/usr/include"});
  const auto compile = [=](const std::string& text, const std::vector<std::string>& folders,
                           CudaCompiler::Output output) {
    return run_nvcc({toolkit.nvcc, output == CudaCompiler::Output::ptx ? "-ptx" : "-cubin",
                     fmt::format("-arch=sm_{}", architecture), "-std=c++17", "-w",
                     "--expt-relaxed-constexpr", "--extended-lambda"},
                    text, folders);
  };
  return {id, searched, false, compile};
}

}  // namespace lanewise::detail::cuda
