// Rearranging tensors.
#include <fmt/format.h>
#include <nanobind/stl/vector.h>

#include "bindings/tensor.hpp"
#include "lanewise/tensor/elementwise.hpp"

namespace lanewise::python {
namespace {

Tensor reshaped(Tensor x, Shape shape, std::optional<bool> copy) {
  Tensor result = reshape(copy == true ? copy_of(x) : x, shape);
  if (copy != false || result.storage() == x.storage()) return result;
  throw ValueError(
      fmt::format("reshape: a view with the strides {} needs a copy to get the shape {}.",
                  to_string(x.strides()), to_string(shape)),
      "leave out copy=False.");
}

Tensor joined(std::vector<Tensor> parts, std::optional<int> axis) {
  if (axis) return concat(parts, *axis);
  for (Tensor& part : parts) part = reshape(part, part.size());
  return concat(parts);
}

/// As NumPy takes them: a number, a pair, a list or an array of either, or a dict by axis.
std::vector<Padding> widths_in(nb::object given, int rank) {
  if (nb::hasattr(given, "tolist")) given = given.attr("tolist")();
  const auto pair = [](nb::handle item) {
    const Shape ends = Reader<Shape>::read(item, "pad");
    if (ends.rank() != 1 && ends.rank() != 2)
      refuse("pad", "a width or a pair of them", item, "write the widths as ((1, 1), (0, 2)).");
    return Padding{ends[0], ends[ends.rank() - 1]};
  };
  if (nb::isinstance<nb::dict>(given)) {
    std::vector<Padding> widths(rank, Padding{0, 0});
    for (const auto [axis, item] : nb::borrow<nb::dict>(given))
      widths[detail::resolve(Reader<int>::read(axis, "pad"), rank, "pad")[0]] = pair(item);
    return widths;
  }
  if (!is_sequence(given) || nb::len(given) == 0 || !is_sequence(given[0])) return {pair(given)};
  std::vector<Padding> widths;
  for (const nb::handle item : given) widths.push_back(pair(item));
  return widths;
}

Tensor padded(Given<Tensor> given, nb::handle pad_width, Given<std::string> mode,
              Given<HostNumber> value) {
  const Tensor x = given.read("pad");
  const std::vector<Padding> widths = widths_in(nb::borrow(pad_width), x.rank());
  const PadOptions options{static_cast<PadMode>(choice_of(
                               mode, {"constant", "edge", "wrap", "reflect", "symmetric"}, "pad")),
                           value.read("pad")};
  return without_gil([&] { return pad(x, widths, options); });
}

void bind_lists(nb::module_& module) {
  module.def(
      "broadcast_shapes",
      [](const nb::args& given) {
        std::vector<Shape> shapes;
        for (const nb::handle shape : given)
          shapes.push_back(Reader<Shape>::read(shape, "broadcast_shapes"));
        return broadcast_shapes(shapes);
      },
      "The shape that all of these stretch to.");
  module.def(
      "broadcast_arrays",
      [](const nb::args& arrays) {
        return nb::tuple(nb::cast(broadcast_arrays(tensors_in(arrays, "broadcast_arrays"))));
      },
      nb::sig("def broadcast_arrays(*arrays: Tensor) -> tuple[Tensor, ...]"),
      "Views of the tensors, stretched to one shape.");
  module.def(
      "meshgrid",
      [](const nb::args& arrays, Given<std::string> indexing) {
        const auto order = static_cast<Indexing>(choice_of(indexing, {"xy", "ij"}, "meshgrid"));
        const std::vector<Tensor> lines = tensors_in(arrays, "meshgrid");
        return nb::tuple(nb::cast(without_gil([&] { return meshgrid(lines, order); })));
      },
      "arrays"_a, "indexing"_a = "xy",
      nb::sig("def meshgrid(*arrays: Tensor, indexing: str = 'xy') -> tuple[Tensor, ...]"),
      "Read-only coordinate tensors from vectors. \"xy\" swaps the first two axes, and \"ij\" "
      "not.");
  module.def(
      "unstack",
      [](Given<Tensor> x, Given<int> axis) {
        return nb::tuple(nb::cast(unstack(x.read("unstack"), axis.read("unstack"))));
      },
      "x"_a, nb::kw_only(), "axis"_a = 0,
      nb::sig("def unstack(x: Tensor, *, axis: int = 0) -> tuple[Tensor, ...]"),
      "A view for each position on an axis.");
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  const auto all_axes = "axis"_a = nb::none();
  define(module, "reshape", reshaped, "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
         "Another shape, in which one size may be -1. It is a view where the strides allow.");
  define(module, "permute_dims", permute_dims, "x"_a, "axes"_a,
         "A view whose axis `k` is `axes[k]` of `x`.");
  define(module, "matrix_transpose", matrix_transpose, "x"_a,
         "A view with the last two axes swapped.");
  define(module, "flip", flip, "x"_a, all_axes, "A view in reverse order along axes.");
  define(module, "contiguous", contiguous, "x"_a, "`x` if it is in row-major order, or a copy.");
  define(module, "squeeze", squeeze, "x"_a, all_axes,
         "A view without these axes of size 1, or all such.");
  define(
      module, "expand_dims",
      +[](Tensor x, Axes axes) {
        try {
          return expand_dims(x, axes);
        } catch (const ValueError& error) {
          throw IndexError(error);  // As the standard asks. It is a ValueError too.
        }
      },
      "x"_a, "axis"_a = 0, "A view with new axes of size 1, at these places.");
  define(module, "broadcast_to", broadcast_to, "x"_a, "shape"_a,
         "A stretched view, which is read-only if it repeats elements.");
  define(module, "concat", joined, "arrays"_a, "axis"_a.none() = 0,
         "Joins tensors along an axis, or flattened for None.");
  define(module, "stack", stack, "arrays"_a, "axis"_a = 0,
         "Joins tensors of one shape along a new axis.");
  define(module, "tile", tile, "x"_a, "repetitions"_a, "Repeats the whole along each axis.");
  define(
      module, "repeat",
      +[](Tensor x, Counts counts, std::optional<int> axis) {
        return std::visit([&](const auto& given) { return repeat(x, given, axis); }, counts);
      },
      "x"_a, "repeats"_a, all_axes,
      "Repeats each element along an axis, or of the flattened tensor. A tensor of counts waits.");
  define(module, "roll", roll, "x"_a, "shift"_a, all_axes,
         "Shifts along axes, or as if flattened, and wraps around.");
  define(module, "moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a,
         "A view with some axes in other places, and the rest in their order.");
  define(module, "tril", tril, "x"_a, "k"_a = 0,
         "A copy with zeros above the diagonal `k` of the last two axes.");
  define(module, "triu", triu, "x"_a, "k"_a = 0,
         "A copy with zeros below the diagonal `k` of the last two axes.");
  define(
      module, "diff",
      +[](Tensor x, int axis, std::int64_t n, std::optional<Tensor> before,
          std::optional<Tensor> after) {
        return diff(x, {axis, n, std::move(before), std::move(after)});
      },
      "x"_a, nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
      "append"_a = nb::none(),
      "The differences between neighbours along an axis, taken `n` times.");
  module.def("pad", padded, "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(),
             "constant_values"_a = 0,
             "Adds elements at the ends of each axis. The modes are NumPy's \"constant\", "
             "\"edge\", \"wrap\", \"reflect\" and \"symmetric\".");
  bind_lists(module);
}

}  // namespace lanewise::python
