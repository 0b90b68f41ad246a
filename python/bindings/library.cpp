// Exported files. `lanewise._library` turns what they hold into Python's kernels and stencils.
#include "lanewise/io/library.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/callback.hpp"
#include "bindings/define.hpp"
#include "bindings/host_data.hpp"
#include "bindings/kernel.hpp"
#include "bindings/stencil.hpp"
#include "grid/planner.hpp"
#include "io/library/contents_text.hpp"

namespace lanewise::python {
namespace {

using File = lanewise::Library;

/// A file's text need not be UTF-8.
nb::str decoded(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::list decoded(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(decoded(text));
  return list;
}

/// The name, the role, and the element's name, size, fields and whether it is complex.
nb::list parameters_of(const detail::ir::Interface& kernel) {
  nb::list rows;
  for (int k = 0; k < kernel.parameter_count; ++k) {
    const detail::ir::Array& array = kernel.arrays[k];
    const detail::ElementType& element = array.element;
    nb::list fields;
    for (const detail::Field& field : element.fields)
      fields.append(nb::make_tuple(field.type, field.offset));
    rows.append(nb::make_tuple(decoded(array.name), array.role, decoded(element.name), element.size,
                               fields, element.is_complex));
  }
  return rows;
}

/// What is recorded, the start of its messages, its parameters, and the notes.
nb::tuple entry_of(const File& self, Given<std::string> given, bool is_stencil) {
  const std::string name = given.read(is_stencil ? "stencil" : "kernel");
  const detail::io::LibraryState::Entry& entry = self.state().find(name, is_stencil);
  if (!is_stencil) {
    const detail::ir::Program& program = entry.kernel->program();
    return nb::make_tuple(self.kernel(name), decoded(program.describe()), parameters_of(program),
                          decoded(entry.notes));
  }
  const auto owner = std::make_shared<Stencil>(self.stencil(name));
  const detail::grid::Recipe& recipe = entry.stencil->recipe;
  return nb::make_tuple(RecordedStencil{{owner, &owner->state()}}, decoded(recipe.describe()),
                        parameters_of(recipe.program), decoded(entry.notes));
}

File load_file(nb::handle source, Given<bool> machine_code) {
  const LoadOptions options{machine_code.read("load")};
  if (PyObject_CheckBuffer(source.ptr()) == 0) {
    const Path path = Reader<Path>::read(source, "load");
    return without_gil([&] { return File::load(path.bytes, options); });
  }
  const HeldBuffer held(source, PyBUF_SIMPLE);
  const std::span bytes(static_cast<const std::byte*>(held.view.buf), held.view.len);
  return without_gil([&] { return File::load(bytes, options); });
}

using Row = std::tuple<std::string, nb::object, nb::object, std::string>;

void export_rows(Given<Path> given, const std::vector<Row>& rows, std::vector<std::string> targets,
                 const std::optional<nb::callable>& example) {
  const Path path = given.read("export");
  std::vector<Exported> contents;
  for (const auto& [name, object, constants, notes] : rows) {
    if (const auto* kernel = instance_of<KernelObject>(object)) {
      contents.emplace_back(name, kernel->named(constants));
    } else {
      contents.emplace_back(name, Stencil(nb::cast<RecordedStencil>(object).state));
    }
    contents.back().notes = notes;
  }
  ExportOptions options{std::move(targets)};
  if (example) {
    options.example = [function = hold(*example)](const File& file) {
      const WithGil gil;
      (*function)(File(file));
    };
  }
  without_gil([&] { export_kernels(path.bytes, contents, options); });
}

}  // namespace

void bind_library(nb::module_& module) {
  nb::class_<File>(module, "LoadedFile")
      .def_static("load", load_file, "source"_a.none(), "machine_code"_a.none())
      .def("entry", entry_of, "name"_a.none(), "is_stencil"_a)
      .def("kernels", [](const File& self) { return decoded(self.kernels()); })
      .def("stencils", [](const File& self) { return decoded(self.stencils()); })
      .def("targets", [](const File& self) { return decoded(self.targets()); })
      .def("text", [](const File& self) { return decoded(contents_text(self.state())); });
  module.def("export_rows", export_rows, "path"_a.none(), "rows"_a, "targets"_a,
             "example"_a.none());
  module.def(
      "definition_of", [](const KernelObject& kernel) { return kernel.definition; },
      nb::sig("def definition_of(kernel: Kernel, /) -> typing.Any"));
}

}  // namespace lanewise::python
