#include "compute/foreign/wgsl/flow.hpp"

#include <algorithm>

namespace lanewise::detail::foreign::wgsl {
namespace {

struct Exits {
  bool next = true;
  bool breaks = false;
};

Exits exits_of(const Node& node) {
  const bool has_condition = std::ranges::any_of(node.children, &Node::is_expression);
  if (node.is(Node::Kind::statement, "break")) return {has_condition, true};
  if (node.is(Node::Kind::statement, "return") || node.is(Node::Kind::statement, "continue"))
    return {false};
  Exits all;
  bool any_next = false;
  for (const Node* child : node.children) {
    if (child->kind != Node::Kind::block && child->kind != Node::Kind::statement) continue;
    const Exits exits = exits_of(*child);
    all = {all.next && exits.next, all.breaks || exits.breaks};
    any_next |= exits.next;
  }
  if (is_loop(node)) return {all.breaks || has_condition};
  if (node.is(Node::Kind::statement, "switch")) return {all.breaks || any_next};
  if (!node.is(Node::Kind::statement, "if")) return all;
  const bool has_else = !node.children.end()[-2]->is_expression();
  return {any_next || !has_else, all.breaks};
}

}  // namespace

bool reaches_end(const Node& block) { return exits_of(block).next; }

}  // namespace lanewise::detail::foreign::wgsl
