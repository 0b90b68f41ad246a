#include "compute/foreign/wgsl_module.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::detail::foreign {
namespace {

/// The parameters and local variables at one point of a function.
class Locals {
 public:
  /// A local comes into scope only after its own initialiser: at the next `begin_statement`.
  void declare(std::string_view name, int depth) { locals_.push_back({name, depth}); }
  void begin_statement() {
    for (; in_scope_ < locals_.size(); ++in_scope_) ++counts_[locals_[in_scope_].name];
  }
  void leave_to(int depth) {
    begin_statement();
    for (; !locals_.empty() && locals_.back().depth > depth; --in_scope_) {
      --counts_[locals_.back().name];
      locals_.pop_back();
    }
  }
  bool hide(std::string_view name) { return counts_[name] > 0; }

 private:
  struct Local {
    std::string_view name;
    int depth;
  };
  std::vector<Local> locals_;
  std::size_t in_scope_ = 0;
  std::map<std::string_view, int> counts_;  // Of those in scope.
};

/// The words in a function that no parameter or local variable hides.
std::vector<std::string_view> free_names(Tokens tokens) {
  std::vector<std::string_view> names;
  Locals locals;
  int depth = 0;
  int parentheses = 0;
  for (std::size_t k = 1; k + 1 < tokens.size(); ++k) {
    const Token& token = tokens[k];
    const Token& before = tokens[k - 1];
    parentheses += before == "(" ? 1 : before == ")" ? -1 : 0;
    depth += token == "{" ? 1 : token == "}" ? -1 : 0;
    if (token == "}") locals.leave_to(depth);
    if (token == ";" || token == "{") locals.begin_statement();
    if (!token.is_word() || before == "." || before == "@") continue;
    const bool follows_space = before == ">" && k >= 4 && tokens[k - 4] == "var";
    if (before == "let" || before == "var" || before == "const" || follows_space ||
        (depth == 0 && tokens[k + 1] == ":")) {
      locals.declare(token.text, parentheses > 0 ? depth + 1 : depth);
    } else if (!locals.hide(token.text)) {
      names.push_back(token.text);
    }
  }
  return names;
}

}  // namespace

WgslModule::WgslModule(const ForeignShader& source) : shader(source), tokens_(tokenize(source)) {
  for (Tokens rest = tokens_; !rest.empty();) rest = rest.subspan(read_declaration(rest));
}

const Declaration* WgslModule::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &declarations_[found->second];
}

std::size_t WgslModule::require(Tokens tokens, std::size_t start, std::string_view text) const {
  const std::size_t found = find_outside(tokens, start, text);
  if (found < tokens.size()) return found;
  throw_at(shader, tokens[0].line, fmt::format("the declaration here lacks a \"{}\"", text),
           "complete it, and match its brackets.");
}

std::size_t WgslModule::read_attributes(Tokens tokens, Declaration& declaration) const {
  std::size_t next = 0;
  while (next + 2 < tokens.size() && tokens[next] == "@") {
    Tokens& arguments = declaration.attributes[tokens[next + 1].text];
    next += 2;
    if (tokens[next] != "(") continue;
    const std::size_t end = require(tokens, next + 1, ")");
    arguments = tokens.subspan(next + 1, end - next - 1);
    next = end + 1;
  }
  return next;
}

std::size_t WgslModule::read_declaration(Tokens tokens) {
  if (tokens[0] == ";") return 1;
  Declaration declaration;
  std::size_t next = read_attributes(tokens, declaration);
  const Token& keyword = tokens[std::min(next++, tokens.size() - 1)];
  declaration.keyword = keyword.text;
  declaration.line = keyword.line;
  const auto is_among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, keyword.text) != 0;
  };
  if (is_among({"enable", "requires", "diagnostic", "const_assert"}))
    return require(tokens, next, ";") + 1;
  if (!is_among({"fn", "struct", "var", "const", "override", "alias"})) {
    throw_at(shader, keyword.line, fmt::format("\"{}\" does not start a declaration", keyword.text),
             "start it with var, const, override, alias, struct or fn, and match the brackets "
             "before it.");
  }
  if (next < tokens.size() && tokens[next] == "<") {
    const std::size_t close = require(tokens, next, ">");
    declaration.space = tokens.subspan(next + 1, close - next - 1);
    next = close + 1;
  }
  const bool has_body = is_among({"fn", "struct"});
  const std::size_t end =
      has_body ? require(tokens, require(tokens, next, "{") + 1, "}") : require(tokens, next, ";");
  if (!tokens[next].is_word())
    throw_at(shader, keyword.line, "the declaration here has no name", "name it.");
  declaration.name = tokens[next++].text;
  const std::size_t equals = find_outside(tokens.first(end), next, "=");
  if (has_body) {
    declaration.value = tokens.subspan(next, end + 1 - next);
  } else {
    if (tokens[next] == ":") declaration.type = tokens.subspan(next + 1, equals - next - 1);
    if (equals < end) declaration.value = tokens.subspan(equals + 1, end - equals - 1);
  }
  positions_[declaration.name] = declarations_.size();
  declarations_.push_back(std::move(declaration));
  return end + 1;
}

std::vector<Declaration> WgslModule::members_of(const Declaration& record) const {
  std::vector<Declaration> members;
  for (const Tokens part : split_list(record.value.subspan(1, record.value.size() - 2))) {
    Declaration& member = members.emplace_back();
    const std::size_t next = read_attributes(part, member);
    member.line = part.empty() ? record.line : part[0].line;
    if (next + 2 >= part.size() || part[next + 1] != ":") {
      throw_at(shader, member.line, fmt::format("a member of \"{}\" has no type", record.name),
               "write each as `name: type,`.");
    }
    member.name = part[next].text;
    member.type = part.subspan(next + 2);
  }
  return members;
}

std::set<std::string_view> WgslModule::reached_from(const Declaration& function) const {
  std::set<std::string_view> reached;
  for (std::vector pending = {&function}; !pending.empty();) {
    const Declaration& next = *pending.back();
    pending.pop_back();
    if (next.keyword != "fn") continue;
    for (const std::string_view name : free_names(next.value)) {
      const Declaration* used = find(name);
      if (used != nullptr && reached.insert(name).second) pending.push_back(used);
    }
  }
  return reached;
}

}  // namespace lanewise::detail::foreign
