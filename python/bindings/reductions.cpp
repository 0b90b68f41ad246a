// Reductions over any axes.
#include "lanewise/tensor/reductions.hpp"

#include "bindings/define.hpp"
#include "lanewise/tensor/statistics.hpp"

namespace lanewise::python {
namespace {

template <Tensor (*Reduce)(const Tensor&, const ReduceOptions&)>
Tensor plain(Tensor x, Axes axis, bool keepdims) {
  return Reduce(x, {std::move(axis), keepdims});
}

template <auto Reduce>
Tensor typed(Tensor x, Axes axis, std::optional<DType> type, bool keepdims) {
  return Reduce(x, {std::move(axis), keepdims, type});
}

template <auto Reduce>
Tensor tuned(Tensor x, Axes axis, double setting, bool keepdims) {
  return Reduce(x, {std::move(axis), keepdims, setting});
}

/// `ddof` is NumPy's name for the correction.
template <auto Reduce>
Tensor spread(Tensor x, Axes axis, double correction, double ddof, bool keepdims) {
  if (correction != 0 && ddof != 0)
    throw ValueError("a variance is given both correction and ddof.",
                     "give one: they are the same.");
  return Reduce(x, {std::move(axis), keepdims, correction + ddof});
}

Tensor all_of(const Tensor& x, const ReduceOptions& options) { return all(x, options); }

}  // namespace

void bind_reductions(nb::module_& module) {
  const auto add = [&](const char* name, auto reduce, const char* doc, const auto&... option) {
    define(module, name, reduce, "x"_a, "axis"_a = nb::none(), nb::kw_only(), option...,
           "keepdims"_a = false, doc);
  };
  const auto dtype = "dtype"_a = nb::none();
  const auto correction = "correction"_a = 0.0;
  add("sum", typed<sum>, "The sum. Bools and integers get 64 bits unless a dtype is given.", dtype);
  add("prod", typed<prod>, "The product. Bools and integers get 64 bits unless a dtype is given.",
      dtype);
  add("min", plain<min>, "The least element. NaN propagates.");
  add("max", plain<max>, "The greatest element. NaN propagates.");
  add("argmin", plain<argmin>, "The first position of the least element, or of a NaN.");
  add("argmax", plain<argmax>, "The first position of the greatest element, or of a NaN.");
  add("mean", plain<mean>, "The mean, which is float64 for integers.");
  add("any", plain<any>, "Whether any element is not zero.");
  add("count_nonzero", plain<count_nonzero>, "The number of elements that are not zero.");
  add("all", plain<all_of>, "Whether no element is zero.");
  const auto ddof = "ddof"_a = 0.0;
  add("var", spread<var>, "The variance. A correction of 1 gives that of a sample.", correction,
      ddof);
  add("std", spread<std>, "The standard deviation, corrected as `var` is.", correction, ddof);
  add("median", plain<median>, "The middle element, or the mean of the two. NaN propagates.");
  constexpr const char* without_nan = "As the function without `nan` in its name, leaving out NaN.";
  add("nansum", typed<nansum>, without_nan, dtype);
  add("nanprod", typed<nanprod>, without_nan, dtype);
  add("nanmin", plain<nanmin>, without_nan);
  add("nanmax", plain<nanmax>, without_nan);
  add("nanargmin", plain<nanargmin>, without_nan);
  add("nanargmax", plain<nanargmax>, without_nan);
  add("nanmean", plain<nanmean>, without_nan);
  add("nanmedian", plain<nanmedian>, without_nan);
  add("nanvar", spread<nanvar>, without_nan, correction, ddof);
  add("nanstd", spread<nanstd>, without_nan, correction, ddof);
  add("vector_norm", tuned<vector_norm>, "The norm of order `ord`, which may be infinite.",
      "ord"_a = 2.0);
  define(module, "softmax", softmax, "x"_a, "axis"_a = -1,
         "`exp(x)`, scaled to sum to 1 along an axis. It does not overflow.");
}

}  // namespace lanewise::python
