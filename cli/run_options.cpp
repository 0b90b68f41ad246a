#include "run_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace lanewise::cli {
namespace {

/// The text of one option, read from left to right.
class Reader {
 public:
  Reader(const char* option, const std::string& text, const char* form)
      : rest(text),
        complaint_(fmt::format("{} is given \"{}\", which is not {}", option, text, form)) {}

  [[noreturn]] void fail() const { throw UsageError(complaint_); }

  bool accept(char letter) {
    const bool found = rest.starts_with(letter);
    if (found) rest.remove_prefix(1);
    return found;
  }
  /// Passes `letter` too. There must be text on both sides of it.
  std::string until(char letter) {
    const std::size_t end = rest.find(letter);
    if (end == 0 || end == std::string_view::npos || end + 1 == rest.size()) fail();
    return std::string(std::exchange(rest, rest.substr(end + 1)).substr(0, end));
  }
  template <class T>
  T number() {
    T value{};
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc()) fail();
    rest.remove_prefix(end - rest.data());
    return value;
  }
  /// All the rest, as a bool, an integer or a float.
  detail::Number value() {
    if (rest == "true" || rest == "false") return rest == "true";
    const bool whole =
        rest.size() <= 20 && rest.find_first_not_of("-0123456789") == std::string_view::npos;
    const detail::Number found = !whole                  ? detail::Number(number<double>())
                                 : rest.starts_with('-') ? detail::Number(number<std::int64_t>())
                                                         : detail::Number(number<std::uint64_t>());
    if (!rest.empty()) fail();
    return found;
  }
  /// Passes the "=" too.
  detail::BindingKey key() {
    if (!rest.empty() && std::isdigit(static_cast<unsigned char>(rest[0])) == 0) return until('=');
    detail::BindingKey found = number<int>();
    if (accept('.')) found = {found.binding, number<int>()};
    if (!accept('=') || rest.empty()) fail();
    return found;
  }

  std::string_view rest;

 private:
  std::string complaint_;
};

ShaderConstant constant_in(const std::string& text) {
  Reader reader("--constant", text, "NAME=NUMBER, NAME=true or NAME=false");
  const std::string name = reader.until('=');
  return {name, reader.value()};
}

}  // namespace

std::optional<Xyz> counts_in(const char* option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  Reader reader(option, text, "X, X,Y or X,Y,Z");
  const auto x = reader.number<std::int64_t>();
  const auto y = reader.accept(',') ? reader.number<std::int64_t>() : 1;
  const auto z = reader.accept(',') ? reader.number<std::int64_t>() : 1;
  if (!reader.rest.empty()) reader.fail();
  return Xyz{x, y, z};
}

ShaderOptions shader_options_in(const RunRequest& request) {
  ShaderOptions options{.entry = request.entry,
                        .block = counts_in("--block", request.block),
                        .include = request.folders,
                        .shared_bytes = request.shared_bytes};
  for (const std::string& text : request.constants) options.constants.push_back(constant_in(text));
  for (const std::string& text : request.defines) {
    const std::size_t equals = text.find('=');
    options.defines.emplace_back(text.substr(0, equals),
                                 equals == text.npos ? "1" : text.substr(equals + 1));
  }
  return options;
}

Input input_in(const std::string& text) {
  Reader reader("--in", text, "BINDING=FILE, GROUP.BINDING=FILE or NAME=FILE");
  return {reader.key(), std::string(reader.rest)};
}

Output output_in(const std::string& text) {
  Reader reader("--out", text, "BINDING=SIZE:FILE, as in 1=100xf:b.npy");
  Output output{reader.key(), {}, 0, {}};
  do {
    if (output.size.rank() > 0 && reader.rest.size() > 1 && reader.rest[1] == ':' &&
        std::string_view("bBhHiIef").find(reader.rest[0]) != std::string_view::npos) {
      output.format = reader.rest[0];
      reader.rest.remove_prefix(1);
      break;
    }
    const auto extent = reader.number<std::int64_t>();
    if (extent < 1 || output.size.rank() == max_rank) reader.fail();
    output.size.push_back(extent);
  } while (reader.accept('x'));
  if (!reader.accept(':') || reader.rest.empty()) reader.fail();
  output.path = reader.rest;
  return output;
}

ShaderArgument value_in(const std::string& text) {
  Reader reader("--value", text, "BINDING=NUMBER, BINDING=true or BINDING=false");
  const detail::BindingKey key = reader.key();
  const detail::Number number = reader.value();
  return {key, detail::BoundData{.number = number, .type = number.type}};
}

ShaderArgument sampler_in(const std::string& text) {
  Reader reader("--sampler", text,
                "BINDING=nearest or linear, perhaps with ,clamp ,repeat or ,mirror");
  const detail::BindingKey key = reader.key();
  const std::string_view filter = reader.rest.substr(0, reader.rest.find(','));
  const std::string_view address =
      filter == reader.rest ? "clamp" : reader.rest.substr(filter.size() + 1);
  try {
    return {key, Sampler::named(filter, address)};
  } catch (const ValueError&) {
    reader.fail();
  }
}

bool has_suffix(std::string_view path, std::string_view suffix) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  return path.size() >= suffix.size() &&
         std::ranges::equal(path.substr(path.size() - suffix.size()), suffix, {}, lower);
}

}  // namespace lanewise::cli
