#include "bindings/boundary.hpp"

#include "bindings/define.hpp"
#include "bindings/host_data.hpp"

namespace lanewise::python {
namespace {

/// Python's `Boundary`. Only a grid takes one that differs between components.
struct AnyBoundary {
  AnyBoundary(const Boundary& all) : plain(all), of_cell(all) {}
  explicit AnyBoundary(CellBoundary components) : of_cell(std::move(components)) {}

  std::optional<Boundary> plain;
  CellBoundary of_cell;
};

const AnyBoundary& any_in(nb::handle object, const char* function) {
  if (const AnyBoundary* boundary = instance_of<AnyBoundary>(object)) return *boundary;
  refuse(function, "a boundary", object,
         "pass one such as lw.Boundary.clamp(), or a (before, after) pair for each axis.");
}

Boundary plain_in(nb::handle object, const char* function) {
  if (const std::optional<Boundary>& plain = any_in(object, function).plain) return *plain;
  throw TypeError(std::string(function) + " is given a boundary with a number for each component.",
                  "give one sign or value for all; only a grid takes more.");
}

CellBoundary of_cell_in(nb::handle object, const char* function) {
  return any_in(object, function).of_cell;
}

template <class Sides, class Read>
std::vector<Sides> sides_in(nb::handle object, const char* function, const Read& read) {
  std::vector<Sides> axes;
  for (const nb::handle axis : object) {
    if (is_sequence(axis) && nb::len(axis) == 2) {
      axes.push_back({read(axis[0], function), read(axis[1], function)});
    } else {
      axes.push_back({read(axis, function)});
    }
  }
  return axes;
}

/// Lists and tuples as they are, and NumPy's arrays and records as those.
nb::object unpacked(nb::handle object) {
  if (!is_numpy_scalar(object) && !nb::hasattr(object, "__array__")) return nb::borrow(object);
  return numpy().attr("asarray")(object).attr("tolist")();
}

template <class T>
void add_components(std::vector<Boundary>& components, nb::handle given, const char* function,
                    Boundary (*make)(T), int depth) {
  const nb::object object = unpacked(given);
  if (is_sequence(object) && depth < 2 * max_rank) {  // A list may hold itself.
    for (const nb::handle item : object)
      add_components(components, item, function, make, depth + 1);
  } else if (PyComplex_Check(object.ptr())) {
    for (const char* part : {"real", "imag"})
      components.push_back(make(Reader<T>::read(object.attr(part), function)));
  } else {
    components.push_back(make(Reader<T>::read(object, function)));
  }
}

template <class T>
AnyBoundary boundary_from(nb::handle given, const char* function, Boundary (*make)(T)) {
  const nb::object object = unpacked(given);
  if (!is_sequence(object) && !PyComplex_Check(object.ptr()))
    return make(Reader<T>::read(given, function));
  std::vector<Boundary> components;
  add_components(components, object, function, make, 0);
  return AnyBoundary(CellBoundary(std::move(components)));
}

}  // namespace

Boundaries Reader<Boundaries>::read(nb::handle object, const char* function) {
  if (!is_sequence(object)) return plain_in(object, function);
  const auto axes = sides_in<Boundaries::Sides>(object, function, plain_in);
  return Boundaries(std::span<const Boundaries::Sides>(axes));
}

CellBoundaries Reader<CellBoundaries>::read(nb::handle object, const char* function) {
  if (!is_sequence(object)) return of_cell_in(object, function);
  return CellBoundaries(sides_in<CellBoundaries::Sides>(object, function, of_cell_in));
}

void bind_boundary(nb::module_& module) {
  nb::class_<AnyBoundary>(module, "Boundary", nb::is_final(),
                          "What lies beyond the edges of an array.")
      .def_static(
          "stored", [] { return AnyBoundary(Boundary::stored()); },
          "Nothing special: the index is checked as usual.")
      .def_static(
          "periodic", [] { return AnyBoundary(Boundary::periodic()); }, "The array repeats.")
      .def_static(
          "clamp", [] { return AnyBoundary(Boundary::clamp()); }, "The nearest element.")
      .def_static(
          "constant",
          [](nb::handle value) {
            return boundary_from(value, "Boundary.constant", Boundary::constant);
          },
          "value"_a.none(), "One value, in every field. A grid also takes a whole cell.")
      .def_static(
          "mirror",
          [](nb::handle sign) { return boundary_from(sign, "Boundary.mirror", Boundary::mirror); },
          "sign"_a.none() = 1,
          "The reflection, which repeats the edge element, times 1 or -1.\n\n"
          "A grid also takes a sign for each number in its cells.");
}

}  // namespace lanewise::python
