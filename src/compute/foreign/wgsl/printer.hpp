// Copies a shader's text with some nodes rewritten. Each node stays on its line, so that the
// driver's messages point to the right one.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "compute/foreign/wgsl/module.hpp"

namespace lanewise::detail::foreign::wgsl {

class Printer {
 public:
  /// `rewrite` prints a node and returns true, or returns false to have it copied.
  Printer(const Module& module, std::function<bool(const Node&)> rewrite)
      : module_(module), rewrite_(std::move(rewrite)) {}

  void put(std::string_view text) {
    text_ += text;
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
  }
  void move_to(int line) {
    while (line_ < line) put("\n");
  }
  void print(const Node& node) {
    const Module::Descent descent(module_, node.line);
    move_to(node.line);
    if (!rewrite_(node)) copy(node);
  }
  /// The node's own text, with `print_child` for each child.
  template <class PrintChild>
  void copy(const Node& node, const PrintChild& print_child) {
    const std::string_view source = module_.text;
    std::size_t done = node.begin;
    for (const Node* child : node.children) {
      put(source.substr(done, child->begin - done));
      print_child(*child);
      done = child->end;
    }
    put(source.substr(done, node.end - done));
  }
  void copy(const Node& node) {
    copy(node, [this](const Node& child) { print(child); });
  }
  /// With text around the child at a position, if there is one.
  void copy_wrapping(const Node& node, std::size_t position, std::string_view before,
                     std::string_view after) {
    std::size_t next = 0;
    copy(node, [&](const Node& child) {
      const bool wraps = next++ == position;
      put(wraps ? before : "");
      print(child);
      put(wraps ? after : "");
    });
  }

  /// Begins a new text, as if at this line.
  void start(int line) { line_ = line; }
  std::string finish() { return std::exchange(text_, {}); }

 private:
  const Module& module_;
  std::function<bool(const Node&)> rewrite_;
  std::string text_;
  int line_ = 1;
};

}  // namespace lanewise::detail::foreign::wgsl
