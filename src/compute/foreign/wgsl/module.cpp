#include "compute/foreign/wgsl/module.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::detail::foreign::wgsl {

const Node* Node::attribute(std::string_view name) const {
  for (const Node* child : children) {
    if (child->kind != Node::Kind::attribute) break;
    if (child->text == name) return child;
  }
  return nullptr;
}

const Node* Node::start() const {
  const Node* node = this;
  while (node->is_part_of_child()) node = node->children[0];
  return node->declaration;
}

std::string_view Node::address_space() const {
  if (space.empty()) return is_global ? "" : "function";
  return space[0]->text == "push_constant" ? "immediate" : space[0]->text;
}

std::string_view Node::builtin() const {
  return kind == Node::Kind::call && children[0]->declaration == nullptr ? children[0]->text : "";
}

class Resolver {
 public:
  explicit Resolver(Module& module) : module_(module) {}

  void run() {
    for (const Node* item : module_.items) {
      if (item->label == nullptr || module_.globals_.emplace(item->label->text, item).second)
        continue;
      module_.fail(*item, fmt::format("\"{}\" is declared twice", item->label->text),
                   "rename one of them.");
    }
    for (Node* item : module_.items) resolve(*item);
  }

 private:
  void resolve(Node& node) {
    const Module::Descent descent(module_, node.line);
    // The words in these belong to the language, whatever the shader declares.
    if (node.is(Node::Kind::attribute, "builtin") || node.is(Node::Kind::attribute, "diagnostic") ||
        node.is(Node::Kind::attribute, "interpolate")) {
      return;
    }
    if (node.kind == Node::Kind::name) {
      const std::vector<const Node*>& locals = locals_[node.text];
      node.declaration = locals.empty() ? module_.find(node.text) : locals.back();
    }
    const std::size_t outer = scope_.size();
    for (Node* child : node.children) {
      if (node.declares("fn") && child == node.value) {
        for (const Node* parameter : node.parts) declare(*parameter);
      }
      if (std::ranges::count(node.space, child) == 0) resolve(*child);
      // A local comes into scope after its own initialiser.
      if (child->kind == Node::Kind::declaration && !child->text.empty()) declare(*child);
    }
    for (; scope_.size() > outer; scope_.pop_back()) locals_[scope_.back()].pop_back();
  }

  void declare(const Node& local) {
    scope_.push_back(local.label->text);
    locals_[local.label->text].push_back(&local);
  }

  Module& module_;
  std::vector<std::string_view> scope_;
  std::map<std::string_view, std::vector<const Node*>> locals_;
};

Module::Module(const ForeignShader& its_shader)
    : shader(its_shader), text(clean_source(its_shader)) {
  parse(*this);
  Resolver(*this).run();
}

const Node* Module::find(std::string_view name) const {
  const auto found = globals_.find(name);
  return found == globals_.end() ? nullptr : found->second;
}

std::set<const Node*> Module::reached_from(std::vector<const Node*> pending) const {
  std::set<const Node*> reached(pending.begin(), pending.end());
  while (!pending.empty()) {
    const Node& next = *pending.back();
    pending.pop_back();
    walk(next, [&](const Node& node) {
      const Node* used = node.declaration;
      if (used != nullptr && used->is_global && reached.insert(used).second)
        pending.push_back(used);
    });
  }
  return reached;
}

Module::Descent::Descent(const Module& module, int line) : depth_(module.depth_) {
  if (depth_ == most_depth)
    throw_at(module.shader, line, "this is defined by itself, or nested too deeply",
             "simplify it.");
  ++depth_;
}

}  // namespace lanewise::detail::foreign::wgsl
