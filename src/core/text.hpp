// Source text as users' editors save it.
#pragma once

#include <string>
#include <string_view>

namespace lanewise::detail {

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

/// With "\n" for each "\r\n" and each lone "\r".
inline std::string with_line_feeds(std::string_view source) {
  std::string text;
  for (std::size_t k = 0; k < source.size(); ++k) {
    if (!source.substr(k).starts_with("\r\n")) text += source[k] == '\r' ? '\n' : source[k];
  }
  return text;
}

/// Lets a map of strings be searched with a view.
struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
  std::size_t operator()(std::string_view key) const { return std::hash<std::string_view>()(key); }
};

}  // namespace lanewise::detail
