#include <fmt/format.h>

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"
#include "grid/planner.hpp"
#include "io/file.hpp"
#include "io/library/archive.hpp"
#include "io/library/library_state.hpp"
#include "io/library/machine_code.hpp"

namespace lanewise {
namespace detail::io {
namespace {

/// For the deepest blocks that a file may hold.
constexpr std::size_t stack_bytes = 4 << 20;

LibraryState::Entry open_entry(const Archive::Entry& stored) {
  Definition definition = read_definition(stored.definition);
  require_sound(definition);
  LibraryState::Entry entry{std::string(stored.name), std::string(stored.notes)};
  if (definition.is_stencil) {
    entry.stencil = std::make_shared<grid::StencilState>(
        grid::Recipe(std::move(definition.program), std::move(definition.written_parameters),
                     std::move(definition.written_results)));
  } else {
    entry.kernel =
        std::make_shared<KernelState>(std::move(definition.program), definition.takes_any_rank);
  }
  return entry;
}

std::vector<std::string> names_of(const LibraryState& library, bool of_stencils) {
  std::vector<std::string> names;
  for (const LibraryState::Entry& entry : library.entries) {
    if ((entry.stencil != nullptr) == of_stencils) names.push_back(entry.name);
  }
  return names;
}

Library load_bytes(std::string_view bytes, const std::string& subject, const LoadOptions& options) {
  return Library(reporting_host_shortage(
      [&] { return std::make_shared<const LibraryState>(bytes, subject, options); }));
}

}  // namespace

LibraryState::LibraryState(std::string_view bytes, std::string its_subject,
                           const LoadOptions& options)
    : subject(std::move(its_subject)) {
  const Archive archive = read_archive(bytes, subject);
  release = archive.release;
  std::string part;
  try {
    with_stack(stack_bytes, [&] {
      const DefaultFloatMode mode;
      for (const Archive::Entry& stored : archive.entries) {
        part = quoted(stored.name);
        entries.push_back(open_entry(stored));
      }
    });
    for (const auto& [target, code] : archive.sections) {
      part = "the code for " + quoted(target);
      sections.push_back({std::string(target), code.size()});
      if (options.machine_code && release == release_name())
        sections.back().code = std::make_shared<StoredCode>(read_code(target, code));
    }
  } catch (const Malformed& flaw) {
    refuse_contents(subject, fmt::format("in {}, {}", part, flaw.problem));
  } catch (const CompileError& error) {
    const std::string_view message = error.what();
    refuse_contents(subject,
                    fmt::format("in {}, {}", part, message.substr(0, message.rfind(".\nFix"))));
  }
  for (const Section& section : sections) {
    if (section.code != nullptr) offer_code(section.code);
  }
}

const LibraryState::Entry& LibraryState::find(const std::string& name, bool is_stencil) const {
  const char* const kinds[] = {"kernel", "stencil"};
  const char* const kind = kinds[is_stencil ? 1 : 0];
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found != entries.end() && (found->stencil != nullptr) == is_stencil) return *found;
  const std::vector<std::string> others = names_of(*this, is_stencil);
  throw ValueError(fmt::format("{} has no {} \"{}\".", subject, kind, name),
                   found != entries.end() ? fmt::format("call {}.", kinds[is_stencil ? 0 : 1])
                   : others.empty()       ? "export one into it."
                                    : fmt::format("choose one of: {}.", fmt::join(others, ", ")));
}

}  // namespace detail::io

Library Library::load(const std::string& path, const LoadOptions& options) {
  using namespace detail::io;
  const std::string subject = '"' + path + '"';
  InputFile file(path);
  const std::uint64_t size = file.bytes_left();
  std::string bytes = file.read(std::min<std::uint64_t>(size, header_bytes));
  check_header(bytes, size, subject);
  detail::require_host_room(size);
  bytes.resize(size);
  file.read(bytes.data() + header_bytes, size - header_bytes);
  return load_bytes(bytes, subject, options);
}

Library Library::load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return detail::io::load_bytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                                "the file in memory", options);
}

// The handles share the whole library, which keeps its machine code on offer.

Kernel Library::kernel(const std::string& name) const {
  return Kernel(
      std::shared_ptr<detail::KernelState>(state_, state_->find(name, false).kernel.get()));
}

Stencil Library::stencil(const std::string& name) const {
  return Stencil(
      std::shared_ptr<detail::grid::StencilState>(state_, state_->find(name, true).stencil.get()));
}

std::vector<std::string> Library::kernels() const { return detail::io::names_of(*state_, false); }

std::vector<std::string> Library::stencils() const { return detail::io::names_of(*state_, true); }

std::vector<std::string> Library::targets() const {
  std::vector<std::string> names;
  for (const auto& section : state_->sections) {
    if (section.code != nullptr) names.push_back(section.target);
  }
  return names;
}

}  // namespace lanewise
