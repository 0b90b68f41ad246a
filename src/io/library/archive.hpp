// An exported file as a whole: a header with a checksum, and named parts that stay bytes here.
#pragma once

#include <vector>

#include "io/library/wire.hpp"

namespace lanewise::detail::io {

inline constexpr int format_version = 1;
inline constexpr std::size_t header_bytes = 36;
inline constexpr std::uint64_t largest_archive = 1 << 30;

/// It refers to bytes that the caller keeps.
struct Archive {
  struct Entry {
    std::string_view name, notes, definition;
  };
  struct Section {
    std::string_view target, code;
  };

  std::string_view release;
  std::vector<Entry> entries;
  std::vector<Section> sections;
};

std::string write_archive(const Archive& archive);
/// A whole file, from all that follows its header.
std::string with_header(std::string_view body);

/// These throw `FileError`, which starts with `subject`. The first needs only the start of the
/// file, so it refuses a large one before that is read.
void check_header(std::string_view start, std::uint64_t size, const std::string& subject);
Archive read_archive(std::string_view bytes, const std::string& subject);
[[noreturn]] void refuse_contents(const std::string& subject, const std::string& problem);

}  // namespace lanewise::detail::io
