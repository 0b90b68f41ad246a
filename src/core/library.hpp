// Loading shared libraries at run time, so that one binary runs with or without them.
#pragma once

#include <string>
#include <vector>

namespace lanewise::detail {

/// A loaded library. It is never unloaded, because drivers keep threads and exit handlers.
class Library {
 public:
  /// Loads the first of `candidates`, each a soname or a path, that can be loaded. If the
  /// environment variable `override_variable` is set, it names the only candidate. Throws
  /// `OutOfMemory` if one is there, and does not fit.
  Library(const char* override_variable, const std::vector<std::string>& candidates);

  /// Whether it was loaded, and has every symbol that `require` has asked for.
  bool ok() const { return error_.empty(); }
  const std::string& error() const { return error_; }
  /// The candidate that was loaded.
  const std::string& name() const { return name_; }

  /// Loads a file from the same folder, if it is there, so that this library finds it by its
  /// soname.
  void load_sibling(const std::string& file) const;

  /// The address of a symbol, or null.
  void* find(const char* symbol) const;

  /// Sets a function pointer. A missing symbol makes `ok()` false.
  template <class Function>
  void require(Function*& pointer, const char* symbol) {
    pointer = reinterpret_cast<Function*>(find_required(symbol));
  }

 private:
  void* find_required(const char* symbol);

  void* handle_ = nullptr;
  std::string name_;
  std::string error_;
};

/// The directory that holds the Lanewise library itself.
std::string own_directory();

}  // namespace lanewise::detail
