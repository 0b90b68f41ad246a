// Calls of built-in functions that wgpu-native or a driver lacks, or gets wrong.
#pragma once

#include "compute/foreign/wgsl/printer.hpp"
#include "compute/foreign/wgsl/spelling.hpp"

namespace lanewise::detail::foreign::wgsl {

class BuiltinCalls {
 public:
  BuiltinCalls(Semantics& semantics, const Spelling& spelling, Printer& printer)
      : semantics_(semantics), spelling_(spelling), printer_(printer) {}

  /// Returns false for a call that needs no change.
  bool print(const Node& call);
  /// The functions that those calls need.
  std::string substitutes() const;

 private:
  /// With text around one of its children.
  void print_wrapped(const Node& call, std::size_t child, std::string_view before,
                     std::string_view after);
  bool print_on_depths(const Node& call);

  Semantics& semantics_;
  const Spelling& spelling_;
  Printer& printer_;
  std::set<std::string_view> substituted_;
};

}  // namespace lanewise::detail::foreign::wgsl
