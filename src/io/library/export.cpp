// Writes kernels and stencils to a file. Machine code is compiled from what is read back, so a file
// that could not be loaded is never written.
#include <deque>
#include <set>

#include "core/report.hpp"
#include "grid/planner.hpp"
#include "grid/stored_steps.hpp"
#include "io/file.hpp"
#include "io/library/archive.hpp"
#include "io/library/library_state.hpp"
#include "io/library/machine_code.hpp"
#include "io/library/samples.hpp"
#include "ir/text.hpp"
#include "passes/passes.hpp"
#include "platform/targets.hpp"
#include "runtime/variants/compile_ahead.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::io;

/// `group_scan` of several values reads and writes its shared array by offsets, which no bounds
/// check sees. A file holds only accesses that can be checked.
ir::Program with_checked_accesses(const ir::Program& program) {
  if (!program.contains(Op::read) && !program.contains(Op::write)) return program;
  return passes::expand_each(program, [](ir::Builder& out, ir::Instr access) -> ir::Value {
    if (access.op != Op::read && access.op != Op::write) return ir::no_value;
    const ir::Site place = out.program().sites[access.site];
    const ir::Value is_enabled = access.args[1];
    access.args.erase(access.args.begin() + 1);
    access.op = access.op == Op::read ? Op::load : Op::store;
    access.type = out.program().arrays[access.array].element.fields[0].type;
    access.site = out.add_site({.file = place.file,
                                .line = place.line,
                                .array = access.array,
                                .types = {out.at(access.args[0]).type()}});
    if (out.program().is_constant(is_enabled, 1)) return out.emit(access);
    const ir::Expr loaded = out.variable(out.constant(access.type, 0));
    out.if_(is_enabled, [&] {
      const ir::Expr value = out.emit(access);
      if (access.op == Op::load) out.set(loaded, value);
    });
    return out.get(loaded);
  });
}

Definition definition_of(const Exported& given) {
  if (given.kernel) {
    const KernelState& kernel = given.kernel->state();
    return {false, with_checked_accesses(kernel.marked_program()), kernel.takes_any_rank()};
  }
  const grid::Recipe& recipe = given.stencil->state().recipe;
  return {true, recipe.with_marks().program, false, recipe.written_parameters,
          recipe.written_results};
}

std::string bytes_of(const Exported& given) try {
  const Definition definition = definition_of(given);
  std::string bytes = write_definition(definition);
  const Definition again = read_definition(bytes);
  require_sound(again);
  require_form(ir::print(again.program) == ir::print(definition.program),
               "the format cannot hold all of it");
  return bytes;
} catch (const Malformed& flaw) {
  throw Unsupported(fmt::format("\"{}\" cannot be exported: {}.", given.name, flaw.problem),
                    "leave it out, and report this as a fault of Lanewise.");
}

StoredCode code_for(DeviceState& device, const std::string& file, const ExportOptions& options) {
  const Library library(
      std::make_shared<const LibraryState>(file, "the exported file", LoadOptions()));
  const Scope scope = Device(device).use();
  DryRun& dry_run = *DryRun::of(device);
  std::vector<Wanted> wanted;
  const auto add = [&](const std::vector<Wanted>& more) {
    wanted.insert(wanted.end(), more.begin(), more.end());
  };
  for (const LibraryState::Entry& entry : library.state().entries) {
    add(entry.kernel != nullptr ? usual_variants(*entry.kernel, device)
                                : grid::usual_variants(*entry.stencil, device));
  }
  if (options.example) {
    add(dry_run.watch([&] {
      options.example(library);
      Device(device).synchronize();
    }));
  }
  return compile_ahead(device, wanted);
}

template <class List, class Name>
void require_distinct(const List& list, const Name& name_of, const char* what) {
  std::set<std::string> seen;
  for (const auto& item : list) {
    const std::string& name = std::invoke(name_of, item);
    if (seen.insert(name).second) continue;
    throw ValueError(fmt::format("export is given the {} \"{}\" twice.", what, name),
                     "give each once.");
  }
}

}  // namespace

void export_kernels(const std::string& path, const std::vector<Exported>& contents,
                    const ExportOptions& options) {
  require_distinct(contents, &Exported::name, "name");
  require_distinct(options.targets, std::identity(), "target");
  if (options.example && options.targets.empty()) {
    throw ValueError("export is given an example, but no targets to compile it for.",
                     "name some, such as \"cuda:sm_90\" or \"cpu:x86-64-v3\".");
  }
  if (is_recording()) {
    throw ValueError("export is called while a graph is recorded.",
                     "call it outside Graph::record.");
  }
  std::vector<DeviceState*> devices;
  devices.reserve(options.targets.size());
  for (const std::string& target : options.targets) devices.push_back(&open_target(target));

  std::deque<std::string> parts;
  Archive archive{release_name(), {}, {}};
  for (const Exported& each : contents)
    archive.entries.push_back({each.name, each.notes, parts.emplace_back(bytes_of(each))});
  const std::string portable = write_archive(archive);
  for (DeviceState* const device : devices) {
    archive.sections.push_back(
        {device->info.name, parts.emplace_back(write_code(code_for(*device, portable, options)))});
  }
  const std::string bytes = write_archive(archive);
  check_header(bytes, bytes.size(), '"' + path + '"');
  OutputFile file(path);
  file.write(bytes.data(), bytes.size());
  file.commit();
}

}  // namespace lanewise
