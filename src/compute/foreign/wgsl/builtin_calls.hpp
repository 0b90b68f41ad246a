// Built-in functions and operators that wgpu-native or a driver lacks, or gets wrong.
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
  /// The same for a `%` or a `%=`.
  bool print_remainder(const Node& node);
  /// The functions that those calls need.
  std::string substitutes() const;

 private:
  void print_target(const Node& target);
  bool print_on_depths(const Node& call);

  Semantics& semantics_;
  const Spelling& spelling_;
  Printer& printer_;
  std::map<std::string, std::string> substitutes_;  // By name.
};

}  // namespace lanewise::detail::foreign::wgsl
