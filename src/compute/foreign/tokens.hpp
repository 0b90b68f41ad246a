// Splits WGSL or CUDA C++ into tokens, far enough to read its declarations.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/foreign_shader.hpp"

namespace lanewise::detail::foreign {

/// A word, a number, a quoted text or one other character. It points into the source.
struct Token {
  std::string_view text;
  int line = 0;

  bool operator==(std::string_view other) const { return text == other; }
  bool is_word() const;
};

using Tokens = std::span<const Token>;

/// Leaves out comments and preprocessor lines.
std::vector<Token> tokenize(const ForeignShader& shader);

/// The position of the first `text` from `start` on that is outside all round, square and curly
/// brackets opened since, or the size of `tokens`.
std::size_t find_outside(Tokens tokens, std::size_t start, std::string_view text);

/// The parts between commas, where angle brackets nest too. A last, empty part is left out.
std::vector<Tokens> split_list(Tokens tokens);

[[noreturn]] void throw_at(const ForeignShader& shader, int line, const std::string& problem,
                           const std::string& fix);

}  // namespace lanewise::detail::foreign
