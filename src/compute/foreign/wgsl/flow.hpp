// Where control can go from a statement.
#pragma once

#include "compute/foreign/wgsl/module.hpp"

namespace lanewise::detail::foreign::wgsl {

inline bool is_loop(const Node& node) {
  return node.kind == Node::Kind::statement &&
         (node.text == "loop" || node.text == "for" || node.text == "while");
}

/// Whether control can reach the end of a block, by the specification's analysis.
bool reaches_end(const Node& block);

}  // namespace lanewise::detail::foreign::wgsl
