#include "core/library.hpp"

#include <dlfcn.h>
#ifdef __linux__
#include <link.h>
#endif

#include "core/host_memory.hpp"
#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

constexpr std::size_t largest_library = std::size_t{1} << 30;

}  // namespace

Library::Library(const char* override_variable, const std::vector<std::string>& candidates) {
  const std::string forced = environment(override_variable);
  for (const std::string& candidate : forced.empty() ? candidates : std::vector{forced}) {
    handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) {
      name_ = candidate;
      error_.clear();
      return;
    }
    const std::string failure = dlerror();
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
  if (slash != std::string::npos)
    dlopen((name_.substr(0, slash + 1) + file).c_str(), RTLD_LAZY | RTLD_LOCAL);
}

void* Library::find(const char* symbol) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, symbol);
}

void* Library::find_required(const char* symbol) {
  void* address = find(symbol);
  if (address == nullptr && ok()) error_ = name_ + " lacks the function " + symbol;
  return address;
}

void keep_libraries_loaded() {
#ifdef __linux__
  // Opening one during the walk would take the loader's locks in the wrong order.
  std::vector<std::string> names;
  const auto note = [](dl_phdr_info* library, std::size_t, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &names);
  for (const std::string& name : names)
    dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

std::string own_directory() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&own_directory), &info) == 0) return ".";
  const std::string path = info.dli_fname;
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

}  // namespace lanewise::detail
