#include "compute/foreign/tokens.hpp"

#include <algorithm>
#include <cctype>

#include "core/report.hpp"

namespace lanewise::detail::foreign {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) {
  return c == '_' || (c & 0x80) != 0 || std::isalnum(static_cast<unsigned char>(c)) != 0;
}

int nesting_of(const Token& token) {
  if (token == "(" || token == "[" || token == "{") return 1;
  return token == ")" || token == "]" || token == "}" ? -1 : 0;
}

std::size_t length_of_comment(std::string_view rest, bool nests) {
  std::size_t end = 2;
  for (int depth = 1; depth > 0 && end < rest.size();) {
    const bool opens = nests && rest.substr(end).starts_with("/*");
    const bool closes = rest.substr(end).starts_with("*/");
    depth += opens ? 1 : closes ? -1 : 0;
    end += opens || closes ? 2 : 1;
  }
  return end;
}

/// Up to the first `last` that no backslash escapes.
std::size_t length_until(std::string_view rest, char last) {
  std::size_t end = 1;
  while (end < rest.size() && rest[end] != last && rest[end] != '\n')
    end += rest[end] == '\\' ? 2 : 1;
  return std::min(end + 1, rest.size());
}

std::size_t length_of_token(std::string_view rest) {
  if (rest[0] == '"' || rest[0] == '\'') return length_until(rest, rest[0]);
  const bool number = is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]));
  if (!number && !is_word_part(rest[0])) return 1;
  const char exponent = rest.starts_with("0x") || rest.starts_with("0X") ? 'p' : 'e';
  std::size_t end = 1;
  for (; end < rest.size(); ++end) {
    const bool sign = (rest[end] == '+' || rest[end] == '-') && (rest[end - 1] | 0x20) == exponent;
    if (!is_word_part(rest[end]) && !(number && (sign || rest[end] == '.' || rest[end] == '\'')))
      break;
  }
  return end;
}

}  // namespace

bool Token::is_word() const { return is_word_part(text[0]) && !is_digit(text[0]); }

std::vector<Token> tokenize(const ForeignShader& shader) {
  const bool wgsl = shader.language == ForeignShader::Language::wgsl;
  std::vector<Token> tokens;
  int line = 1;
  for (std::string_view rest = shader.source; !rest.empty();) {
    std::size_t length = 1;
    if (rest.starts_with("/*")) {
      length = length_of_comment(rest, wgsl);
    } else if (rest.starts_with("//")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest[0] == '#' && !wgsl) {
      length = length_until(rest, '\n');
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) == 0) {
      length = length_of_token(rest);
      tokens.push_back({rest.substr(0, length), line});
    }
    line += static_cast<int>(std::ranges::count(rest.substr(0, length), '\n'));
    rest.remove_prefix(length);
  }
  return tokens;
}

std::size_t find_outside(Tokens tokens, std::size_t start, std::string_view text) {
  int depth = 0;
  for (std::size_t k = start; k < tokens.size(); ++k) {
    if (depth == 0 && tokens[k] == text) return k;
    depth += nesting_of(tokens[k]);
  }
  return tokens.size();
}

std::vector<Tokens> split_list(Tokens tokens) {
  std::vector<Tokens> parts;
  std::size_t start = 0;
  int depth = 0;
  int angles = 0;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    depth += nesting_of(tokens[k]);
    if (depth != 0) continue;
    const bool shifts = k + 1 < tokens.size() && tokens[k] == "<" && tokens[k + 1] == "<";
    if (shifts) {
      ++k;
    } else if (tokens[k] == "<" || (tokens[k] == ">" && angles > 0)) {
      angles += tokens[k] == "<" ? 1 : -1;
    } else if (tokens[k] == "," && angles == 0) {
      parts.push_back(tokens.subspan(start, k - start));
      start = k + 1;
    }
  }
  if (start < tokens.size()) parts.push_back(tokens.subspan(start));
  return parts;
}

void throw_at(const ForeignShader& shader, int line, const std::string& problem,
              const std::string& fix) {
  throw CompileError(fmt::format("{}, line {}: {}.", shader.describe(), line, problem), fix);
}

}  // namespace lanewise::detail::foreign
