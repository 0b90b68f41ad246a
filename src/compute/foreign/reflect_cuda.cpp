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

bool ends_statement(const Token& token) { return token == ";" || token == "{" || token == "}"; }

/// The function whose definition starts `tokens` and has its `__global__` at `position`, unless it
/// is a template or only declared.
std::optional<Function> read_function(Tokens tokens, std::size_t position) {
  const std::size_t body = find_outside(tokens, position, "{");
  if (body == tokens.size() || tokens[0] == "template") return {};
  tokens = tokens.first(body);
  if (find_outside(tokens, position, ";") < body) return {};
  for (std::size_t open = find_outside(tokens, position, "("); open < body;) {
    const std::size_t close = find_outside(tokens, open + 1, ")");
    if (close == body) break;
    if (!tokens[open - 1].is_word()) break;
    const std::string_view name = tokens[open - 1].text;
    // Attributes such as __launch_bounds__ take arguments too.
    if (!name.starts_with("__")) {
      return Function{name, tokens.data(), tokens[0] == "extern",
                      tokens.subspan(open + 1, close - open - 1)};
    }
    open = find_outside(tokens, close + 1, "(");
  }
  return {};
}

/// No search passes the next `__global__`, so that the time is linear.
std::vector<Function> read_functions(Tokens tokens) {
  std::vector<Function> functions;
  std::size_t start = 0;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    if (ends_statement(tokens[k])) start = k + 1;
    if (tokens[k] != "__global__") continue;
    std::size_t end = k + 1;
    while (end < tokens.size() && tokens[end] != "__global__") ++end;
    if (const auto function = read_function(tokens.subspan(start, end - start), k - start))
      functions.push_back(*function);
  }
  return functions;
}

/// Of the built-in types only, since any other name may be a struct or an alias.
TypeSet scalar_type_in(Tokens words) {
  const auto has = [&](std::string_view word) {
    return std::ranges::count(words, word, &Token::text) != 0;
  };
  if (has("<")) return {};
  if (has("float") || has("double")) return has("float") ? float32 : float64;
  if (has("short") || has("long")) return has("short") ? int16 : int64;
  return has("int") ? TypeSet(int32) : TypeSet();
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
       .usage = constant ? ForeignShader::Usage::read : ForeignShader::Usage::write,
       .types = scalar_type_in({words.begin(), star})});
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
  const std::vector<Function> functions = read_functions(tokens);
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const Function& function : functions) names.emplace_back(function.name);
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
