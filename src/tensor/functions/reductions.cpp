#include "lanewise/tensor/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/device/scopes.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/methods/mean.hpp"
#include "tensor/methods/norm.hpp"
#include "tensor/methods/product.hpp"
#include "tensor/methods/variance.hpp"
#include "tensor/operands/observer.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;
using tensor::as_one_operation;
using tensor::converted;
using tensor::Reduction;
using tensor::Statistic;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// What a reduction over some axes leaves.
struct Extents {
  Extents(const Tensor& x, const Axes& given, bool keepdims, const char* action)
      : axes(detail::resolve(given, x.rank(), action)), kept(x.shape()) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (reduces(axis)) count *= std::exchange(kept[axis], 1);
      if (keepdims || !reduces(axis)) result.push_back(kept[axis]);
    }
  }
  bool reduces(int axis) const { return std::ranges::count(axes, axis) != 0; }

  std::vector<int> axes;
  Shape kept;  // With size 1 for the reduced axes.
  Shape result;
  std::int64_t count = 1;  // The elements behind each result.
};

DType accumulator_for(DType type) { return is_half(type) ? float32 : type; }
DType real_type_for(DType type) { return is_float(type) ? type : float64; }

tensor::Floats floats_for(const Tensor& x) {
  return tensor::floats_for(x.dtype(), x.storage()->device);
}

/// `x` has several elements for each result.
Tensor reduce_by(Statistic statistic, const tensor::MethodPlan& method, const Tensor& x,
                 const Extents& extents, DType type) {
  tensor::Operation operation{.kind = tensor::Kind::reduce,
                              .operand_type = accumulator_for(x.dtype()),
                              .method = method.traits};
  for (const int axis : extents.axes) operation.axes.push_back(axis);
  operation.method.is_reproducible =
      method.traits.depends_on_order() && needs_same_bits(x.storage()->device);
  std::vector<TensorOperand> operands{x};
  for (const Number setting : method.settings) operands.emplace_back(setting);
  DeviceState& device = x.storage()->device;
  if (tensor::TensorObserver* const following = tensor::observer_of(x))
    return following->reduce(statistic, {device, operation, type, extents.result}, operands);
  return tensor::defer(device, operation, type, extents.result, operands);
}

Tensor reduce(Reduction kind, const Tensor& x, const Extents& extents, DType type,
              const char* action) {
  if (extents.count == 0 && kind >= Reduction::min && x.dtype() != bool_) {
    throw ValueError(fmt::format("{} has no element to choose in a tensor of shape {}.", action,
                                 to_string(x.shape())),
                     "reduce only over axes that are not empty.");
  }
  if (x.size() == 0) return full(extents.result, tensor::identity_of(kind, type), type, x.device());
  if (extents.count == 1)
    return tensor::finds_position(kind) ? zeros(extents.result, type, x.device())
                                        : astype(reshape(x, extents.result), type);
  if (kind == Reduction::prod && is_float(type))
    return reduce_by({Statistic::Kind::prod},
                     tensor::FloatProduct::plan(floats_for(x), extents.count), x, extents, type);
  return reduce_by({kind == Reduction::sum ? Statistic::Kind::sum : Statistic::Kind::extreme},
                   tensor::Plain::plan(kind, accumulator_for(x.dtype())), x, extents, type);
}

Tensor product_of_complex(const Tensor& z, const Extents& extents) {
  if (z.size() == 0) return ones(extents.result, z.dtype(), z.device());
  const Tensor rows = tensor::with_last(z, extents.axes);
  return reshape(tensor::complex_prod(reshape(rows, {-1, extents.count})), extents.result);
}

