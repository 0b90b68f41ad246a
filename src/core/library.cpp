#include "core/library.hpp"

#include "core/host_memory.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "core/system.hpp"

namespace lanewise::detail {
namespace {

constexpr std::size_t largest_library = std::size_t{1} << 30;

}  // namespace

Library::Library(const char* override_variable, const std::vector<std::string>& candidates) {
  const std::string forced = environment(override_variable);
  for (const std::string& candidate : forced.empty() ? candidates : std::vector{forced}) {
    std::string failure;
    handle_ = os::open_library(candidate, failure);
    if (handle_ != nullptr) {
      name_ = candidate;
      error_.clear();
      return;
    }
    if (error_.empty()) error_ = failure;
    // The loader's words are the same for a file system that forbids execution.
    if (failure.find(" map ") != std::string::npos && !host_can_map(largest_library)) {
      throw OutOfMemory(fmt::format("{} does not fit this process's address space.", candidate),
                        "free some arrays, or raise the limit that ulimit -v sets.");
    }
  }
  if (error_.empty()) error_ = "no library to load";
}

void Library::load_sibling(const std::string& file) const {
  const std::size_t slash = name_.rfind('/');
  std::string ignored;
  if (slash != std::string::npos) os::open_library(name_.substr(0, slash + 1) + file, ignored);
}

void* Library::find(const char* symbol) const {
  return handle_ == nullptr ? nullptr : os::find_symbol(handle_, symbol);
}

void* Library::find_required(const char* symbol) {
  void* address = find(symbol);
  if (address == nullptr && ok()) error_ = name_ + " lacks the function " + symbol;
  return address;
}

std::string own_directory() {
  const std::string path = os::library_holding(reinterpret_cast<void*>(&own_directory));
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

}  // namespace lanewise::detail
