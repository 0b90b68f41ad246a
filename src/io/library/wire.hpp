// The two things that an exported file is made of: numbers, and texts with their lengths.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "lanewise/core/shape.hpp"

namespace lanewise::detail::io {

/// What is wrong with a file. The code that knows its name turns this into a `FileError`.
struct Malformed {
  std::string problem;
};

inline void require_form(bool condition, const char* problem) {
  if (!condition) throw Malformed{problem};
}

/// The start of a file's text, in quotes and without control characters, for a message.
std::string quoted(std::string_view text);

class Writer {
 public:
  void number(std::uint64_t value);
  void text(std::string_view value);
  void shape(const Shape& value);

  std::string bytes;
};

/// Every call throws `Malformed` rather than read past the end, or give what is out of range.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : left_(bytes) {}

  std::uint64_t number();
  int number_up_to(int most);
  bool flag() { return number_up_to(1) != 0; }
  /// Of items that follow. Each takes at least a byte, so memory grows only with the file.
  int count(int most = 0x7fffffff);
  std::string_view text();
  /// The position of the next text among `words`.
  int word(std::span<const std::string_view> words);
  Shape shape();

  std::size_t bytes_left() const { return left_.size(); }
  void finish() const { require_form(left_.empty(), "there are bytes after its last part"); }

 private:
  std::string_view left_;
};

}  // namespace lanewise::detail::io
