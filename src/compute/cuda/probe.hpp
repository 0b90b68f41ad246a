// Has the compiler tell a kernel's signature. Templates before the user's text work out facts about
// types, and lines after it leave those facts in the binary.
#pragma once

#include <string>

#include "compute/cuda/binary.hpp"
#include "compute/cuda/names.hpp"
#include "runtime/driver/type_set.hpp"

namespace lanewise::detail::cuda_source {

/// The type of a parameter or a variable.
struct Type {
  enum class Kind : std::uint8_t { number, record, pointer, reference };

  Kind kind = Kind::number;
  /// These four are of what a pointer or a reference leads to. An unknown size is 0.
  bool is_const = false;
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  TypeSet scalars = {};  // Empty if they are not known.
  /// The size of a struct, or of one in an array of them; else 0.
  std::uint64_t record_size = 0;
  std::string spelling = {};  // Empty if it is too long to be read back.

  bool is_by_value() const { return kind == Kind::number || kind == Kind::record; }
};

/// What goes before the user's macros and text.
extern const char* const probe_templates;

/// What goes after the text, to ask about a kernel, or about variables as if they were parameters
/// that refer to them.
std::string probe_kernel(const FunctionName& kernel);
std::string probe_variables(std::span<const std::string> names);

/// The answers. They throw `CompileError` if the binary lacks them.
std::vector<Type> probed_types(const Symbols& symbols);
std::string probed_kernel(const Symbols& symbols);

/// A macro with which the compiler fails, and quotes the parameters of each function of this name.
std::string probe_declarations(const std::string& name);
/// The last list of `count` parameters in its log, or none.
std::vector<std::string> probed_declarations(std::string_view log, std::size_t count);

/// A macro that puts a marker beside an extern "C" kernel, whose own symbol hides its namespace.
std::string probe_namespace(const std::string& name);
/// Such as "ocean::", or "".
std::string probed_namespace(const Symbols& symbols);

}  // namespace lanewise::detail::cuda_source
