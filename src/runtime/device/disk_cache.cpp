// An entry is one file: a checksum, then the contents. It is written under another name and then
// renamed, so no reader sees half of one, and no lock is needed.
#include "runtime/device/disk_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "core/process.hpp"
#include "core/system.hpp"

namespace lanewise::detail {
namespace {

namespace fs = std::filesystem;

// Only files with this in their name are ever removed: the folder may hold others.
constexpr std::string_view marker = ".lwcode";
constexpr std::size_t checksum_size = 32;

std::uint64_t cap_bytes() {
  return std::min<std::int64_t>(environment_integer("LANEWISE_CACHE_MB", 1024), 1 << 30) << 20;
}

/// Far more than any kernel's code, and little enough to read before knowing that it is sound.
std::uint64_t largest_entry() { return std::min<std::uint64_t>(cap_bytes(), 64 << 20); }

/// Empty if there is no cache.
fs::path directory() {
  if (cap_bytes() == 0) return {};
  if (std::string chosen = environment("LANEWISE_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute())
    return base / "lanewise";
  const fs::path home = environment("HOME");
  return home.is_absolute() ? home / ".cache" / "lanewise" : fs::path();
}

std::string checksum(const Hash& key, std::string_view contents) {
  return hash_of(key.hex() + hash_of(contents).hex()).hex();
}

struct Entry {
  fs::file_time_type used;
  std::uint64_t bytes;
  fs::path path;
};

std::vector<Entry> list_entries(const fs::path& folder) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    if (file->path().filename().string().find(marker) != checksum_size) continue;
    std::error_code gone;
    const std::uint64_t bytes = file->file_size(gone);
    if (!gone) entries.push_back({file->last_write_time(gone), bytes, file->path()});
  }
  return entries;
}

void evict(const fs::path& folder, std::uint64_t cap) {
  std::vector<Entry> entries = list_entries(folder);
  std::uint64_t total = 0;
  for (const Entry& entry : entries) total += entry.bytes;
  std::error_code error;
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= cap) break;
    fs::remove(entry.path, error);
    total -= entry.bytes;
  }
}

/// Listing the folder is slow, so it is done once for each sixteenth of the cap written.
void make_room(const fs::path& folder, std::uint64_t bytes) {
  static std::mutex mutex;
  static auto& cleared_folder = *new fs::path;
  static std::uint64_t room = 0;
  const std::lock_guard lock(mutex);
  if (bytes > room || room > cap_bytes() / 16 || folder != cleared_folder) {
    room = std::min(std::max(cap_bytes() / 16, bytes), cap_bytes());
    evict(folder, cap_bytes() - room);
    cleared_folder = folder;
  }
  room -= bytes;
}

}  // namespace

std::optional<std::string> read_cache_entry(const Hash& key) {
  const fs::path folder = directory();
  if (folder.empty()) return std::nullopt;
  const fs::path path = folder / key.hex().append(marker);
  std::error_code error;
  const std::uint64_t bytes = fs::file_size(path, error);
  if (error || bytes < checksum_size || bytes > largest_entry()) return std::nullopt;
  std::string text(bytes, '\0');
  std::ifstream(path, std::ios::binary).read(text.data(), static_cast<std::streamsize>(bytes));
  if (!text.starts_with(checksum(key, std::string_view(text).substr(checksum_size))))
    return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  text.erase(0, checksum_size);
  return text;
}

void write_cache_entry(const Hash& key, const std::string& contents) {
  const fs::path folder = directory();
  const std::string text = checksum(key, contents) + contents;
  if (folder.empty() || text.size() > largest_entry()) return;
  std::error_code error;
  // Entries are code that gets run, so a new folder is private.
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  make_room(folder, text.size());
  const fs::path path = folder / key.hex().append(marker);
  std::string temporary = path.string() + '.';
  if (os::write_private_file(temporary, text) && std::rename(temporary.c_str(), path.c_str()) != 0)
    fs::remove(temporary, error);
}

CacheSummary summarize_cache() {
  CacheSummary summary{.folder = directory(), .cap_bytes = cap_bytes()};
  for (const Entry& entry : list_entries(summary.folder)) {
    ++summary.entries;
    summary.bytes += entry.bytes;
  }
  return summary;
}

std::uint64_t empty_cache() {
  std::uint64_t left = 0;
  for (const Entry& entry : list_entries(directory())) {
    std::error_code error;
    fs::remove(entry.path, error);
    left += error ? 1 : 0;
  }
  return left;
}

}  // namespace lanewise::detail
