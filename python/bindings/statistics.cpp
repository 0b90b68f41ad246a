// Sets, quantiles, the reductions that leave out NaN, interpolation and convolution.
#include "lanewise/tensor/statistics.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/define.hpp"
#include "lanewise/tensor/sets.hpp"
#include "lanewise/tensor/signals.hpp"

namespace lanewise::python {
namespace {

using Operand = detail::TensorOperand;
using Pair = std::tuple<Tensor, Tensor>;

void bind_sets(nb::module_& module) {
  define(module, "unique_values", unique_values, "x"_a, "Each value once, ascending. It waits.");
  define(
      module, "unique_counts", +[](Tensor x) {
        const auto [values, counts] = unique_counts(x);
        return Pair(values, counts);
      });
  define(
      module, "unique_inverse", +[](Tensor x) {
        const auto [values, inverse] = unique_inverse(x);
        return Pair(values, inverse);
      });
  define(
      module, "unique_all", +[](Tensor x) {
        const auto [values, indices, inverse, counts] = unique_all(x);
        return std::tuple(values, indices, inverse, counts);
      });
  define(
      module, "sum_by_key", +[](Tensor keys, Tensor values) {
        const auto [distinct, sums] = sum_by_key(keys, values);
        return Pair(distinct, sums);
      });
  define(
      module, "isin",
      +[](Operand x, Operand members, bool invert) {
        const Tensor is_among = isin(x, members);
        return invert ? apply_function(detail::Function::logical_not, is_among) : is_among;
      },
      "x1"_a, "x2"_a, nb::kw_only(), "invert"_a = false,
      "Whether each element of `x1` is among those of `x2`.");
}

void bind_quantiles(nb::module_& module) {
  module.def(
      "quantiles",
      [](Given<Tensor> given, const std::vector<double>& q, Given<Axes> axis,
         Given<std::string> method, Given<bool> keepdims, bool skips_nan) {
        const char* name = skips_nan ? "nanquantile" : "quantile";
        const Tensor x = given.read(name);
        const QuantileOptions options{
            axis.read(name), keepdims.read(name),
            static_cast<QuantileMethod>(
                choice_of(method, {"linear", "lower", "higher", "nearest", "midpoint"}, name))};
        const WithoutGil released;
        return skips_nan ? nanquantile(x, q, options) : quantile(x, q, options);
      },
      "x"_a.none(), "q"_a, "axis"_a.none(), "method"_a.none(), "keepdims"_a.none(), "skips_nan"_a);
}

void add_sliding(nb::module_& module, const char* name,
                 Tensor (*slide)(const Tensor&, const Tensor&, Overlap), const char* usual_mode,
                 const char* doc) {
  module.def(
      name,
      [name, slide](Given<Tensor> first, Given<Tensor> second, Given<std::string> mode) {
        const Tensor a = first.read(name), v = second.read(name);
        const auto overlap = static_cast<Overlap>(choice_of(mode, {"full", "same", "valid"}, name));
        return without_gil([&] { return slide(a, v, overlap); });
      },
      "a"_a, "v"_a, "mode"_a = usual_mode, doc);
}

}  // namespace

void bind_statistics(nb::module_& module) {
  bind_sets(module);
  bind_quantiles(module);
  define(
      module, "nan_to_num",
      +[](Tensor x, double nan, std::optional<double> high, std::optional<double> low) {
        return nan_to_num(x, {nan, high, low});
      },
      "x"_a, nb::kw_only(), "nan"_a = 0.0, "posinf"_a = nb::none(), "neginf"_a = nb::none(),
      "A copy with numbers in place of NaN and the infinities: 0, and the dtype's limits.");
  define(
      module, "isclose",
      +[](Operand a, Operand b, double rtol, double atol, bool equal_nan) {
        return isclose(a, b, {rtol, atol, equal_nan});
      },
      "a"_a, "b"_a, "rtol"_a = Closeness().rtol, "atol"_a = Closeness().atol, "equal_nan"_a = false,
      "Whether `abs(a - b) <= atol + rtol * abs(b)`, or they are equal infinities.");
  define(
      module, "interp",
      +[](Tensor x, Tensor xp, Tensor fp, std::optional<Operand> left,
          std::optional<Operand> right) {
        return interp(x, xp, fp, {std::move(left), std::move(right)});
      },
      "x"_a, "xp"_a, "fp"_a, "left"_a = nb::none(), "right"_a = nb::none(),
      "The piecewise linear function through the points `(xp, fp)`, at each of `x`.");
  add_sliding(module, "convolve", convolve, "full",
              "The convolution of two vectors. The modes are \"full\", \"same\" and \"valid\".");
  add_sliding(module, "correlate", correlate, "valid",
              "The sums of `a[n + k] * conj(v[n])`, with the modes of `convolve`.");
}

}  // namespace lanewise::python
