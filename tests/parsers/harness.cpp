#include "parsers/harness.hpp"

#include <unistd.h>

#include <fstream>

#include "lanewise/core/error.hpp"

namespace parsers {

namespace fs = std::filesystem;

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("this does not hold: " + std::string(property));
}

bool accepts(const std::function<void()>& parse) {
  try {
    parse();
    return true;
  } catch (const lanewise::Error& error) {
    const std::string_view message = error.what();
    require(message.find("\nFix: ") != std::string_view::npos && message.ends_with('.'),
            "an error ends in a fix: " + std::string(message));
    require(!message.starts_with("internal error"), message);
    return false;
  }
}

const fs::path& scratch_folder() {
  struct Folder {
    Folder() {
      std::string name = fs::temp_directory_path() / "lanewise-parsers-XXXXXX";
      require(mkdtemp(name.data()) != nullptr, "a temporary folder can be made");
      path = name;
    }
    ~Folder() {
      std::error_code ignored;
      fs::remove_all(path, ignored);
    }
    fs::path path;
  };
  static const Folder folder;
  return folder.path;
}

void write_file(const fs::path& path, std::string_view bytes) {
  fs::remove(path);  // Overwriting would make ext4 wait for the disk.
  std::ofstream file(path, std::ios::binary);
  require(!(file << bytes << std::flush).fail(), "a temporary file can be written");
}

}  // namespace parsers
