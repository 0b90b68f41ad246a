// `Grid`, and the recording and running of stencils.
#include <fmt/core.h>
#include <nanobind/stl/pair.h>

#include "bindings/arguments.hpp"
#include "bindings/boundary.hpp"
#include "bindings/communicator.hpp"
#include "bindings/define.hpp"
#include "bindings/recorder.hpp"
#include "bindings/stencil.hpp"
#include "grid/cells.hpp"
#include "grid/interrupted.hpp"
#include "grid/planner.hpp"

namespace lanewise::python {
namespace {

namespace grids = detail::grid;

struct Grid : lanewise::Grid {
  /// The vector, matrix or struct type of the cells, or None for numbers.
  nb::object record;
};

void make_grid(Grid* self, Given<Shape> shape, Given<Shape> halo, nb::handle dtype,
               Given<std::optional<CellBoundaries>> boundary, Given<Device> given,
               Given<Communicator> comm) {
  // The communicator comes first, so that the other ranks hear of it if the rest is refused.
  const Communicator ranks = comm.read("Grid");
  GridOptions options{shape.read("Grid"), halo.read("a grid's halo")};
  const bool is_record = nb::hasattr(dtype, "cell_type");
  const auto cell = is_record ? nb::cast<grids::CellType>(dtype.attr("cell_type")())
                              : grids::CellType::of_number(Reader<DType>::read(dtype, "Grid"));
  options.boundary = boundary.read("Grid").value_or(CellBoundaries());
  options.comm = ranks;
  const Device device = given.read("Grid");
  new (self) Grid{without_gil([&] { return lanewise::Grid(device, options, cell); }),
                  is_record ? nb::borrow(dtype) : nb::none()};
}

nb::object type_of(const Grid& self) {
  return self.record.is_none() ? to_python(self.dtype()) : self.record;
}

Grid member_of(const Grid& self, Given<std::string> given) {
  const std::string name = given.read("member");
  const grids::Cells& cells = self.cells();
  std::string names;
  for (std::size_t k = 0; k < cells.members.size(); ++k) {
    const nb::object members = self.record.attr("members");
    const auto own = nb::cast<std::string>(nb::list(members)[k]);
    names += (k == 0 ? "" : ", ") + own;
    if (own != name) continue;
    const nb::object type = members[own.c_str()][0];
    return {lanewise::Grid(cells.members[k]), nb::hasattr(type, "cell_type") ? type : nb::none()};
  }
  throw ValueError(
      fmt::format("a grid of {} has no member {}.", cells.type.element.name, name),
      names.empty() ? "index the last axes of its interior()." : "use one of " + names + ".");
}

void scatter_from(const Grid& self, nb::handle array, Given<int> given) {
  const int root = given.read("scatter");
  std::optional<HostData> host;
  grids::HostCells cells{};
  if (self.cells().geometry().comm.rank() == root) {
    host.emplace(array, "scatter");
    if (!self.record.is_none() && !host->element->is_number())
      require_same_places(self.record.attr("dtype"), host->array.attr("dtype"), "a grid");
    cells = {host->origin, host->element, host->layout};
  }
  without_gil([&] { self.scatter_host(cells, root); });
}

nb::object gather_on(const Grid& self, Given<int> given) {
  const int root = given.read("gather");
  const bool is_root = self.cells().geometry().comm.rank() == root;
  const nb::object dtype =
      self.record.is_none() ? numpy_dtype(self.dtype()) : self.record.attr("dtype");
  const nb::object array = numpy_empty(is_root ? self.shape() : Shape(0), dtype).array;
  const HostData host = HostData::target(array, "gather");
  without_gil([&] { self.gather_host({host.origin, host.element, host.layout}, root); });
  return is_root ? array : nb::none();
}

grids::CellType cell_named(Element element, const std::string& name) {
  grids::CellType cell{*element.type};
  cell.element.name = name;
  return cell;
}

void bind_cell_type(nb::module_& module) {
  nb::class_<grids::CellType>(module, "CellType")
      .def_static(
          "of_numbers",
          [](Element element, const std::string& name, Given<DType> type, Given<Shape> shape) {
            grids::CellType cell = cell_named(element, name);
            cell.dtype = type.read("Grid");
            cell.shape = shape.read("Grid");
            return cell;
          })
      .def_static("of_struct", [](Element element, const std::string& name,
                                  std::vector<grids::CellType> members) {
        grids::CellType cell = cell_named(element, name);
        cell.members = std::move(members);
        return cell;
      });
}

auto reducing_by(Tensor (Grid::*reduce)(const std::optional<Tensor>&) const) {
  return [reduce](const Grid& self, Given<std::optional<Tensor>> given) {
    const std::optional<Tensor> values = given.read("a grid's reduction");
    return without_gil([&] { return (self.*reduce)(values); });
  };
}

RecordedStencil record_with(const std::string& name,
                            const std::vector<std::pair<detail::Role, Element>>& rows,
                            const Where& where, nb::handle body) {
  std::vector<Parameter> parameters;
  parameters.reserve(rows.size());
  for (const auto& [role, element] : rows) parameters.push_back({role, element.type, 0});
  const auto results = [&] {
    const WithGil gil;
    grids::StencilResults handles;
    for (const nb::handle parts : body()) {
      handles.emplace_back();
      for (const nb::handle part : parts) handles.back().push_back(nb::cast<Value>(part).handle);
    }
    return handles;
  };
  return without_gil(
      [&] { return RecordedStencil{grids::record_stencil(name, parameters, results, where)}; });
}

/// `method` gives the dtype of the struct at a position, or None. Grids of numbers never ask it.
void check_fields(nb::handle definition, const char* method, std::size_t position,
                  const Grid& grid) {
  if (grid.record.is_none()) return;
  const nb::object wanted = definition.attr(method)(position);
  if (wanted.is_none()) return;
  const nb::object given = grid.record.attr("dtype");
  if (!wanted.is(given)) require_same_places(wanted, given, nb::str(definition).c_str());
}

/// Reads the values as a launch does, and calls `run(arguments)` without the GIL.
template <class Run>
void with_arguments(const RecordedStencil& self, nb::handle definition, const nb::tuple& given,
                    const Run& run) {
  const grids::Recipe& recipe = self.state->recipe;
  const nb::int_ stand_in(0);
  std::vector<grids::GivenArgument> arguments(given.size());
  std::vector<PyObject*> objects;
  std::vector<std::size_t> places;
  for (int k = 0; k < std::ssize(arguments); ++k) {
    const auto* grid = instance_of<Grid>(given[k]);
    if (grid != nullptr) arguments[k].grid = &grid->cells();
    const bool is_known = k < std::ssize(recipe.written_parameters);
    const bool is_value =
        grid == nullptr && is_known && !recipe.is_field(static_cast<int>(objects.size()));
    if (grid != nullptr && is_known)
      check_fields(definition, "struct_dtype", objects.size(), *grid);
    places.push_back(objects.size());
    objects.resize(objects.size() + (is_known ? recipe.written_parameters[k].fields.size() : 1),
                   is_value ? given[k].ptr() : stand_in.ptr());
  }
  Arguments values(recipe.values, definition);
  values.take(objects, false);
  const WithoutGil released;
  const std::span<const detail::Argument> evaluated = values.evaluated();
  for (std::size_t k = 0; k < arguments.size(); ++k) arguments[k].value = evaluated[places[k]];
  run(arguments);
}

void apply_to(const RecordedStencil& self, nb::handle definition, nb::handle out,
              const nb::tuple& given) {
  std::vector<lanewise::Grid> targets;
  const nb::object listed = is_sequence(out) ? nb::borrow(out) : nb::make_tuple(out);
  for (const nb::handle target : listed) {
    const auto* grid = instance_of<Grid>(target);
    if (grid == nullptr) refuse("apply's out", "grids", target, "give a grid for each result.");
    check_fields(definition, "result_dtype", targets.size(), *grid);
    targets.push_back(*grid);
  }
  with_arguments(self, definition, given, [&](const auto& arguments) {
    grids::apply_stencil(*self.state, targets, arguments);
  });
}

void advance_by(const RecordedStencil& self, nb::handle definition, Given<std::int64_t> count,
                const nb::tuple& given) {
  const std::int64_t steps = count.read("advance");
  grids::Interrupted end{nullptr, steps};
  with_arguments(self, definition, given, [&](const auto& arguments) {
    try {
      grids::advance_stencil(*self.state, steps, arguments);
    } catch (const grids::Interrupted& early) {
      end = early;
    }
  });
  try {
    if (end.cause) std::rethrow_exception(end.cause);
    if (PyErr_CheckSignals() != 0) throw nb::python_error();  // It came during the last passes.
  } catch (const nb::python_error& error) {
    error.value().attr("steps_taken") = end.steps;
    throw;
  }
}

}  // namespace

void bind_grid(nb::module_& module) {
  bind_cell_type(module);
  using Released = nb::call_guard<WithoutGil>;
  nb::class_<Grid>(module, "Grid", nb::is_final(),
                   "Cells on one to three axes, inside a halo. They start as zeros.")
      .def("__init__", make_grid, "shape"_a, nb::kw_only(), "halo"_a = 0,
           "dtype"_a.none() = "float32", "boundary"_a = nb::none(), "device"_a = nb::none(),
           "comm"_a = nb::none(),
           "With an mpi4py communicator, the shape is global and the views are local.")
      .def_prop_ro("shape", &Grid::shape, "The size of the interior, over all ranks.")
      .def_prop_ro("halo", &Grid::halo, "The width of the halo on each axis.")
      .def_prop_ro("dtype", type_of, nb::sig("def dtype(self) -> typing.Any"),
                   "The type of a cell.")
      .def_prop_ro("device", &Grid::device, "The device that holds this rank's cells.")
      .def("origin", &Grid::origin, "The global position of this rank's first interior cell.")
      .def("interior", &Grid::interior, Released(), "A view of this rank's cells.")
      .def("padded", &Grid::padded, Released(), "A view of this rank's cells and their halo.")
      .def("sum", reducing_by(&Grid::sum), "values"_a = nb::none(),
           "The sum of the interior of all ranks, or of `values` in its place, with bits that do "
           "not "
           "depend on the split.")
      .def("mean", reducing_by(&Grid::mean), "values"_a = nb::none(),
           "As `sum`, divided by the number of cells.")
      .def("min", reducing_by(&Grid::min), "values"_a = nb::none(), "As `sum`, for the least.")
      .def("max", reducing_by(&Grid::max), "values"_a = nb::none(), "As `sum`, for the greatest.")
      .def(
          "broadcast",
          [](const Grid& self, Given<Tensor> given) {
            const Tensor value = given.read("broadcast");
            return without_gil([&] { return self.broadcast(value); });
          },
          "value"_a,
          "A tensor that all ranks have, at each of this rank's cells. Its gradient is a `sum`, "
          "which rank 0 gets.")
      .def("member", member_of, "name"_a,
           "One field of a struct, as a grid that shares these cells.")
      .def("exchange", &Grid::exchange, Released(),
           "Fills the halo from the boundaries and the neighbouring ranks.")
      .def("scatter", scatter_from, "array"_a.none(), "root"_a = 0,
           "Replaces the whole interior by the root's host array.")
      .def("gather", gather_on, "root"_a = 0,
           nb::sig("def gather(self, root: int = 0) -> typing.Any"),
           "The whole interior as a NumPy array on the root, and None elsewhere.")
      .def("__repr__", [](const Grid& self) {
        return fmt::format("<Grid of {}, shape {}, halo {}, on {}>", self.cells().type.element.name,
                           to_string(self.shape()), to_string(self.halo()), self.device().name());
      });
  nb::class_<RecordedStencil>(module, "RecordedStencil")
      .def_static("record", record_with)
      .def_static("read_near",
                  [](detail::ArrayHandle field, Given<DType> type, int part, Given<Shape> offsets,
                     const Where& where) {
                    return Value{
                        grids::read_near(field, part, offsets.read("a stencil's offsets"), where),
                        type.read("Near")};
                  })
      .def("apply", apply_to, "definition"_a, "out"_a.none(), "arguments"_a)
      .def("advance", advance_by, "definition"_a, "steps"_a.none(), "arguments"_a);
}

}  // namespace lanewise::python
