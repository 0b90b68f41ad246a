#include "compute/cuda/source.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <set>

#include "compute/cuda/includes.hpp"
#include "core/report.hpp"
#include "core/text.hpp"

namespace lanewise::detail::cuda_source {
namespace {

/// It goes into the compiler's text, where it must be one expression.
bool could_name_a_function(std::string_view entry) {
  constexpr std::string_view signs = " :<>,()[]*&+-.";
  int depth = 0;
  for (const char c : entry) {
    depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
    if (depth < 0 || (!is_name_part(c) && signs.find(c) == std::string_view::npos)) return false;
  }
  return depth == 0;
}

}  // namespace

std::string describe_shader(const std::string& entry) {
  return entry.empty() ? "CUDA shader" : fmt::format("CUDA shader \"{}\"", entry);
}

std::string Source::describe() const { return describe_shader(entry.name + entry.parameters); }

Source::Source(std::string_view source, const ShaderOptions& options)
    : text(with_line_feeds(source)),
      entry(FunctionName::parse(options.entry)),
      shared_bytes(options.shared_bytes) {
  if (!could_name_a_function(options.entry) || (entry.bare().empty() && !options.entry.empty())) {
    throw ValueError(fmt::format("a CUDA shader is given the entry point \"{}\".", options.entry),
                     "name a kernel, as in \"step\", \"ocean::step<float>\" or \"step(int, "
                     "float*)\".");
  }
  if (text.find('\0') != std::string::npos)
    throw ValueError(describe() + " has a zero byte in its source.", "save it as UTF-8 text.");
  if (shared_bytes < 0) {
    throw ValueError(
        fmt::format("{} is given {} bytes of shared memory.", describe(), shared_bytes),
        "give 0 or more.");
  }
  if (options.block) take_block(*options.block);
  for (const std::string& folder : options.include) {
    std::error_code error;
    if (folder.find('\0') != std::string::npos || !std::filesystem::is_directory(folder, error)) {
      throw ValueError(fmt::format("{} is given \"{}\" to include from, which is not a folder.",
                                   describe(), folder.c_str()),
                       "give the folder that holds the headers.");
    }
    folders.push_back(std::filesystem::absolute(folder, error));
  }
  take_macros(options);
}

void Source::take_block(const Xyz& size) {
  constexpr std::int64_t most_threads = 1024;
  constexpr std::int64_t most_in_z = 64;
  const auto [x, y, z] = size.groups().counts;
  if (size.groups().on_device || std::min({x, y, z}) < 1 || std::max(x, y) > most_threads ||
      z > most_in_z || x * y * z > most_threads) {
    throw ValueError(
        fmt::format("{} cannot have a block of {} x {} x {} threads.", describe(), x, y, z),
        fmt::format("give numbers on the host: 1 to {} threads in all, and at most {} in z.",
                    most_threads, most_in_z));
  }
  std::ranges::copy(size.groups().counts, block.begin());
}

void Source::take_macros(const ShaderOptions& options) {
  std::set<std::string> names;
  const auto define = [&](const std::string& name, const std::string& value) {
    if (!names.insert(name).second) {
      throw ValueError(fmt::format("{}: the macro \"{}\" is given twice.", describe(), name),
                       "give it once.");
    }
    macros += fmt::format("#define {} {}\n", name, value);
    const char* digits = value.c_str() + (value.starts_with('(') ? 1 : 0);
    char* end = nullptr;
    const std::int64_t integer = std::strtoll(digits, &end, 0);
    if (end[std::strspn(end, "uUlL)")] == '\0') integers.push_back(integer);
  };
  for (const auto& [name, value] : options.defines) define(name, value);
  if (options.constants.empty()) return;
  const Includes includes = follow_includes(macros + text, folders, {});
  for (const auto& [name, number] : options.constants) {
    const double value = to_double(number);
    if (name.empty() || !std::ranges::all_of(name, is_name_part) ||
        (name[0] >= '0' && name[0] <= '9') || (includes.is_complete && !includes.mentions(name))) {
      throw ValueError(fmt::format("{} has no constant \"{}\" to override.", describe(), name),
                       "use the name in the source, or in a header that it includes.");
    }
    if (!std::isfinite(value)) {
      throw ValueError(fmt::format("{}: the constant \"{}\" is {}.", describe(), name, value),
                       "give a finite number.");
    }
    if (is_integer(number.type)) {
      define(name, fmt::format("({}{})", to_string(number), fits(number, int64) ? "" : "ULL"));
      continue;
    }
    // Whole numbers are integers, so that they can size an array.
    const bool is_whole = std::trunc(value) == value && std::fabs(value) < 0x1p63;
    define(name, is_whole ? fmt::format("({:.0f})", value) : fmt::format("({})", value));
  }
}

}  // namespace lanewise::detail::cuda_source
