// Records a Python kernel's tiles.
#include <nanobind/stl/optional.h>

#include "bindings/define.hpp"
#include "bindings/recorder.hpp"
#include "lanewise/lang/tile_calls.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

struct TileCalls {};

Indices position_of(const std::vector<Given<Term>>& given, const Where& where) {
  Indices position(TypedOperands(), where);
  for (const Given<Term>& index : given) {
    const Term term = index.read("a tile's position");
    position.all.emplace_back(term.operand, term.typing);
  }
  return position;
}

nb::tuple tuple_of(const Shape& shape) {
  return nb::tuple(nb::cast(std::vector(shape.begin(), shape.end())));
}

}  // namespace

void bind_tiles(nb::module_& module) {
  constexpr const char* a_shape = "a tile's shape";
  nb::enum_<TileReduction>(module, "TileReduction")
      .value("sum", TileReduction::sum)
      .value("prod", TileReduction::prod)
      .value("mean", TileReduction::mean)
      .value("min", TileReduction::min)
      .value("max", TileReduction::max)
      .value("argmin", TileReduction::argmin)
      .value("argmax", TileReduction::argmax)
      .value("any", TileReduction::any)
      .value("all", TileReduction::all);
  nb::class_<TileHandle>(module, "TileHandle")
      .def("__init__",
           [](TileHandle* self, const Value& element, Given<Shape> shape) {
             new (self) TileHandle{element.handle, shape.read(a_shape)};
           })
      .def_prop_ro("element",
                   [](const TileHandle& self) { return Value{self.element, type_of(self)}; })
      .def_prop_ro("shape", [](const TileHandle& self) { return tuple_of(self.shape); });
  nb::class_<TileCalls>(module, "Tiles")
      .def_static("shape",
                  [](Given<Shape> shape, const Where& where) {
                    return tuple_of(require_tile_shape(shape.read(a_shape), where));
                  })
      .def_static("broadcast",
                  [](Given<Shape> a, Given<Shape> b, const Where& where) {
                    return tuple_of(broadcast_tiles(a.read(a_shape), b.read(a_shape), where));
                  })
      .def_static("load",
                  [](ArrayHandle array, const std::vector<Given<Term>>& position,
                     Given<Shape> shape, Given<Term> given, const Where& where) {
                    const Term term = given.read("fill");
                    const TypedOperand fill(term.operand, term.typing);
                    return load_tile(array, position_of(position, where), shape.read(a_shape),
                                     &fill);
                  })
      .def_static("store",
                  [](ArrayHandle array, const std::vector<Given<Term>>& position,
                     const TileHandle& tile, bool adds, const Where& where) {
                    store_tile(array, position_of(position, where), tile, adds);
                  })
      .def_static("count",
                  [](Given<std::int64_t> length, const Where& where) {
                    return count_tile(length.read("arange"), where);
                  })
      .def_static("transpose", turn_tile)
      .def_static("reshape",
                  [](const TileHandle& tile, Given<Shape> shape, const Where& where) {
                    return reshape_tile(tile, shape.read(a_shape), where);
                  })
      .def_static("expand",
                  [](const TileHandle& tile, Given<int> axis, const Where& where) {
                    return expand_tile(tile, axis.read("axis"), where);
                  })
      .def_static(
          "reduce",
          [](TileReduction reduction, const TileHandle& tile, Given<std::optional<int>> axis,
             bool keepdims, const Where& where) {
            return reduce_tile(reduction, tile, {axis.read("axis"), keepdims}, where);
          },
          "reduction"_a, "tile"_a, "axis"_a.none(), "keepdims"_a, "where"_a)
      .def_static(
          "multiply",
          [](const TileHandle& a, const TileHandle& b, const std::optional<TileHandle>& total,
             bool tf32, const Where& where) {
            return multiply_tiles(a, b, total ? &*total : nullptr, {tf32}, where);
          },
          "a"_a, "b"_a, "total"_a.none(), "tf32"_a, "where"_a);
}

}  // namespace lanewise::python
