// Matrix products, scans and sorting.
#include <fmt/core.h>
#include <nanobind/stl/pair.h>

#include <limits>

#include "bindings/tensor.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/products.hpp"
#include "lanewise/tensor/sorting.hpp"

namespace lanewise::python {
namespace {

template <auto Scan>
Tensor scanned(Tensor x, std::optional<int> axis, std::optional<DType> type, bool include_initial) {
  return Scan(x, {axis, type, include_initial});
}

template <auto Sort>
Tensor sorted(Tensor x, int axis, bool descending, bool /*stable*/) {
  return Sort(x, {axis, descending});
}

Tensor search(Tensor table, detail::TensorOperand values, std::string side,
              std::optional<Tensor> sorter) {
  if (side != "left" && side != "right")
    throw ValueError(fmt::format("searchsorted is given the side '{}'.", side),
                     "use 'left' or 'right'.");
  if (sorter && sorter->shape() != table.shape()) {
    throw ValueError(fmt::format("searchsorted is given a sorter of shape {} for the shape {}.",
                                 to_string(sorter->shape()), to_string(table.shape())),
                     "pass the result of argsort.");
  }
  // Its nearest float64 could be equal to that of an integer in the table.
  if (values.kind == detail::NumberKind::huge_integer && !detail::is_float(table.dtype()))
    values = to_double(values.number) * std::numeric_limits<double>::infinity();
  return searchsorted(sorter ? take(table, *sorter, 0) : table,
                      values.is_number
                          ? filled({}, values, values.imaginary ? complex128 : values.number.type,
                                   table.device(), "searchsorted")
                          : values.tensor,
                      side == "left" ? Side::left : Side::right);
}

nb::object multiply_in_place(nb::pointer_and_handle<Tensor> x, Given<Tensor> given) {
  const Tensor other = given.read("@=");
  without_gil([&] {
    const Tensor product = matmul(*x.p, other);
    if (product.dtype() != x.p->dtype() || product.shape() != x.p->shape()) {
      throw ValueError(fmt::format("@= gives {} of shape {} for a target of {} and shape {}.",
                                   to_string(product.dtype()), to_string(product.shape()),
                                   to_string(x.p->dtype()), to_string(x.p->shape())),
                       "write x = x @ y.");
    }
    x.p->assign(product);
  });
  return nb::borrow(x.h);
}

Tensor contracted(Given<Tensor> x1, Given<Tensor> x2, nb::handle axes) {
  constexpr const char* name = "tensordot";
  const Tensor a = x1.read(name), b = x2.read(name);
  if (!is_sequence(axes)) {
    const int count = Reader<int>::read(axes, name);
    return without_gil([&] { return tensordot(a, b, count); });
  }
  if (nb::len(axes) != 2) refuse(name, "a count or two lists of axes", axes, "pass ([1], [0]).");
  const Axes of_a = Reader<Axes>::read(axes[0], name), of_b = Reader<Axes>::read(axes[1], name);
  return without_gil([&] { return tensordot(a, b, of_a, of_b); });
}

void bind_products(nb::module_& module) {
  define(
      module, "matmul",
      +[](Tensor a, Tensor b, bool tf32, bool portable) { return matmul(a, b, {tf32, portable}); },
      "x1"_a, "x2"_a, nb::kw_only(), "tf32"_a = false, "portable"_a = false,
      "`x1 @ x2`. `tf32` lets a GPU round float32 inputs, and `portable` avoids vendors' "
      "libraries.");
  define(module, "vecdot", vecdot, "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1,
         "The sum of `conj(x1) * x2` along an axis, counted from the end.");
  module.def("tensordot", contracted, "x1"_a, "x2"_a, "axes"_a = 2,
             "The sum of products over the last `axes` axes of `x1` and the first of `x2`, or over "
             "a pair of lists of axes.");
  module.def(
      "einsum",
      [](Given<std::string> subscripts, const nb::args& given, nb::handle /*optimize*/) {
        const std::string text = subscripts.read("einsum");
        const std::vector<Tensor> operands = tensors_in(given, "einsum");
        return without_gil([&] { return einsum(text, operands); });
      },
      "subscripts"_a, "operands"_a, "optimize"_a = true,
      nb::sig("def einsum(subscripts: str, *operands: Tensor, optimize: object = True) -> Tensor"),
      "NumPy's `einsum`. It always chooses the order of the products itself.");
  nb::class_<Tensor> tensor = tensor_class();
  define(tensor, "__matmul__", +[](Tensor a, Tensor b) { return matmul(a, b); });
  define(tensor, "__rmatmul__", +[](Tensor b, Tensor a) { return matmul(a, b); });
  tensor.def("__imatmul__", multiply_in_place,
             nb::sig("def __imatmul__(self, other: Tensor, /) -> Tensor"));
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  bind_products(module);
  const auto add_scan = [&](const char* name, auto scan, const char* doc) {
    define(module, name, scan, "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
           "include_initial"_a = false, doc);
  };
  add_scan("cumulative_sum", scanned<cumulative_sum>, "The running sum along an axis.");
  add_scan("cumulative_prod", scanned<cumulative_prod>, "The running product along an axis.");
  add_scan("cumulative_max", scanned<cumulative_max>, "The greatest so far. NaN propagates.");
  add_scan("cumulative_min", scanned<cumulative_min>, "The least so far. NaN propagates.");
  const auto add_sort = [&](const char* name, auto arrange, const char* doc) {
    define(module, name, arrange, "x"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = false,
           "stable"_a = true, doc);
  };
  add_sort("sort", sorted<sort>, "A sorted copy, with NaN last. It is always stable.");
  add_sort("argsort", sorted<argsort>,
           "The positions in the order that sorts. It is always stable.");
  define(
      module, "sort_keys",
      +[](Tensor keys, int bits) {
        const SortedKeys found = sort_keys(keys, bits);
        return std::pair(found.keys, found.order);
      },
      "keys"_a, "bits"_a = 32,
      "Sorts 32-bit keys below `2**bits` stably. Gives them, and where each came from as int32.");
  define(module, "searchsorted", search, "x1"_a, "x2"_a, nb::kw_only(), "side"_a = "left",
         "sorter"_a = nb::none(), "Where each of `x2` belongs in `x1`, which ascends.");
  define(
      module, "top_k", +[](Tensor x, std::int64_t k, int axis, bool largest) {
        const auto [values, indices] = top_k(x, k, {axis, largest});
        return std::pair(values, indices);
      });
}

}  // namespace lanewise::python