Tensor accumulate(Reduction kind, const Tensor& x, const SumOptions& options, const char* action) {
  const DType type = options.dtype.value_or(is_inexact(x.dtype())    ? x.dtype()
                                            : is_unsigned(x.dtype()) ? uint64
                                                                     : int64);
  if (type == bool_) kind = kind == Reduction::sum ? Reduction::max : Reduction::min;
  const Extents extents(x, options.axis, options.keepdims, action);
  tensor::require_kept_parts(x.dtype(), type, action);
  if (is_complex(type) && kind == Reduction::prod)
    return product_of_complex(converted(x, type), extents);
  if (is_complex(type)) {
    return tensor::by_parts(x, [&](const Tensor& part) {
      return sum(part, {options.axis, options.keepdims, part_type(type)});
    });
  }
  // Narrower totals are quicker, where they cannot overflow.
  const bool is_short = kind == Reduction::sum && is_integer(type) && size_of(type) == 8 &&
                        !is_float(x.dtype()) && size_of(x.dtype()) < 4 &&
                        extents.count < std::int64_t{1}
                                            << (x.dtype() == bool_ ? 31 : 31 - bits_of(x.dtype()));
  const DType total = is_short ? int32 : type;
  return as_one_operation(
      [&] { return converted(reduce(kind, converted(x, total), extents, total, action), type); });
}

Tensor extreme(Reduction kind, const Tensor& x, const ReduceOptions& options, const char* action) {
  tensor::require_real(x.dtype(), action);
  const Extents extents(x, options.axis, options.keepdims, action);
  // `any` and `all` have an answer for no elements, but these do not.
  return reduce(kind, extents.count == 0 ? astype(x, int32) : x, extents, x.dtype(), action);
}

Tensor locate(Reduction kind, const Tensor& x, const ReduceOptions& options, const char* action) {
  const Extents extents(x, options.axis, options.keepdims, action);
  tensor::require_real(x.dtype(), action);
  tensor::require_supported(x.device(), int64, action);
  return as_one_operation([&] {
    return reduce(kind, x.dtype() == bool_ ? astype(x, int32) : x, extents, int64, action);
  });
}

/// Whether float32 or float64 has the range for any sum of such elements' squares.
bool has_narrow_range(DType type) { return !is_float(type) || type == float16; }

Tensor spread_of(const Tensor& x, const VarianceOptions& options, bool takes_root,
                 const char* action) {
  if (is_complex(x.dtype())) {
    const tensor::ComplexParts parts = tensor::parts_of(x);
    const Tensor re = spread_of(parts.re, options, takes_root, action);
    const Tensor im = spread_of(parts.im, options, takes_root, action);
    return takes_root ? hypot(re, im) : re + im;
  }
  const DType type = real_type_for(x.dtype());
  const Extents extents(x, options.axis, options.keepdims, action);
  const double divisor = std::max(static_cast<double>(extents.count) - options.correction, 0.0);
  if (extents.count <= 1) {
    // 0, unless the only element is not finite.
    const Tensor squares = sum(converted(x, type) * 0, {options.axis, options.keepdims});
    return abs(squares) / (divisor > 0 ? 1 : 0);
  }
  // These have digits that float64 would lose.
  const bool stays_whole = is_integer(x.dtype()) && size_of(x.dtype()) == 8;
  return reduce_by({takes_root ? Statistic::Kind::deviation : Statistic::Kind::variance, divisor},
                   tensor::Variance::plan(floats_for(x), extents.count, divisor, takes_root),
                   stays_whole ? x : converted(x, type), extents, type);
}

Tensor norm_of(const Tensor& x, const NormOptions& options) {
  constexpr const char* action = "vector_norm";
  const double ord = options.ord;
  if (std::isnan(ord))
    throw ValueError("vector_norm: the order is NaN.", "give a number, which may be infinite.");
  if (is_complex(x.dtype())) {
    if (ord != 2) return norm_of(abs(x), options);
    const tensor::ComplexParts parts = tensor::parts_of(x);
    const Tensor re = norm_of(parts.re, options);
    return hypot(re, norm_of(parts.im, options));
  }
  const DType type = real_type_for(x.dtype());
  const Extents extents(x, options.axis, options.keepdims, action);
  const auto total = [&](const Tensor& terms) {
    return sum(terms, {options.axis, options.keepdims, accumulator_for(type)});
  };
  if (ord == 0) return converted(total(converted(x, bool_)), type);
  if (extents.count == 0 && ord != -infinity)
    return full(extents.result, ord > 0 ? 0 : infinity, type, x.device());

  // Where no power can leave the range, plain reductions are enough. But a root has no slope at 0.
  const tensor::Floats floats = floats_for(x);
  const bool needs_no_powers = ord == 1 || std::isinf(ord);
  const bool is_plain = has_narrow_range(x.dtype())
                            ? needs_no_powers || (ord == 2 && !tensor::observer_of(x))
                            : needs_no_powers && !floats.flushes;
  if (extents.count > 1 && !is_plain)
    return reduce_by({Statistic::Kind::norm, ord}, tensor::Norm::plan(floats, ord),
                     converted(x, type), extents, type);
  const Tensor sizes = abs(converted(x, accumulator_for(type)));
  if (std::isinf(ord) || extents.count == 1)
    return reduce(ord > 0 ? Reduction::max : Reduction::min, sizes, extents, type, action);
  return converted(ord == 2 ? sqrt(total(square(sizes))) : total(sizes), type);
}

}  // namespace

