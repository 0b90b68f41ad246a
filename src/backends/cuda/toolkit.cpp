#include "backends/cuda/toolkit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "core/library.hpp"
#include "core/process.hpp"

namespace lanewise::detail::cuda {
namespace {

namespace fs = std::filesystem;

struct PackageFolders {
  std::mutex mutex;
  std::vector<std::string> list;
};

PackageFolders& given_folders() {
  static auto& instance = *new PackageFolders;  // A device may be opened at exit.
  return instance;
}

/// A program that is not Python's still has the wheels beside Lanewise's own, and those of the
/// active environment.
std::vector<std::string> package_folders() {
  const std::lock_guard lock(given_folders().mutex);
  std::vector<std::string> folders = given_folders().list;
  folders.push_back(own_directory() + "/..");
  for (const std::string& root : {environment("VIRTUAL_ENV"), environment("CONDA_PREFIX")}) {
    if (root.empty()) continue;
    std::vector<std::string> found;
    std::error_code error;
    for (std::filesystem::directory_iterator each(root + "/lib", error), end; !error && each != end;
         each.increment(error)) {
      if (each->path().filename().string().starts_with("python3"))
        found.push_back(each->path() / "site-packages");
    }
    std::ranges::sort(found);
    folders.insert(folders.end(), found.begin(), found.end());
  }
  return folders;
}

}  // namespace

std::vector<std::string> toolkit_paths(const ToolkitLibrary& library, int newest_major) {
  const std::vector<std::string> packages = package_folders();
  std::vector<std::string> candidates;
  for (int major = newest_major; major >= library.oldest_major; --major) {
    const std::string soname =
        fmt::format("lib{}.so.{}{}", library.name, major - library.lag, major == 11 ? ".2" : "");
    candidates.push_back(soname);
    for (const std::string& root :
         {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")}) {
      if (!root.empty()) candidates.push_back(fmt::format("{}/lib64/{}", root, soname));
    }
    // From CUDA 13, all the wheels of a major version share one folder.
    for (const std::string& folder : packages) {
      candidates.push_back(fmt::format("{}/nvidia/cu{}/lib/{}", folder, major, soname));
      candidates.push_back(fmt::format("{}/nvidia/{}/lib/{}", folder, library.wheel, soname));
    }
  }
  return candidates;
}

ToolkitFiles find_toolkit_files(const std::string& nvrtc_path, int major) {
  // The loaded NVRTC's own installation comes first, and then any other of its major version.
  std::vector<std::string> libraries = toolkit_paths({"nvrtc", "cuda_nvrtc", major}, major);
  libraries.front() = nvrtc_path;
  ToolkitFiles files;
  std::error_code error;
  const std::string chosen = environment("LANEWISE_NVCC");
  const auto try_nvcc = [&](const fs::path& path) {
    if (files.nvcc.empty() && is_regular_file(path, error)) files.nvcc = canonical(path, error);
  };
  const auto try_headers = [&](const fs::path& folder, const char* sign) {
    if (!exists(folder / sign, error)) return;
    const std::string real = canonical(folder, error);
    if (std::ranges::count(files.include, real) == 0) files.include.push_back(real);
  };
  try_nvcc(chosen);
  for (const std::string& library : libraries) {
    const fs::path root = fs::canonical(library, error).parent_path().parent_path();
    if (error) continue;
    // Debian's libraries are one folder deeper, and the toolkit's own two, in targets/.
    for (const char* up : {".", "..", "../.."}) {
      if (chosen.empty()) try_nvcc(root / up / "bin/nvcc");
    }
    if (!files.include.empty()) continue;
    for (const char* folder : {"include", "../include", "../cuda_runtime/include"})
      try_headers(root / folder, "cuda_fp16.h");
    if (files.include.empty()) continue;
    try_headers(root / "include/cccl", "cuda");
    for (const char* wheel : {"cuda_cccl", "cuda_nvcc", "curand"})
      try_headers(root / ".." / wheel / "include", ".");
  }
  return files;
}

std::string stamp_of(const std::string& path) {
  std::error_code error;
  return fmt::format("{} {} {}", fs::canonical(path, error).string(), fs::file_size(path, error),
                     fs::last_write_time(path, error).time_since_epoch().count());
}

void set_package_folders(std::vector<std::string> folders) {
  const std::lock_guard lock(given_folders().mutex);
  given_folders().list = std::move(folders);
}

}  // namespace lanewise::detail::cuda
