// The options of `lanewise run`, read from their text. Each throws `UsageError`.
#pragma once

#include <lanewise/lanewise.hpp>

#include "commands.hpp"

namespace lanewise::cli {

struct Input {
  detail::BindingKey key;
  std::string path;
};

struct Output {
  detail::BindingKey key;
  Shape size;
  char format;  // Of a buffer, or 0 if none is given.
  std::string path;
};

std::optional<Xyz> counts_in(const char* option, const std::string& text);
ShaderOptions shader_options_in(const RunRequest& request);
Input input_in(const std::string& text);
Output output_in(const std::string& text);
ShaderArgument value_in(const std::string& text);
ShaderArgument sampler_in(const std::string& text);

/// In either case.
bool has_suffix(std::string_view path, std::string_view suffix);

}  // namespace lanewise::cli
