// Splits WGSL into tokens.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/driver/foreign_shader.hpp"

namespace lanewise::detail::foreign::wgsl {

struct Token {
  enum class Kind : std::uint8_t { word, number, symbol, template_start, template_end, end };

  Kind kind;
  std::string_view text;
  int line;
};

/// The source without its comments, and with "\n" for each kind of line break.
std::string clean_source(const ForeignShader& shader);

/// They point into `text`, which is clean, and the last is an `end`. `++` and `--` are two tokens.
std::vector<Token> tokenize(std::string_view text);

[[noreturn]] void throw_at(const ForeignShader& shader, int line, const std::string& problem,
                           const std::string& fix);

}  // namespace lanewise::detail::foreign::wgsl
