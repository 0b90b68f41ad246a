// A folder of made-up files, which stands in for a part of the system.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace lanewise::tests {

class ScratchFolder {
 public:
  ScratchFolder() { EXPECT_NE(mkdtemp(path.data()), nullptr); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  /// `name` starts with a slash. The folders above it are made.
  std::string place_for(const std::string& name) const {
    std::filesystem::create_directories(std::filesystem::path(path + name).parent_path());
    return path + name;
  }
  void write(const std::string& name, const std::string& text) const {
    std::ofstream(place_for(name)) << text << '\n';
  }

  std::string path = testing::TempDir() + "lanewise-XXXXXX";
};

}  // namespace lanewise::tests
