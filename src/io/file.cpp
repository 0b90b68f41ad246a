#include "io/file.hpp"

#include <filesystem>
#include <random>

#include "core/report.hpp"
#include "core/system.hpp"
#include "lanewise/core/host_vector.hpp"
#include "lanewise/io/files.hpp"

namespace lanewise::detail::io {
namespace {

namespace fs = std::filesystem;

std::string last_system_error() { return std::generic_category().message(errno); }

/// The system would stop reading it there, and use another file.
void require_no_null(const std::string& path) {
  if (path.find('\0') == std::string::npos) return;
  throw FileError(fmt::format("a path has a null character after \"{}\".", path.c_str()),
                  "remove it.");
}

/// What a chain of links ends in, which need not exist.
fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int hops = 0; hops < 40 && fs::is_symlink(path, error); ++hops)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)), file_(nullptr, std::fclose) {
  require_no_null(path_);
  std::error_code error;
  // Before opening, which would wait for ever on a pipe without a writer.
  if (const fs::file_status status = fs::status(path_, error); !error && !is_regular_file(status))
    refuse("is not a regular file", "give the path of a file.");
  file_.reset(os::open_file(path_, "rb"));
  const std::int64_t size = file_ != nullptr ? os::size_of_file(file_.get()) : -1;
  if (size < 0)
    refuse("cannot be opened: " + last_system_error(), "check the path and its permissions.");
  left_ = size;
}

void InputFile::require(std::uint64_t bytes) const {
  if (bytes <= left_) return;
  refuse(fmt::format("is cut short: {} more bytes are needed, and it has {}", bytes, left_),
         "copy or write the file again.");
}

void InputFile::read(void* target, std::uint64_t bytes) {
  require(bytes);
  if (bytes != 0 && std::fread(target, 1, bytes, file_.get()) != bytes) {
    refuse(std::feof(file_.get()) != 0 ? "shrank while it was read"
                                       : "cannot be read: " + last_system_error(),
           "try again when nothing else is writing it.");
  }
  left_ -= bytes;
}

std::string InputFile::read(std::uint64_t bytes) {
  require(bytes);
  require_host_room(bytes);
  std::string text(bytes, '\0');
  read(text.data(), bytes);
  return text;
}

void InputFile::refuse(const std::string& problem, const std::string& fix) const {
  throw FileError(fmt::format("\"{}\" {}.", path_, problem), fix);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), file_(nullptr, std::fclose) {
  require_no_null(path_);
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  const bool exists = !error;
  errno = error.value();
  if (exists ? !os::may_write(path_) : errno != ENOENT) fail();
  if (exists && !is_regular_file(status)) {
    file_.reset(os::open_file(path_, "wb"));
    if (file_ == nullptr) fail();
    return;
  }
  const fs::path target = follow_links(path_);
  target_ = target;
  std::random_device source;
  const std::string name =
      target.parent_path() / fmt::format(".lanewise-{:08x}{:08x}.tmp", source(), source());
  file_.reset(os::open_file(name, "wbx"));
  if (file_ == nullptr) fail();
  temporary_ = name;
  // Some file systems have no permissions, and that is no reason to fail.
  if (exists) fs::permissions(name, status.permissions() & fs::perms::all, error);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void OutputFile::write(const void* source, std::uint64_t bytes) {
  if (bytes != 0 && std::fwrite(source, 1, bytes, file_.get()) != bytes) fail();
}

void OutputFile::commit() {
  if (std::fflush(file_.get()) != 0) fail();
  if (temporary_.empty()) return;
  if (!os::flush_to_disk(file_.get()) || std::fclose(file_.release()) != 0 ||
      std::rename(temporary_.c_str(), target_.c_str()) != 0)
    fail();
  temporary_.clear();
}

void OutputFile::fail() const {
  throw FileError(fmt::format("\"{}\" cannot be written: {}.", path_, last_system_error()),
                  "check that its folder exists, is writable and has room.");
}

}  // namespace lanewise::detail::io
