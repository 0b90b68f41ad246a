#include "io/npy_header.hpp"

#include <bit>
#include <charconv>
#include <set>

#include "core/report.hpp"
#include "lanewise/io/files.hpp"

namespace lanewise::detail::io {
namespace {

constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::string_view brain_float = "bfloat16";

/// Such as "f4".
std::string code_of(DType type) {
  const char kind = type == bool_ ? 'b' : is_signed(type) ? 'i' : is_unsigned(type) ? 'u' : 'f';
  return fmt::format("{}{}", kind, size_of(type));
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& subject) : rest_(text), subject_(subject) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    sequence("{", "}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (!keys.insert(key).second) malformed("a new key");
      if (key == "descr") return read_type();
      if (key == "shape") return sequence("(", ")", [&] { read_size(); });
      if (key != "fortran_order") malformed("descr, fortran_order or shape");
      header_.fortran_order = accept("True");
      if (!header_.fortran_order) expect("False");
    });
    skip_space();
    if (keys.size() != 3) malformed("descr, fortran_order and shape");
    if (!rest_.empty()) malformed("its end");
    return header_;
  }

 private:
  [[noreturn]] void refuse(const std::string& problem, const std::string& fix) const {
    throw FileError(fmt::format("{} {}.", subject_, problem), fix);
  }
  [[noreturn]] void malformed(std::string_view wanted) const {
    refuse(fmt::format("has a damaged header: it lacks {}, {} bytes before its end", wanted,
                       rest_.size()),
           "write the file again with numpy.save.");
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }
  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }
  void expect(std::string_view token) {
    if (!accept(token)) malformed(token);
  }

  template <class Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_size() {
    skip_space();
    std::int64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (error != std::errc() || size < 0) malformed("a size from 0 up to 2^63");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // As Python 2 wrote it.
    if (header_.shape.rank() == max_rank)
      refuse(fmt::format("has more than the {} axes of a tensor", max_rank),
             "merge some before saving.");
    header_.shape.push_back(size);
  }

  void read_type() {
    if (!accept("[")) return read_code(quoted());
    const bool is_ours = accept("(") && quoted() == brain_float && accept(",");
    if (is_ours) read_code(quoted());
    if (!is_ours || header_.type != uint16 || !accept(")") || !accept("]"))
      refuse("holds records", "save each field as an array of its own.");
    header_.type = bfloat16;
  }

  void read_code(std::string_view given) {
    std::string_view code = given;
    if (code.find_first_of("<>|=") == 0) {
      header_.swapped = code.find_first_of("<>") == 0 && code[0] != host_order;
      code.remove_prefix(1);
    }
    if (code.starts_with('O')) refuse("holds Python objects", "save an array of numbers.");
    for (int k = 0; k < dtype_count; ++k) {
      header_.type = static_cast<DType>(k);
      if (header_.type != bfloat16 && code == code_of(header_.type)) return;
    }
    std::string shown;
    for (const char letter : given.substr(0, 20))
      shown += letter >= ' ' && letter <= '~' ? letter : '?';
    refuse(fmt::format("holds the type \"{}\"", shown),
           "convert it to bool, an integer or a float of up to 64 bits.");
  }

  std::string_view rest_;
  const std::string& subject_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text, const std::string& subject) {
  return Parser(text, subject).parse();
}

std::string format_npy_header(DType type, const Shape& shape) {
  const std::string description =
      type == bfloat16
          ? fmt::format("[('{}', '{}u2')]", brain_float, host_order)
          : fmt::format("'{}{}'", size_of(type) == 1 ? '|' : host_order, code_of(type));
  std::string sizes;
  for (const std::int64_t size : shape) sizes += fmt::format("{}, ", size);
  return fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}", description,
                     sizes);
}

}  // namespace lanewise::detail::io
