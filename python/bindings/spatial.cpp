// Grids of points, trees and meshes, and the calls that record their queries.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include "bindings/buffer.hpp"
#include "bindings/define.hpp"
#include "bindings/recorder_types.hpp"
#include "lanewise/spatial/bvh.hpp"
#include "lanewise/spatial/mesh.hpp"
#include "lanewise/spatial/point_grid.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::python {
namespace {

using namespace detail::spatial;
using Coordinates = std::vector<Given<Term>>;
using Corners = std::pair<std::vector<double>, std::vector<double>>;

lanewise::Value coordinate(const Parameters& searched, const Given<Term>& given) {
  const DType type = searched.form.type;
  return {detail::convert_to(detail::Op::cast, type, given.read("a query").towards(type)), type};
}

std::vector<lanewise::Value> point(const Parameters& searched, const Coordinates& given) {
  std::vector<lanewise::Value> values;
  values.reserve(given.size());
  for (const Given<Term>& each : given) values.push_back(coordinate(searched, each));
  return values;
}

/// Each gets a variable of its own, since Python's values never change.
std::vector<Value> held(const std::vector<lanewise::Value>& values) {
  std::vector<Value> copies;
  copies.reserve(values.size());
  for (const lanewise::Value& each : values)
    copies.push_back({detail::make_variable(each.operand(), each.dtype()), each.dtype()});
  return copies;
}

std::vector<std::vector<Value>> rows_of(const AnyHit& hit) {
  return {held({hit.found, hit.distance, hit.face}), held(hit.point), held(hit.normal),
          held(hit.weights)};
}

void bind_queries(nb::module_& module) {
  nb::enum_<Kind>(module, "SpatialKind")
      .value("point_grid", Kind::point_grid)
      .value("bvh", Kind::bvh)
      .value("mesh", Kind::mesh);
  module.def("spatial_parts", [](Kind kind, Given<DType> type, int axes) {
    std::vector<std::tuple<std::string, DType, std::size_t>> rows;
    for (const Part& part : parts_of({kind, type.read("a query"), axes}))
      rows.emplace_back(part.name, part.element->fields[0].type, part.element->fields.size());
    return rows;
  });
  nb::class_<Search>(module, "Search")
      .def("begin", [](Search& self) { return held(self.begin()); })
      .def("end", &Search::end);
  using Self = const Parameters&;
  nb::class_<Parameters>(module, "Searched")
      .def("__init__",
           [](Parameters* self, Kind kind, Given<DType> type, int axes, detail::ArrayHandle first) {
             new (self) Parameters{{kind, type.read("a query"), axes}, first.array};
           })
      .def(
          "near",
          [](Self self, const Coordinates& position, bool with_offsets, const Where& where) {
            return search_near(self, point(self, position), with_offsets, where);
          },
          nb::keep_alive<0, 4>())
      .def(
          "overlapping",
          [](Self self, const Coordinates& low, const Coordinates& high, const Where& where) {
            return search_overlapping(self, point(self, low), point(self, high), where);
          },
          nb::keep_alive<0, 4>())
      .def(
          "along",
          [](Self self, const Coordinates& origin, const Coordinates& direction, Given<Term> limit,
             const Where& where) {
            return search_along(self, point(self, origin), point(self, direction),
                                coordinate(self, limit), where);
          },
          nb::keep_alive<0, 5>())
      .def("ray",
           [](Self self, const Coordinates& origin, const Coordinates& direction, Given<Term> limit,
              const Where& where) {
             return rows_of(cast_ray(self, point(self, origin), point(self, direction),
                                     coordinate(self, limit), where));
           })
      .def("closest",
           [](Self self, const Coordinates& position, Given<Term> limit, const Where& where) {
             return rows_of(
                 find_closest(self, point(self, position), coordinate(self, limit), where));
           })
      .def("radius", [](Self self) { return held({radius_of(self)})[0]; })
      .def("inside", [](Self self, const Coordinates& position, const Where& where) {
        return held({is_enclosed(self, point(self, position), where)})[0];
      });
}

}  // namespace

void bind_spatial(nb::module_& module) {
  using Released = nb::call_guard<WithoutGil>;
  nb::class_<Structure>(module, "Structure")
      .def_prop_ro("dtype", &Structure::dtype)
      .def_prop_ro("axes", &Structure::axes)
      .def_prop_ro("device", &Structure::device)
      .def_prop_ro("size", &Structure::size)
      .def("arrays", [](const Structure& self) {
        std::vector<RecordBuffer> buffers;
        for (detail::ArrayRef& array : self.arrays())
          buffers.push_back({std::move(array), nb::none()});
        return buffers;
      });
  nb::class_<PointGrid, Structure>(module, "BuiltPointGrid")
      .def(
          "__init__",
          [](PointGrid* self, const Tensor& points, Given<double> given,
             std::optional<Corners> corners) {
            const double radius = given.read("PointGrid's radius");
            std::optional<PeriodicBox> box;
            if (corners) box = {corners->first, corners->second};
            without_gil([&] { new (self) PointGrid(points, radius, box); });
          },
          "points"_a, "radius"_a.none(), "box"_a.none())
      .def(
          "update", [](const PointGrid& self, const Tensor& points) { self.update(points); },
          Released())
      .def("order", &PointGrid::order, Released())
      .def_prop_ro("radius", &PointGrid::radius);
  nb::class_<Bvh, Structure>(module, "BuiltBvh")
      .def(nb::init<Tensor, Tensor>(), Released())
      .def(
          "update",
          [](const Bvh& self, const Tensor& lows, const Tensor& highs) {
            self.update(lows, highs);
          },
          Released());
  nb::class_<Mesh, Structure>(module, "BuiltMesh")
      .def(nb::init<Tensor, Tensor>(), Released())
      .def(
          "update", [](const Mesh& self, const Tensor& vertices) { self.update(vertices); },
          Released());
  module.def("is_recording", detail::is_recording);
  bind_queries(module);
}

}  // namespace lanewise::python
