#include "backends/cuda/toolkit.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <mutex>

#include "core/library.hpp"
#include "core/process.hpp"

namespace lanewise::detail::cuda {
namespace {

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
    glob_t found{};
    glob((root + "/lib/python3*/site-packages").c_str(), 0, nullptr, &found);
    folders.insert(folders.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  return folders;
}

}  // namespace

std::vector<std::string> toolkit_paths(const ToolkitLibrary& library, int newest_major) {
  const std::vector<std::string> packages = package_folders();
  std::vector<std::string> candidates;
  for (int major = newest_major; major >= library.oldest_major; --major) {
    const std::string soname =
        fmt::format("lib{}.so.{}{}", library.name, major, major == 11 ? ".2" : "");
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

void set_package_folders(std::vector<std::string> folders) {
  const std::lock_guard lock(given_folders().mutex);
  given_folders().list = std::move(folders);
}

}  // namespace lanewise::detail::cuda
