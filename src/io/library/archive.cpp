#include "io/library/archive.hpp"

#include <set>

#include "core/hash.hpp"
#include "core/report.hpp"
#include "lanewise/io/files.hpp"

namespace lanewise::detail::io {
namespace {

/// As PNG's, it shows when a transfer has changed the high bit or the ends of lines.
constexpr std::string_view magic = "\x89LWK\r\n\x1a\n";
constexpr std::size_t version_at = 8, size_at = 12, checksum_at = 20;
constexpr const char* copy_again = "copy or export the file again.";

std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (int k = 0; k < bytes; ++k) text += static_cast<char>(value >> 8 * k);
  return text;
}

std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t k = 0; k < bytes.size(); ++k)
    value |= std::uint64_t{static_cast<std::uint8_t>(bytes[k])} << 8 * k;
  return value;
}

std::string checksum_of(std::string_view body) {
  const Hash hash = hash_of(body);
  return little_endian(hash.low, 8) + little_endian(hash.high, 8);
}

Archive read_body(std::string_view body) {
  Reader in(body);
  Archive archive{in.text(), {}, {}};
  std::set<std::string_view> names;
  for (int left = in.count(); left > 0; --left) {
    archive.entries.push_back({in.text(), in.text(), in.text()});
    require_form(names.insert(archive.entries.back().name).second, "a name is there twice");
  }
  constexpr int most_targets = 256;
  for (int left = in.count(most_targets); left > 0; --left)
    archive.sections.push_back({in.text(), in.text()});
  in.finish();
  return archive;
}

}  // namespace

std::string write_archive(const Archive& archive) {
  Writer out;
  out.text(archive.release);
  out.number(archive.entries.size());
  for (const auto& [name, notes, definition] : archive.entries) {
    for (const std::string_view part : {name, notes, definition}) out.text(part);
  }
  out.number(archive.sections.size());
  for (const auto& [target, code] : archive.sections) {
    out.text(target);
    out.text(code);
  }
  return with_header(out.bytes);
}

std::string with_header(std::string_view body) {
  return (std::string(magic) + little_endian(format_version, 4) +
          little_endian(header_bytes + body.size(), 8) + checksum_of(body))
      .append(body);
}

void check_header(std::string_view start, std::uint64_t size, const std::string& subject) {
  const auto refuse = [&](const std::string& problem, const char* fix) {
    throw FileError(fmt::format("{} {}.", subject, problem), fix);
  };
  if (!magic.starts_with(start.substr(0, magic.size()))) {
    if (start.starts_with(magic.substr(0, magic.find('\r'))))
      refuse("is damaged: its line endings were changed, as if it were text",
             "copy it again as binary. For git, add \"*.lwk binary\" to .gitattributes.");
    refuse("is not a file of Lanewise's kernels", "give one that export wrote, copied as binary.");
  }
  if (size < header_bytes) refuse(fmt::format("is cut short, at {} bytes", size), copy_again);
  const std::uint64_t version = number_in(start.substr(version_at, 4));
  if (version > format_version) {
    refuse(fmt::format("has the format version {}, and this release reads up to {}", version,
                       format_version),
           "install a newer Lanewise, or export the file with this one.");
  }
  if (version == 0) refuse("is damaged: it has the format version 0", copy_again);
  if (size > largest_archive) {
    refuse(fmt::format("has {}, and the limit is {}", describe_bytes(size),
                       describe_bytes(largest_archive)),
           "export fewer kernels or targets into each file.");
  }
  const std::uint64_t stated = number_in(start.substr(size_at, 8));
  if (size == stated) return;
  refuse(fmt::format("is {}: it has {} bytes, and its header says {}",
                     size < stated ? "cut short" : "damaged", size, stated),
         copy_again);
}

Archive read_archive(std::string_view bytes, const std::string& subject) {
  check_header(bytes, bytes.size(), subject);
  const std::string_view body = bytes.substr(header_bytes);
  if (bytes.substr(checksum_at, header_bytes - checksum_at) != checksum_of(body))
    throw FileError(subject + " is damaged: its checksum does not match.", copy_again);
  try {
    return read_body(body);
  } catch (const Malformed& flaw) {
    refuse_contents(subject, flaw.problem);
  }
}

void refuse_contents(const std::string& subject, const std::string& problem) {
  throw FileError(fmt::format("{} is not valid: {}.", subject, problem),
                  "export the file again, and do not edit it.");
}

}  // namespace lanewise::detail::io
