#include "bindings/boundary.hpp"

#include "bindings/define.hpp"

namespace lanewise::python {
namespace {

Boundary boundary_in(nb::handle object, const char* function) {
  if (const Boundary* boundary = instance_of<Boundary>(object)) return *boundary;
  refuse(function, "a boundary", object,
         "pass one such as lw.Boundary.clamp(), or a (before, after) pair for each axis.");
}

}  // namespace

Boundaries Reader<Boundaries>::read(nb::handle object, const char* function) {
  if (!is_sequence(object)) return boundary_in(object, function);
  std::vector<Boundaries::Sides> axes;
  for (const nb::handle axis : object) {
    if (is_sequence(axis) && nb::len(axis) == 2) {
      axes.push_back({boundary_in(axis[0], function), boundary_in(axis[1], function)});
    } else {
      axes.push_back({boundary_in(axis, function)});
    }
  }
  return Boundaries(std::span<const Boundaries::Sides>(axes));
}

void bind_boundary(nb::module_& module) {
  nb::class_<Boundary>(module, "Boundary", nb::is_final(),
                       "What lies beyond the edges of an array.")
      .def_static("stored", Boundary::stored, "Nothing special: the index is checked as usual.")
      .def_static("periodic", Boundary::periodic, "The array repeats.")
      .def_static("clamp", Boundary::clamp, "The nearest element.")
      .def_static("constant", reading("Boundary.constant", Boundary::constant), "value"_a,
                  "One value, in every field.")
      .def_static("mirror", reading("Boundary.mirror", Boundary::mirror), "sign"_a = 1,
                  "The reflection, which repeats the edge element, times 1 or -1.");
}

}  // namespace lanewise::python
