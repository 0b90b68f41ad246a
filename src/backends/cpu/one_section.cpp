#include "backends/cpu/one_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace lanewise::detail::cpu {
namespace {

using Names = std::set<std::string_view>;

/// On x86-64 the linker would keep the addresses of library functions in a section of its own. On
/// AArch64 it puts them after the code.
std::string with_own_addresses(std::string_view line, Names& called) {
  for (const auto& [suffix, label] :
       {std::pair<std::string_view, const char*>{"@PLT", ".Ljump."}, {"@GOTPCREL", ".Laddress."}}) {
    const std::size_t end = line.find(suffix);
    if (end == std::string_view::npos) continue;
    const std::size_t start = line.find_last_of(" \t*", end) + 1;
    const std::string_view name = *called.insert(line.substr(start, end - start)).first;
    return fmt::format("{}{}{}{}", line.substr(0, start), label, name,
                       line.substr(end + suffix.size()));
  }
  return std::string(line);
}

}  // namespace

std::string in_one_section(std::string_view assembly) {
  std::string text;
  Names called;
  for (std::size_t start = 0, end = 0; start < assembly.size(); start = end + 1) {
    end = std::min(assembly.find('\n', start), assembly.size());
    const std::string_view line = assembly.substr(start, end - start);
    text += line.starts_with("\t.section\t.rodata") ? "\t.text" : with_own_addresses(line, called);
    text += '\n';
  }
  for (const std::string_view name : called) {
    text += fmt::format(
        "\t.text\n.Ljump.{0}: jmpq *.Laddress.{0}(%rip)\n\t.p2align 3\n.Laddress.{0}: .quad {0}\n",
        name);
  }
  return text;
}

}  // namespace lanewise::detail::cpu
