// A WGSL shader as a tree, with each name tied to its declaration.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "compute/foreign/wgsl/lexer.hpp"

namespace lanewise::detail::foreign::wgsl {

struct Node {
  // The comments give `text`, and then the children.
  enum class Kind : std::uint8_t {
    directive,    // Its keyword; labels.
    attribute,    // Its name; arguments.
    declaration,  // Its keyword, or "" for a member or a parameter; attributes, then see below.
    label,        // A name that is being declared.
    block,        // Statements.
    statement,    // Its keyword; its parts. All arms of an `if` are in one.
    assignment,   // Its operator, with "+" for `++`; the target and the value.
    literal,
    name,    // Itself; the arguments of its template.
    call,    // A name and arguments.
    unary,   // Its operator, or "(" for brackets; the operand.
    binary,  // Its operator; the operands.
    index,   // The whole and the position.
    member,  // Its name; the whole.
  };

  Kind kind;
  std::string_view text;
  std::size_t begin = 0;  // In the module's text.
  std::size_t end = 0;
  int line = 0;
  std::vector<Node*> children = {};  // In the order of the text.
  /// For a name or a label. It is null for a member, and if the language declares the name.
  const Node* declaration = nullptr;

  // Those of a declaration's children that it has.
  std::vector<const Node*> space = {};  // What follows `var` in angle brackets.
  Node* label = nullptr;
  std::vector<const Node*> parts = {};  // Members or parameters.
  const Node* type = nullptr;
  const Node* value = nullptr;  // After `=`, or a function's body.
  bool is_global = false;

  bool is(Kind its_kind, std::string_view its_text) const {
    return kind == its_kind && text == its_text;
  }
  bool declares(std::string_view keyword) const { return is(Kind::declaration, keyword); }
  bool is_expression() const { return kind >= Kind::literal; }
  /// Whether it is a member, an element, a bracket or another unary form of its first child.
  bool is_part_of_child() const { return kind >= Kind::unary && kind != Kind::binary; }
  /// The declaration of the name that a chain of those starts from, or null.
  const Node* start() const;
  const Node* attribute(std::string_view name) const;
  /// Of a variable, such as "storage". Textures and samplers have none.
  std::string_view address_space() const;
  /// The name of the language's own function or type that a call calls, or "".
  std::string_view builtin() const;
};

class Module {
 public:
  /// Throws `CompileError` for bad syntax. Other mistakes are left to the driver's compiler.
  explicit Module(const ForeignShader& its_shader);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() = default;

  const Node* find(std::string_view name) const;
  /// The global declarations that these need, directly or through others, and themselves.
  std::set<const Node*> reached_from(std::vector<const Node*> pending) const;
  [[noreturn]] void fail(const Node& at, const std::string& problem, const std::string& fix) const {
    throw_at(shader, at.line, problem, fix);
  }

  /// Bounds a recursion, since declarations may refer to each other in a circle.
  class Descent {
   public:
    Descent(const Module& module, int line);
    ~Descent() { --depth_; }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;

   private:
    int& depth_;
  };
  static constexpr int most_depth = 10000;
  /// Enough for that depth.
  static constexpr std::size_t stack_bytes = std::size_t{128} << 20;

  const ForeignShader& shader;
  const std::string text;
  std::vector<Node*> items;  // Directives, declarations and assertions.

 private:
  friend class Parser;
  friend class Resolver;

  std::deque<Node> nodes_;
  std::map<std::string_view, const Node*> globals_;
  mutable int depth_ = 0;
};

/// Fills `items` from the module's text.
void parse(Module& module);

/// Calls `visit` for a node and all below it, in no order.
template <class Visit>
void walk(const Node& root, const Visit& visit) {
  for (std::vector pending = {&root}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    visit(node);
    pending.insert(pending.end(), node.children.begin(), node.children.end());
  }
}

}  // namespace lanewise::detail::foreign::wgsl
