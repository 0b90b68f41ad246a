// Rearranging tensors.
#include <fmt/core.h>
#include <nanobind/stl/vector.h>

#include "bindings/define.hpp"
#include "lanewise/tensor/elementwise.hpp"

namespace lanewise::python {
namespace {

Tensor reshaped(Tensor x, Shape shape, std::optional<bool> copy) {
  Tensor result = reshape(copy == true ? astype(x, x.dtype()) : x, shape);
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

}  // namespace

void bind_manipulation(nb::module_& module) {
  const auto all_axes = "axis"_a = nb::none();
  define(module, "reshape", reshaped, "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
         "Another shape, in which one size may be -1. It is a view where the strides allow.");
  define(module, "permute_dims", permute_dims, "x"_a, "axes"_a,
         "A view whose axis `k` is `axes[k]` of `x`.");
  define(module, "matrix_transpose", matrix_transpose, "x"_a,
         "A view with the last two axes swapped.");
  define(module, "flip", flip, "x"_a, nb::kw_only(), all_axes,
         "A view in reverse order along axes.");
  define(module, "squeeze", squeeze, "x"_a, all_axes,
         "A view without these axes of size 1, or all such.");
  define(module, "expand_dims", expand_dims, "x"_a, "axis"_a = 0,
         "A view with a new axis of size 1.");
  define(module, "broadcast_to", broadcast_to, "x"_a, "shape"_a,
         "A stretched view, which is read-only if it repeats elements.");
  define(module, "concat", joined, "arrays"_a, nb::kw_only(), "axis"_a.none() = 0,
         "Joins tensors along an axis, or flattened for None.");
  define(module, "stack", stack, "arrays"_a, nb::kw_only(), "axis"_a = 0,
         "Joins tensors of one shape along a new axis.");
  define(module, "tile", tile, "x"_a, "repetitions"_a, "Repeats the whole along each axis.");
  define(
      module, "repeat",
      +[](Tensor x, Counts counts, std::optional<int> axis) {
        return std::visit([&](const auto& given) { return repeat(x, given, axis); }, counts);
      },
      "x"_a, "repeats"_a, nb::kw_only(), all_axes,
      "Repeats each element along an axis, or of the flattened tensor. A tensor of counts waits.");
  define(module, "roll", roll, "x"_a, "shift"_a, nb::kw_only(), all_axes,
         "Shifts along axes, or as if flattened, and wraps around.");
  module.def("resolve_axes", [](int rank, Given<Axes> axes, const char* function) {
    return detail::resolve(axes.read(function), rank, function);
  });
}

}  // namespace lanewise::python
