#include "compute/cuda/includes.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "compute/cuda/names.hpp"

namespace lanewise::detail::cuda_source {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t longest_path = 4096;

std::string with_lines_joined(std::string_view text) {
  std::string joined;
  for (std::size_t at = 0; (at = text.find('\\')) != std::string::npos;) {
    const std::string_view rest = text.substr(at + 1);
    const std::size_t ending = rest.starts_with("\r\n") ? 2 : rest.starts_with('\n') ? 1 : 0;
    joined += text.substr(0, ending != 0 ? at : at + 1);
    text = rest.substr(ending);
  }
  return joined.append(text);
}

/// Whether a directive's name, or `__has_include`, could start after this text.
bool leads_to_directive(std::string_view before) {
  before = before.substr(0, before.find_last_not_of(" \t") + 1);
  if (before.ends_with("__has_") || before.ends_with("*/")) return true;
  if (!before.ends_with('#')) return false;
  before.remove_suffix(1);
  before = before.substr(0, before.find_last_not_of(" \t") + 1);
  return before.empty() || before.ends_with('\n') || before.ends_with('\r') ||
         before.ends_with("*/") || before.ends_with("\xbb\xbf");
}

class Follower {
 public:
  Follower(const std::vector<std::string>& user, const std::vector<std::string>& compiler)
      : user_folders_(user), compiler_folders_(compiler) {}

  Includes follow(const std::string& source) {
    read(source, {}, true);
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const File& file = waiting_.front();
      std::ostringstream stream;
      stream << std::ifstream(file.path, std::ios::binary).rdbuf();
      const std::string text = std::move(stream).str();
      record_ += hash_of(text).hex();
      read(text, file.path.parent_path(), file.is_users);
    }
    result_.digest = hash_of(record_);
    return std::move(result_);
  }

 private:
  struct File {
    fs::path path;
    bool is_users;
  };

  void read(const std::string& text, const fs::path& home, bool is_users) {
    const IncludedNames included = included_names(text);
    if (is_users) result_.user_text.append(text).append("\n");
    if (is_users && included.has_computed) result_.is_complete = false;
    for (const std::string& name : included.names) {
      if (!home.empty() || name.starts_with('/')) visit(home / name, is_users);
      if (!names_.insert(name).second) continue;
      for (const fs::path folder : user_folders_) visit(folder / name, true);
      for (const fs::path folder : compiler_folders_) visit(folder / name, false);
    }
  }

  void visit(const fs::path& path, bool is_users) {
    std::error_code error;
    if (!is_regular_file(path, error)) return;
    // The file itself may be a link, and what it includes is looked for beside that.
    const fs::path real = canonical(path.parent_path(), error) / path.filename();
    record_.append(path.native()).append(1, '\0').append(real.native()).append(1, '\0');
    if (files_.insert(real.native()).second) waiting_.push_back({real, is_users});
  }

  const std::vector<std::string>& user_folders_;
  const std::vector<std::string>& compiler_folders_;
  std::set<std::string> names_, files_;
  std::deque<File> waiting_;
  std::string record_;
  Includes result_;
};

}  // namespace

IncludedNames included_names(std::string_view text) {
  constexpr std::string_view word = "include";
  const std::string joined = with_lines_joined(text);
  const std::string_view all = joined;
  IncludedNames included;
  for (std::size_t at = 0; (at = all.find(word, at)) != std::string::npos; at += word.size()) {
    std::string_view rest = all.substr(at + word.size());
    if (rest.starts_with("_next")) rest.remove_prefix(5);
    if (rest.empty() || is_name_part(rest[0])) continue;
    const std::size_t start = std::min(rest.find_first_not_of(" \t("), rest.size());
    const bool is_call = rest.substr(0, start).find('(') != std::string::npos;
    rest = rest.substr(start, longest_path);
    if (rest.starts_with('"') || rest.starts_with('<')) {
      const std::size_t end = rest.find_first_of(rest[0] == '"' ? "\"\n" : ">\n", 1);
      if (end != std::string::npos && end > 1 && rest[end] != '\n')
        included.names.emplace_back(rest.substr(1, end - 1));
    } else if (leads_to_directive(all.substr(0, at))) {
      included.has_computed |= is_call || !all.substr(0, at).ends_with("__has_");
    }
  }
  return included;
}

bool Includes::mentions(std::string_view name) const {
  for (std::size_t at = 0; (at = user_text.find(name, at)) != std::string::npos; ++at) {
    if ((at == 0 || !is_name_part(user_text[at - 1])) && !is_name_part(user_text[at + name.size()]))
      return true;
  }
  return false;
}

Includes follow_includes(const std::string& text, const std::vector<std::string>& user_folders,
                         const std::vector<std::string>& compiler_folders) {
  return Follower(user_folders, compiler_folders).follow(text);
}

}  // namespace lanewise::detail::cuda_source
