#include "io/library/wire.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::detail::io {

std::string quoted(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + shown + (text.size() > longest ? "...\"" : "\"");
}

void Writer::number(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

void Writer::text(std::string_view value) {
  number(value.size());
  bytes += value;
}

void Writer::shape(const Shape& value) {
  number(value.rank());
  for (const std::int64_t size : value) number(size);
}

std::uint64_t Reader::number() {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    require_form(!left_.empty(), "it ends inside a number");
    const auto byte = static_cast<std::uint8_t>(left_.front());
    left_.remove_prefix(1);
    require_form(shift < 63 || byte <= 1, "a number has more than 64 bits");
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
}

int Reader::number_up_to(int most) {
  const std::uint64_t value = number();
  if (most >= 0 && value <= static_cast<std::uint64_t>(most)) return static_cast<int>(value);
  throw Malformed{fmt::format("the number {} stands where the greatest is {}", value, most)};
}

int Reader::count(int most) {
  const int value = number_up_to(most);
  require_form(value <= std::ssize(left_), "a list is longer than the bytes that are left");
  return value;
}

std::string_view Reader::text() {
  const int size = count();
  const std::string_view value = left_.substr(0, size);
  left_.remove_prefix(size);
  return value;
}

int Reader::word(std::span<const std::string_view> words) {
  const std::string_view value = text();
  const auto found = std::ranges::find(words, value);
  if (found != words.end()) return static_cast<int>(found - words.begin());
  throw Malformed{fmt::format("the word {} stands where one such as \"{}\" belongs", quoted(value),
                              words.front())};
}

Shape Reader::shape() {
  Shape value;
  for (int left = count(max_rank); left > 0; --left) value.push_back(number_up_to(0x7fffffff));
  return value;
}

}  // namespace lanewise::detail::io
