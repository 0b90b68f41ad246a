#include "compute/foreign/wgsl/lexer.hpp"

#include <algorithm>
#include <bit>

#include "core/report.hpp"

namespace lanewise::detail::foreign::wgsl {
namespace {

/// The length of the first of `choices` that starts `text`, or 0.
std::size_t match(std::string_view text, std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (text.starts_with(choice)) return choice.size();
  }
  return 0;
}

std::size_t line_break_at(std::string_view text) {
  return match(text, {"\n", "\r\n", "\r", "\v", "\f", "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"});
}

/// The length of a character in UTF-8, or 0. wgpu-native trusts its text to be that.
std::size_t character_at(std::string_view text) {
  const auto length = static_cast<std::size_t>(std::countl_one(static_cast<std::uint8_t>(text[0])));
  if (length == 0) return 1;
  const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
  const bool whole = length >= 2 && length <= std::min<std::size_t>(text.size(), 4) &&
                     std::ranges::all_of(text.substr(1, length - 1), continues);
  return whole ? length : 0;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) {
  return c == '_' || (c & 0x80) != 0 || is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

std::size_t length_of_number(std::string_view text) {
  const char exponent = match(text, {"0x", "0X"}) != 0 ? 'p' : 'e';
  std::size_t end = 1;
  for (; end < text.size(); ++end) {
    const bool sign = (text[end] == '+' || text[end] == '-') && (text[end - 1] | 32) == exponent;
    if (!is_word_part(text[end]) && !sign && text[end] != '.') break;
  }
  return end;
}

/// Tells the brackets of templates from comparisons, by the specification's algorithm.
class Templates {
 public:
  bool can_close() const { return !pending_.empty() && pending_.back().depth == depth_; }

  /// Looks at the last of the tokens.
  void note(std::vector<Token>& tokens) {
    const std::string_view text = tokens.back().text;
    if (text == "<" && tokens.size() > 1 && tokens[tokens.size() - 2].kind == Token::Kind::word) {
      pending_.push_back({tokens.size() - 1, depth_});
    } else if (text == ">" && can_close()) {
      tokens[pending_.back().token].kind = Token::Kind::template_start;
      tokens.back().kind = Token::Kind::template_end;
      pending_.pop_back();
    } else if (text == "(" || text == "[") {
      ++depth_;
    } else if (text == ")" || text == "]" || text == "&&" || text == "||") {
      while (can_close()) pending_.pop_back();
      if (text.size() == 1) depth_ = std::max(depth_ - 1, 0);
    } else if (text == ";" || text == "{" || text == ":" ||
               (text.ends_with('=') && match(text, {"==", "!=", "<=", ">="}) == 0)) {
      pending_.clear();
      depth_ = 0;
    }
  }

 private:
  struct Candidate {
    std::size_t token;
    int depth;
  };
  std::vector<Candidate> pending_;
  int depth_ = 0;
};

}  // namespace

std::string clean_source(const ForeignShader& shader) {
  std::string text;
  int line = 1;
  int open_comments = 0;
  bool in_line_comment = false;
  for (std::string_view rest = shader.source; !rest.empty();) {
    std::size_t length = line_break_at(rest);
    if (length != 0) {
      text += '\n';
      ++line;
      in_line_comment = false;
    } else if (!in_line_comment && rest.starts_with("/*")) {
      if (open_comments++ == 0) text += ' ';
      length = 2;
    } else if (open_comments > 0 && rest.starts_with("*/")) {
      --open_comments;
      length = 2;
    } else if (open_comments > 0 || in_line_comment || rest.starts_with("//")) {
      in_line_comment = open_comments == 0;
      length = 1;
    } else if (length = match(rest, {"\t", "\xe2\x80\x8e", "\xe2\x80\x8f"}); length != 0) {
      text += ' ';
    } else {
      length = character_at(rest);
      if (length == 0) throw_at(shader, line, "this is not UTF-8 text", "save it as UTF-8.");
      text += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  if (open_comments > 0) throw_at(shader, line, "a comment has no end", "close it with */.");
  return text;
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  Templates templates;
  int line = 1;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = 1;
    line += text[0] == '\n' ? 1 : 0;
    if (text[0] == ' ' || text[0] == '\n') continue;
    Token::Kind kind = Token::Kind::symbol;
    if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
      kind = Token::Kind::number;
      length = length_of_number(text);
    } else if (is_word_part(text[0])) {
      kind = Token::Kind::word;
      length = std::ranges::find_if_not(text, is_word_part) - text.begin();
    } else if (text[0] != '>' || !templates.can_close()) {
      length = std::max(
          length, match(text, {"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "->",
                               "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}));
    }
    tokens.push_back({kind, text.substr(0, length), line});
    templates.note(tokens);
  }
  tokens.push_back({Token::Kind::end, text, line});
  return tokens;
}

void throw_at(const ForeignShader& shader, int line, const std::string& problem,
              const std::string& fix) {
  throw CompileError(fmt::format("{}, line {}: {}.", shader.describe(), line, problem), fix);
}

}  // namespace lanewise::detail::foreign::wgsl
