#include "core/library.hpp"

#include <dlfcn.h>

#include "core/process.hpp"

namespace lanewise::detail {

Library::Library(const char* override_variable, const std::vector<std::string>& candidates) {
  const std::string forced = environment(override_variable);
  for (const std::string& candidate : forced.empty() ? candidates : std::vector{forced}) {
    handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) {
      name_ = candidate;
      error_.clear();
      return;
    }
    if (error_.empty()) error_ = dlerror();
  }
  if (error_.empty()) error_ = "no library to load";
}

void* Library::find(const char* symbol) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, symbol);
}

void* Library::find_required(const char* symbol) {
  void* address = find(symbol);
  if (address == nullptr && ok()) error_ = name_ + " lacks the function " + symbol;
  return address;
}

std::string own_directory() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&own_directory), &info) == 0) return ".";
  const std::string path = info.dli_fname;
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

}  // namespace lanewise::detail
