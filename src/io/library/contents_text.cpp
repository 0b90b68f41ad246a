#include "io/library/contents_text.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "grid/planner.hpp"
#include "io/library/archive.hpp"
#include "ir/text.hpp"

namespace lanewise::detail::io {
namespace {

using lanewise::to_string;

/// A file's names must not steer the terminal.
std::string line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text + '\n';
}

std::string place_of(const ir::Program& program) {
  return fmt::format("{}:{}", program.sites[0].file, program.sites[0].line);
}

std::string kernel_text(const std::string& name, const KernelState& kernel) {
  const ir::Program& program = kernel.program();
  std::string title = fmt::format("kernel {} ({}): ", name, place_of(program));
  title += kernel.takes_any_rank() ? "any rank" : fmt::format("rank {}", program.rank);
  if (program.tiled) {
    title += ", tiles";
  } else if (program.group.rank() != 0) {
    title += ", group " + to_string(program.group);
  }
  std::string text =
      line(fmt::format("{}, bounds {}", title, ir::bounds_names[static_cast<int>(program.bounds)]));
  for (const ir::Array& array : std::span(program.arrays).first(program.parameter_count)) {
    const char* const use = array.role == Role::in    ? "In"
                            : array.role == Role::out ? "Out"
                                                      : "InOut";
    text += line(fmt::format("  {}: {}", array.name,
                             array.role == Role::value
                                 ? array.element.name
                                 : fmt::format("{}[{}, {}]", use, array.element.name, array.rank)));
  }
  return text;
}

std::string stencil_text(const std::string& name, const grid::Recipe& recipe) {
  std::string text = line(fmt::format(
      "stencil {} ({}): {}", name, place_of(recipe.program),
      recipe.rank == 0 ? "any rank"
                       : fmt::format("rank {}, halo {}", recipe.rank,
                                     to_string(grid::to_shape(recipe.widest, recipe.rank)))));
  int position = 0;
  for (const ElementType& written : recipe.written_parameters) {
    const ir::Array& array = recipe.program.arrays[position];
    text += line(fmt::format(
        "  {}: {}", array.name,
        recipe.is_field(position) ? fmt::format("Near[{}]", written.name) : array.element.name));
    position += static_cast<int>(written.fields.size());
  }
  for (const ElementType& written : recipe.written_results)
    text += line("  result: " + written.name);
  return text;
}

}  // namespace

std::string contents_text(const LibraryState& library) {
  std::string text =
      line(fmt::format("format {}, from Lanewise {}", format_version, library.release));
  for (const LibraryState::Entry& entry : library.entries) {
    text += entry.kernel != nullptr ? kernel_text(entry.name, *entry.kernel)
                                    : stencil_text(entry.name, entry.stencil->recipe);
  }
  for (const LibraryState::Section& section : library.sections) {
    text += line(
        fmt::format("machine code for {}: {}{}", section.target, describe_bytes(section.bytes),
                    library.release == release_name()
                        ? ""
                        : fmt::format(", ignored because this is Lanewise {}", release_name())));
  }
  return text;
}

}  // namespace lanewise::detail::io
