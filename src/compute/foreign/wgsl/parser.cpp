// WGSL's grammar. It takes a little more than the language allows, which the driver then refuses.
#include <fmt/core.h>

#include <algorithm>

#include "compute/foreign/wgsl/module.hpp"

namespace lanewise::detail::foreign::wgsl {

class Parser {
 public:
  explicit Parser(Module& module) : module_(module), tokens_(tokenize(module.text)) {}

  void run() {
    while (peek().kind != Token::Kind::end) {
      if (accept(";")) continue;
      Node& item = open_with_attributes();
      if (is_among({"enable", "requires", "diagnostic"})) {
        directive(item);
      } else if (is_among({"const_assert"})) {
        simple_statement(item);
      } else if (is_among({"fn", "struct", "var", "const", "override", "alias"})) {
        declaration(item);
        item.is_global = true;
      } else {
        throw_at(module_.shader, peek().line,
                 fmt::format("\"{}\" does not start a declaration", peek().text),
                 peek().text == "#"
                     ? "run its preprocessor first: WGSL has none of its own."
                     : "start it with var, const, override, alias, struct or fn, and "
                       "match the brackets before it.");
      }
      if (!item.declares("fn") && !item.declares("struct")) expect(";");
      module_.items.push_back(close(item));
    }
  }

 private:
  using Kind = Node::Kind;

  const Token& peek() const { return tokens_[next_]; }
  std::string_view take() { return tokens_[next_++].text; }
  bool is_among(std::initializer_list<std::string_view> texts) const {
    return std::ranges::count(texts, peek().text) != 0;
  }
  bool accept(std::string_view text) {
    if (peek().text != text) return false;
    ++next_;
    return true;
  }
  [[noreturn]] void fail(std::string_view wanted) const {
    throw_at(module_.shader, peek().line,
             fmt::format("{} is missing before {}", wanted,
                         peek().text.empty() ? "the end" : fmt::format("\"{}\"", peek().text)),
             peek().text == "?" ? "write select(if_false, if_true, condition)."
                                : "complete it, and match the brackets.");
  }
  void expect(std::string_view text) {
    if (!accept(text)) fail(fmt::format("a \"{}\"", text));
  }
  std::string_view word() {
    if (peek().kind != Token::Kind::word) fail("a name");
    return take();
  }

  Node& open(Kind kind) {
    const auto begin = static_cast<std::size_t>(peek().text.data() - module_.text.data());
    return module_.nodes_.emplace_back(Node{kind, {}, begin, begin, peek().line});
  }
  Node& open_around(Kind kind, Node* first, std::string_view text) {
    return module_.nodes_.emplace_back(Node{kind, text, first->begin, 0, first->line, {first}});
  }
  Node* close(Node& node) const {
    const std::string_view last = tokens_[next_ - 1].text;
    node.end = last.data() + last.size() - module_.text.data();
    return &node;
  }
  static Node* add(Node& parent, Node* child) { return parent.children.emplace_back(child); }

  /// Items with commas between, and perhaps after, up to `last`.
  template <class Item>
  void list(std::string_view last, const Item& item) {
    while (!accept(last)) {
      item();
      if (peek().text != last && !accept(",")) fail(fmt::format("a \"{}\"", last));
    }
  }
  void expressions(Node& parent, std::string_view last) {
    list(last, [&] { add(parent, expression()); });
  }

  Node* name() {
    Node& node = open(Kind::name);
    node.text = word();
    if (peek().kind == Token::Kind::template_start) {
      take();
      expressions(node, ">");
    }
    return close(node);
  }

  Node* primary() {
    if (peek().kind == Token::Kind::number || is_among({"true", "false"})) {
      Node& node = open(Kind::literal);
      node.text = take();
      return close(node);
    }
    if (peek().text == "(") {
      Node& node = open(Kind::unary);
      node.text = take();
      add(node, expression());
      expect(")");
      return close(node);
    }
    if (peek().kind != Token::Kind::word) fail("an expression");
    Node* named = name();
    if (!accept("(")) return named;
    Node& call = open_around(Kind::call, named, {});
    expressions(call, ")");
    return close(call);
  }

  Node* unary() {
    const Module::Descent descent(module_, peek().line);
    if (is_among({"-", "!", "~", "*", "&"})) {
      Node& node = open(Kind::unary);
      node.text = take();
      add(node, unary());
      return close(node);
    }
    for (Node* whole = primary();;) {
      if (accept(".")) {
        whole = close(open_around(Kind::member, whole, word()));
      } else if (accept("[")) {
        Node& node = open_around(Kind::index, whole, {});
        add(node, expression());
        expect("]");
        whole = close(node);
      } else {
        return whole;
      }
    }
  }

