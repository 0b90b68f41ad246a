// Reductions that put a harmless value in place of each NaN, and other ways to live with NaN.
#include <limits>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/statistics.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/operands.hpp"
#include "tensor/operands/requirement.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Tensor instead_of_nan(const Tensor& x, TensorOperand other) {
  return is_inexact(x.dtype()) ? where(isnan(x), std::move(other), x) : x;
}

/// For each result, how many elements it has in all, and how many of them are numbers.
struct Counts {
  Counts(const Tensor& x, const Axes& axis, bool keepdims)
      : numbers(astype(count_nonzero(!isnan(x), {axis, keepdims}),
                       promote(part_type(x.dtype()), float32))),
        all(numbers.size() == 0 ? 0 : x.size() / numbers.size()) {}

  Tensor numbers;
  std::int64_t all;
};

Tensor extreme(const Tensor& x, const ReduceOptions& options, bool is_least) {
  require_real(x.dtype(), is_least ? "nanmin" : "nanmax");
  const auto reduce = [&](const Tensor& y) { return is_least ? min(y, options) : max(y, options); };
  if (!is_float(x.dtype())) return reduce(x);
  return as_one_operation([&] {
    return where(all(isnan(x), options), not_a_number,
                 reduce(instead_of_nan(x, is_least ? infinity : -infinity)));
  });
}

Tensor place_of_extreme(const Tensor& x, const ReduceOptions& options, bool is_least) {
  const Tensor is_extreme = x == extreme(x, {options.axis, true}, is_least);
  return requiring(any(is_extreme, options), argmax(is_extreme, options),
                   fmt::format("nanarg{} is given elements that are all NaN, so leave those out",
                               is_least ? "min" : "max"));
}

// A mean in place of each NaN adds nothing to the squared distances.
Tensor spread(const Tensor& x, const VarianceOptions& options, bool takes_root) {
  if (!is_inexact(x.dtype())) return takes_root ? lanewise::std(x, options) : var(x, options);
  return as_one_operation([&] {
    const Tensor wide = converted(x, promote(x.dtype(), float32));
    const Tensor filled = instead_of_nan(wide, nanmean(wide, {options.axis, true}));
    const Counts counts(x, options.axis, options.keepdims);
    const Tensor divisor = counts.numbers - options.correction;
    const Tensor factor = where(divisor > 0, counts.all / divisor, not_a_number);
    const VarianceOptions plain{options.axis, options.keepdims};
    return converted(
        takes_root ? lanewise::std(filled, plain) * sqrt(factor) : var(filled, plain) * factor,
        part_type(x.dtype()));
  });
}

}  // namespace

Tensor nansum(const Tensor& x, const SumOptions& options) {
  return as_one_operation([&] { return sum(instead_of_nan(x, 0), options); });
}
Tensor nanprod(const Tensor& x, const SumOptions& options) {
  return as_one_operation([&] { return prod(instead_of_nan(x, 1), options); });
}

Tensor nanmin(const Tensor& x, const ReduceOptions& options) { return extreme(x, options, true); }
Tensor nanmax(const Tensor& x, const ReduceOptions& options) { return extreme(x, options, false); }
Tensor nanargmin(const Tensor& x, const ReduceOptions& options) {
  return place_of_extreme(x, options, true);
}
Tensor nanargmax(const Tensor& x, const ReduceOptions& options) {
  return place_of_extreme(x, options, false);
}

Tensor nanmean(const Tensor& x, const ReduceOptions& options) {
  if (!is_inexact(x.dtype())) return mean(x, options);
  return as_one_operation([&] {
    const Tensor terms = converted(instead_of_nan(x, 0), promote(x.dtype(), float32));
    const Counts counts(x, options.axis, options.keepdims);
    const Tensor total = sum(terms, {options.axis, options.keepdims});
    // `mean` does not overflow, but scaling it rounds once more.
    return converted(where(isfinite(total), total / counts.numbers,
                           mean(terms, options) * (counts.all / counts.numbers)),
                     x.dtype());
  });
}

Tensor nanvar(const Tensor& x, const VarianceOptions& options) { return spread(x, options, false); }
Tensor nanstd(const Tensor& x, const VarianceOptions& options) { return spread(x, options, true); }

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options) {
  if (is_complex(x.dtype()))
    return by_parts(x, [&](const Tensor& part) { return nan_to_num(part, options); });
  if (!is_float(x.dtype())) return copy_of(x);
  const FloatInfo limits = finfo(x.dtype());
  return as_one_operation([&] {
    return where(
        x == infinity, options.posinf.value_or(limits.max),
        where(x == -infinity, options.neginf.value_or(limits.min), instead_of_nan(x, options.nan)));
  });
}

Tensor isclose(const TensorOperand& a, const TensorOperand& b, const Closeness& options) {
  if (a.is_number && b.is_number)
    throw TypeError("isclose is given two numbers.", "make one a tensor.");
  const Device device = (a.is_number ? b : a).tensor.device();
  const DType types[] = {type_of(a.is_weak() ? b : a), type_of(b.is_weak() ? a : b)};
  const DType numbers[] = {a.is_weak() ? type_of(a) : float32, b.is_weak() ? type_of(b) : float32};
  const DType type = promote(result_type(types, numbers), float32);
  return as_one_operation([&] {
    const auto typed = [&](const TensorOperand& each) {
      return each.is_number ? filled({}, each, type, device, "isclose")
                            : converted(each.tensor, type);
    };
    const Tensor x = typed(a), y = typed(b);
    const Tensor is_close =
        x == y || (isfinite(y) && abs(x - y) <= options.atol + options.rtol * abs(y));
    return options.equal_nan ? is_close || (isnan(x) && isnan(y)) : is_close;
  });
}

}  // namespace lanewise