Tensor sum(const Tensor& x, const SumOptions& options) {
  return accumulate(Reduction::sum, x, options, "sum");
}
Tensor prod(const Tensor& x, const SumOptions& options) {
  return accumulate(Reduction::prod, x, options, "prod");
}
Tensor min(const Tensor& x, const ReduceOptions& options) {
  return extreme(Reduction::min, x, options, "min");
}
Tensor max(const Tensor& x, const ReduceOptions& options) {
  return extreme(Reduction::max, x, options, "max");
}
Tensor argmin(const Tensor& x, const ReduceOptions& options) {
  return locate(Reduction::argmin, x, options, "argmin");
}
Tensor argmax(const Tensor& x, const ReduceOptions& options) {
  return locate(Reduction::argmax, x, options, "argmax");
}

Tensor any(const Tensor& x, const ReduceOptions& options) {
  return accumulate(Reduction::sum, x, {options.axis, options.keepdims, bool_}, "any");
}

Tensor All::operator()(const Tensor& x, const ReduceOptions& options) const {
  return accumulate(Reduction::prod, x, {options.axis, options.keepdims, bool_}, "all");
}

Tensor mean(const Tensor& x, const ReduceOptions& options) {
  if (is_complex(x.dtype()))
    return tensor::by_parts(x, [&](const Tensor& part) { return mean(part, options); });
  const DType type = real_type_for(x.dtype());
  const Extents extents(x, options.axis, options.keepdims, "mean");
  if (extents.count > 1 && !has_narrow_range(x.dtype()))
    return reduce_by({Statistic::Kind::mean}, tensor::Mean::plan(floats_for(x), extents.count), x,
                     extents, type);
  return converted(sum(x, {options.axis, options.keepdims, accumulator_for(type)}) / extents.count,
                   type);
}

Tensor var(const Tensor& x, const VarianceOptions& options) {
  return as_one_operation([&] { return spread_of(x, options, false, "var"); });
}

Tensor std(const Tensor& x, const VarianceOptions& options) {
  return as_one_operation([&] { return spread_of(x, options, true, "std"); });
}

Tensor vector_norm(const Tensor& x, const NormOptions& options) {
  return as_one_operation([&] { return norm_of(x, options); });
}

Tensor count_nonzero(const Tensor& x, const ReduceOptions& options) {
  return as_one_operation(
      [&] { return sum(converted(x, bool_), {options.axis, options.keepdims}); });
}

Tensor softmax(const Tensor& x, int axis) {
  tensor::require_real(x.dtype(), "softmax");
  const ReduceOptions along{detail::resolve(axis, x.rank(), "softmax")[0], true};
  const DType type = is_float(x.dtype()) ? x.dtype() : promote(x.dtype(), float32);
  if (x.size() == 0) return astype(x, type);
  return as_one_operation([&] {
    const Tensor wide = converted(x, accumulator_for(type));
    const Tensor largest = [&] {
      const Unobserved unobserved;  // The result does not change with it.
      return max(wide, along);
    }();
    const Tensor powers = exp(wide - largest);
    return converted(powers * reciprocal(sum(powers, {along.axis, true})), type);
  });
}

}  // namespace lanewise
