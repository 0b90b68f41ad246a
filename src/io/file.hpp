// Reading a file, and replacing one safely. Every failure is a `FileError` that names the path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

#include "lanewise/core/export.hpp"

namespace lanewise::detail::io {

using FileHandle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// A regular file, so that its size is known before anything is allocated for it.
class LANEWISE_EXPORT InputFile {
 public:
  explicit InputFile(std::string path);

  std::uint64_t bytes_left() const { return left_; }
  /// Throws if it has fewer.
  void read(void* target, std::uint64_t bytes);
  std::string read(std::uint64_t bytes);

  /// `problem` follows the path, as in "is cut short".
  [[noreturn]] void refuse(const std::string& problem, const std::string& fix) const;

 private:
  void require(std::uint64_t bytes) const;

  std::string path_;
  FileHandle file_;
  std::uint64_t left_ = 0;
};

/// It is written under another name, and takes the path's place only when it is whole and on the
/// disk. A link is followed, and a pipe or a device is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(const void* source, std::uint64_t bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;
  std::string temporary_;
  FileHandle file_;
};

}  // namespace lanewise::detail::io
