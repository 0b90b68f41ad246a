#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/tokens.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign {
namespace {

struct Function {
  std::string_view name;
  const Token* start;  // Of its definition.
  bool has_c_name;
  Tokens parameters;
};

/// The function whose `__global__` is at `position`, unless it is a template or only declared.
std::optional<Function> read_function(Tokens tokens, std::size_t position) {
  const std::size_t body = find_outside(tokens, position, "{");
  if (body == tokens.size() || find_outside(tokens.first(body), position, ";") < body) return {};
  std::size_t start = position;
  while (start > 0 && tokens[start - 1] != ";" && tokens[start - 1] != "{" &&
         tokens[start - 1] != "}")
    --start;
  if (tokens[start] == "template") return {};
  for (std::size_t open = find_outside(tokens, position, "("); open < body;) {
    const std::size_t close = find_outside(tokens, open + 1, ")");
    if (close > body) break;
    const std::string_view name = tokens[open - 1].text;
    // Attributes such as __launch_bounds__ take arguments too.
    if (!name.starts_with("__")) {
      return Function{name, &tokens[start], tokens[start] == "extern",
                      tokens.subspan(open + 1, close - open - 1)};
    }
    open = find_outside(tokens, close + 1, "(");
  }
  return {};
}

void add_parameter(ForeignShader& shader, Tokens words) {
  const int position = static_cast<int>(shader.slots.size());
  const auto star = std::ranges::find_if(
      words, [](const Token& word) { return word == "*" || word == "&" || word == "["; });
  if (star == words.end()) {
    throw_at(shader, words.empty() ? 0 : words[0].line,
             fmt::format("parameter {} is not a pointer or a reference", position),
             "declare it as `const T&` and bind a value to it, or make it one of .constants.");
  }
  const Token& last = *star == "[" && star != words.begin() ? star[-1] : words.back();
  const bool constant = std::ranges::count(words.begin(), star, "const", &Token::text) != 0;
  shader.slots.push_back(
      {.binding = position,
       .name = last.is_word() ? std::string(last.text) : "",
       .usage = constant ? ForeignShader::Usage::read : ForeignShader::Usage::write});
}

/// Constants are macros. Whole numbers are integers, so that they can size an array.
std::string define_constants(ForeignShader& shader) {
  std::vector<Override> overrides;
  for (const auto& [name, value] : shader.constants) {
    const bool named =
        !name.empty() && Token{name}.is_word() && shader.source.find(name) != std::string::npos;
    if (named) overrides.push_back({name});
  }
  apply_constants(shader, overrides);
  std::string text;
  for (const auto& [name, value] : shader.constants) {
    const bool whole = std::trunc(value) == value && std::fabs(value) < 0x1p63;
    text += fmt::format("#define {} ({})\n", name,
                        whole ? fmt::format("{:.0f}", value) : fmt::format("{}", value));
  }
  return text + "#line 1\n";
}

}  // namespace

void reflect_cuda(ForeignShader& shader) {
  const std::vector<Token> tokens = tokenize(shader);
  std::vector<Function> functions;
  std::vector<std::string> names;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    if (const auto function = tokens[k] == "__global__" ? read_function(tokens, k) : std::nullopt) {
      functions.push_back(*function);
      names.emplace_back(function->name);
    }
  }
  choose_entry(shader, names);
  const Function& entry = *std::ranges::find(functions, shader.entry, &Function::name);
  if (entry.parameters.size() != 1 || entry.parameters[0] != "void") {
    for (const Tokens parameter : split_list(entry.parameters)) add_parameter(shader, parameter);
  }
  const std::string definitions = define_constants(shader);
  // The driver looks the function up by its plain name.
  if (!entry.has_c_name)
    shader.source.insert(entry.start->text.data() - shader.source.data(), "extern \"C\" ");
  shader.source.insert(0, definitions);
}

}  // namespace lanewise::detail::foreign
