// What the generators of languages with braces and infix operators share.
#pragma once

#include <string>
#include <string_view>

#include "ir/program.hpp"

namespace lanewise::detail::codegen {

/// The operator that C++ and WGSL have for `op`, or null.
const char* infix_of(Op op);

/// Source text, whose lines are indented by their depth.
class Text {
 public:
  explicit Text(int depth) : depth_(depth) {}

  void line(std::string_view code) {
    text_.append(2 * static_cast<std::size_t>(depth_), ' ').append(code).push_back('\n');
  }
  /// Calls `body`, whose lines are one level deeper.
  template <class Body>
  void indented(const Body& body) {
    ++depth_;
    body();
    --depth_;
  }

  int depth() const { return depth_; }
  const std::string& str() const { return text_; }

 private:
  std::string text_;
  int depth_;
};

}  // namespace lanewise::detail::codegen
