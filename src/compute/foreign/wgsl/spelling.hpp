// Writes names, types and values into a shader, so that none of its own names can hide them.
#pragma once

#include "compute/foreign/wgsl/semantics.hpp"

namespace lanewise::detail::foreign::wgsl {

class Spelling {
 public:
  explicit Spelling(const Module& module);

  /// A name that the shader does not use.
  std::string own(std::string_view name) const { return prefix_ + std::string(name); }
  /// It is changed if it hides a global, or a name of the language that a rewrite may need.
  std::string name_of(const Node& declaration) const;
  /// These two give "" for the structs that built-in functions return, which have no names.
  std::string type(const Type& type) const;
  std::string value(const Value& value) const;

 private:
  bool write(const Type& part, const Number*& next, std::string& text) const;

  const Module& module_;
  std::string prefix_;
};

}  // namespace lanewise::detail::foreign::wgsl