  /// How tightly the next token binds, or 0 if it is not a binary operator.
  int precedence() const {
    static const std::map<std::string_view, int> levels = {
        {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
        {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
        {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
    const auto found = levels.find(peek().text);
    return peek().kind == Token::Kind::symbol && found != levels.end() ? found->second : 0;
  }

  Node* expression(int above = 0) {
    Node* left = unary();
    for (int level = precedence(); level > above; level = precedence()) {
      Node& node = open_around(Kind::binary, left, take());
      add(node, expression(level));
      left = close(node);
    }
    return left;
  }

  void attributes(Node& parent) {
    while (peek().text == "@") {
      Node& node = open(Kind::attribute);
      take();
      node.text = word();
      if (accept("(")) expressions(node, ")");
      add(parent, close(node));
    }
  }
  Node& open_with_attributes() {
    Node& node = open(Kind::declaration);
    attributes(node);
    return node;
  }

  Node* label(Node& parent) {
    Node& node = open(Kind::label);
    node.text = word();
    node.declaration = &parent;
    return add(parent, close(node));
  }

  void directive(Node& node) {
    node.kind = Kind::directive;
    node.text = take();
    while (!is_among({";", ""})) {
      if (peek().kind == Token::Kind::word) {
        label(node);
      } else {
        take();
      }
    }
  }

  /// Members or parameters.
  void parts(Node& parent, std::string_view first, std::string_view last) {
    expect(first);
    list(last, [&] {
      Node& part = open_with_attributes();
      part.label = label(part);
      if (parent.text == "struct") part.label->declaration = nullptr;
      expect(":");
      part.type = add(part, name());
      parent.parts.push_back(add(parent, close(part)));
    });
  }

  /// Without its semicolon.
  void declaration(Node& node) {
    node.text = take();
    if (node.text == "var" && accept("<"))
      list(">", [&] { node.space.push_back(add(node, name())); });
    if (node.space.size() > 2) fail("a \">\"");
    node.label = label(node);
    if (node.text == "struct") return parts(node, "{", "}");
    if (node.text == "fn") {
      parts(node, "(", ")");
      if (accept("->")) {
        attributes(node);
        node.type = add(node, name());
      }
      node.value = add(node, block());
      return;
    }
    if (accept(node.text == "alias" ? "=" : ":")) node.type = add(node, name());
    if (accept("=")) node.value = add(node, expression());
    if (node.type == nullptr && node.value == nullptr) fail("a type or a value");
  }

  Node* block() {
    Node& node = open_with_attributes();
    return block(node);
  }
  Node* block(Node& node) {
    node.kind = Kind::block;
    expect("{");
    while (!accept("}")) {
      if (peek().kind == Token::Kind::end) fail("a \"}\"");
      if (!accept(";")) add(node, statement());
    }
    return close(node);
  }

  /// One that a semicolon follows, or that stands in the head of a `for`.
  Node* simple_statement(Node& node) {
    if (is_among({"var", "let", "const"})) {
      declaration(node);
    } else if (is_among({"return", "break", "continue", "discard", "const_assert"})) {
      node.kind = Kind::statement;
      node.text = take();
      if (node.text == "break") accept("if");
      if (peek().text != ";") add(node, expression());
    } else if (Node* target = add(node, unary()); target->kind == Kind::call) {
      node.kind = Kind::statement;
    } else {
      node.kind = Kind::assignment;
      if (!is_among({"+", "-"}) && !peek().text.ends_with('=')) fail("an assignment");
      node.text = take();
      if (node.text.ends_with('=')) {
        add(node, expression());
      } else {
        expect(node.text);
      }
    }
    return close(node);
  }

  Node* clause() {
    Node& node = open(Kind::statement);
    if (!is_among({"case", "default"})) fail("a case");
    node.text = take();
    while (!accept(":") && !is_among({"{", "@"})) {
      if (!accept(",") && !accept("default")) add(node, expression());
    }
    add(node, block());
    return close(node);
  }

  Node* statement() {
    const Module::Descent descent(module_, peek().line);
    Node& node = open_with_attributes();
    if (peek().text == "{") return block(node);
    if (!is_among({"if", "switch", "loop", "continuing", "for", "while"})) {
      simple_statement(node);
      expect(";");
      return close(node);
    }
    node.kind = Kind::statement;
    node.text = take();
    if (node.text == "for") {
      expect("(");
      if (peek().text != ";") add(node, simple_statement(open(Kind::declaration)));
      expect(";");
      if (peek().text != ";") add(node, expression());
      expect(";");
      if (peek().text != ")") add(node, simple_statement(open(Kind::declaration)));
      expect(")");
    } else if (node.text != "loop" && node.text != "continuing") {
      add(node, expression());
    }
    if (node.text == "switch") {
      attributes(node);
      expect("{");
      while (!accept("}")) add(node, clause());
      return close(node);
    }
    add(node, block());
    for (bool more = node.text == "if"; more && accept("else"); add(node, block())) {
      more = accept("if");
      if (more) add(node, expression());
    }
    return close(node);
  }

  Module& module_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

void parse(Module& module) { Parser(module).run(); }

}  // namespace lanewise::detail::foreign::wgsl
