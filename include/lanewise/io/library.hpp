// Kernels and stencils in a file, which one program exports and another loads.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lanewise/compute/kernel.hpp"
#include "lanewise/grid/stencil.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::io {

struct LibraryState;

}  // namespace detail::io

/// The options of `Library::load`.
struct LoadOptions {
  /// Machine code in a file can do whatever a shared library can. Without it, the kernels are
  /// compiled from their verified IR.
  bool machine_code = true;
};

/// A handle to a loaded file, usable from any thread. Its kernels and stencils may outlive it.
class Library {
 public:
  /// Both verify the whole file, and throw `FileError` if it is damaged or from a newer format.
  static Library load(const std::string& path, const LoadOptions& options = {});
  /// The bytes may be freed as soon as it returns.
  static Library load(std::span<const std::byte> bytes, const LoadOptions& options = {});

  /// These throw `ValueError` if there is none of that name.
  Kernel kernel(const std::string& name) const;
  Stencil stencil(const std::string& name) const;

  /// The names, in the order in which they were exported.
  std::vector<std::string> kernels() const;
  std::vector<std::string> stencils() const;
  /// Those whose machine code was accepted. That of another release of Lanewise is ignored.
  std::vector<std::string> targets() const;

  // A handle is never empty, so it is copied even when moved.
  Library(const Library&) = default;
  Library& operator=(const Library&) = default;
  ~Library() = default;

  // Internal.
  explicit Library(std::shared_ptr<const detail::io::LibraryState> state)
      : state_(std::move(state)) {}
  const detail::io::LibraryState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::io::LibraryState> state_;
};

/// A kernel or a stencil, with the name that it gets in a file.
struct Exported {
  Exported(std::string its_name, const Kernel& its_kernel)
      : name(std::move(its_name)), kernel(its_kernel) {}
  Exported(std::string its_name, const Stencil& its_stencil)
      : name(std::move(its_name)), stencil(its_stencil) {}

  // Internal.
  std::string name;
  std::optional<Kernel> kernel;
  std::optional<Stencil> stencil;
  std::string notes;  // What a front end wants back. Python keeps its names for types there.
};

/// The machine code that a file gets.
struct ExportOptions {
  /// What to compile for, such as "cuda:sm_90" and "cpu:x86-64-v3". It need not be in this machine.
  std::vector<std::string> targets = {};
  /// Uses the library as its program will. It is called once for each target, with a default device
  /// that runs nothing and reads zeros, and the file gets the code for all that it launches.
  std::function<void(const Library&)> example = {};
};

/// Writes a file for `Library::load`. If that fails, an existing file stays as it was.
void export_kernels(const std::string& path, const std::vector<Exported>& contents,
                    const ExportOptions& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
