#include "core/cgroups.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iterator>
#include <optional>
#include <sstream>

namespace lanewise::detail {
namespace {

using Words = std::vector<std::string>;

/// Version 1 shows no limit on memory as a number just below 2^63.
constexpr std::uint64_t least_meaningless = std::uint64_t{1} << 62;

Words words_of(std::istream&& text) { return {std::istream_iterator<std::string>(text), {}}; }
Words words_in(const std::string& path) { return words_of(std::ifstream(path)); }

/// Nothing for a missing word, and for "max" and -1, which mean no limit.
std::optional<std::uint64_t> number_at(const Words& words, std::size_t position) {
  if (position >= words.size()) return std::nullopt;
  const std::string& word = words[position];
  std::uint64_t value = 0;
  const bool read =
      std::from_chars(word.data(), word.data() + word.size(), value).ec == std::errc();
  return read && value < least_meaningless ? std::optional(value) : std::nullopt;
}

std::optional<std::uint64_t> number_after(const Words& words, const std::string& key) {
  return number_at(words, std::ranges::find(words, key) - words.begin() + 1);
}

bool lists(const std::string& list, const std::string& name) {
  return ("," + list + ",").find("," + name + ",") != std::string::npos;
}

/// The path of this process's group, from a line such as "4:cpu,cpuacct:/docker/f00d". Version 2's
/// line lists no controller.
std::optional<std::string> own_group(const std::string& root, const std::string& controller) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(file, number, ':') &&
                                              std::getline(file, controllers, ':') &&
                                              std::getline(file, path);) {
    if (lists(controllers, controller)) return path;
  }
  return std::nullopt;
}

/// A mount shows the groups from `top` down, and in a container that is its own. Gives the rest of
/// the way to `group`, or "" if it is out of sight.
std::string path_below(const std::string& top, const std::string& group) {
  const std::string prefix = top == "/" ? "" : top;
  if (group == "/" || !group.starts_with(prefix + "/") || group.starts_with("/..")) return "";
  return group.substr(prefix.size());
}

}  // namespace

const Cgroups& Cgroups::own() {
  static const auto& groups = *new Cgroups("");
  return groups;
}

Cgroups::Cgroups(const std::string& root) {
  std::ifstream mounts(root + "/proc/self/mountinfo");
  // As in "40 36 0:36 /top /sys/fs/cgroup/memory rw shared:1 - cgroup cgroup rw,memory".
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    const Words words = words_of(std::istringstream(line));
    if (words.size() < 10) continue;
    const bool is_version_2 = line.find(" - cgroup2 ") != std::string::npos;
    const char* controller = is_version_2 ? "" : lists(words.back(), "memory") ? "memory" : "cpu";
    const std::optional<std::string> group = own_group(root, controller);
    if (!group || !(is_version_2 || lists(words.back(), controller))) continue;
    for (std::string path = path_below(words[3], *group);; path.erase(path.rfind('/'))) {
      read_limits(root + words[4] + path + "/", is_version_2);
      if (path.empty()) break;
    }
  }
}

void Cgroups::read_limits(const std::string& folder, bool is_version_2) {
  const auto first_in = [&](const char* file) { return number_at(words_in(folder + file), 0); };
  const auto quota = first_in(is_version_2 ? "cpu.max" : "cpu.cfs_quota_us");
  const auto period =
      is_version_2 ? number_at(words_in(folder + "cpu.max"), 1) : first_in("cpu.cfs_period_us");
  if (quota.value_or(0) != 0 && period.value_or(0) != 0)
    cores_ = std::min(cores_, (*quota - 1) / *period + 1);

  std::uint64_t bytes =
      first_in(is_version_2 ? "memory.max" : "memory.limit_in_bytes").value_or(unlimited);
  if (!is_version_2) {  // It also tells the limit of ancestors that are out of sight.
    const Words statistics = words_in(folder + "memory.stat");
    bytes = std::min(bytes, number_after(statistics, "hierarchical_memory_limit").value_or(bytes));
  }
  if (bytes == unlimited) return;
  memory_bytes_ = std::min(memory_bytes_, bytes);
  memory_limits_.push_back({bytes, folder, is_version_2});
}

bool Cgroups::have_room(std::uint64_t bytes) const {
  return std::ranges::all_of(memory_limits_, [bytes](const MemoryLimit& limit) {
    if (bytes > limit.bytes) return false;
    const char* usage = limit.is_version_2 ? "memory.current" : "memory.usage_in_bytes";
    const std::uint64_t used = number_at(words_in(limit.folder + usage), 0).value_or(0);
    if (used + bytes <= limit.bytes) return true;
    const Words statistics = words_in(limit.folder + "memory.stat");
    const std::string prefix = limit.is_version_2 ? "" : "total_";
    std::uint64_t yielding = 0;
    for (const char* kind : {"inactive_file", "active_file", "slab_reclaimable"})
      yielding += number_after(statistics, prefix + kind).value_or(0);
    return used + bytes <= limit.bytes + yielding;
  });
}

}  // namespace lanewise::detail
