#include "lanewise/tensor/reductions.hpp"

#include <algorithm>
#include <cmath>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/job.hpp"
#include "tensor/reduction_kernels.hpp"

namespace lanewise {
namespace {

using namespace detail;
using tensor::converted;
using tensor::Reduction;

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
  DeviceState& device = x.device().state();
  const auto lock = lock_tensors(device);
  const ArrayRef result = allocate_array(device, scalar_element(type), extents.result);
  ArrayRef spread = result;
  spread.layout = {x.shape(), Layout::contiguous(extents.kept).strides};
  for (const int axis : extents.axes) spread.layout.strides[axis] = 0;
  tensor::run_reduction(kind, tensor::fuse(x, accumulator_for(x.dtype())), spread);
  return Storage::wrap(result);
}

/// For the widened operand, which may be larger than any buffer. Only a reduction of several
/// elements is sure to consume it.
std::optional<NeverStored> allow_widening(const Tensor& x, const Extents& extents) {
  if (extents.count <= 1) return std::nullopt;
  return std::optional<NeverStored>(std::in_place, x.device().state());
}

Tensor accumulate(Reduction kind, const Tensor& x, const SumOptions& options, const char* action) {
  const DType type = options.dtype.value_or(is_float(x.dtype())      ? x.dtype()
                                            : is_unsigned(x.dtype()) ? uint64
                                                                     : int64);
  if (type == bool_) kind = kind == Reduction::sum ? Reduction::max : Reduction::min;
  const Extents extents(x, options.axis, options.keepdims, action);
  const auto widening = allow_widening(x, extents);
  return reduce(kind, converted(x, type), extents, type, action);
}

Tensor extreme(Reduction kind, const Tensor& x, const ReduceOptions& options, const char* action) {
  const Extents extents(x, options.axis, options.keepdims, action);
  // `any` and `all` have an answer for no elements, but these do not.
  return reduce(kind, extents.count == 0 ? astype(x, int32) : x, extents, x.dtype(), action);
}

Tensor locate(Reduction kind, const Tensor& x, const ReduceOptions& options, const char* action) {
  const Extents extents(x, options.axis, options.keepdims, action);
  const auto widening = allow_widening(x, extents);
  const Tensor numbers = x.dtype() == bool_ ? astype(x, int32) : x;
  if (extents.axes.size() <= 1) return reduce(kind, numbers, extents, int64, action);
  // The reduced axes become one, so that a position on it is the row-major one.
  std::vector<int> order(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) order[axis] = axis;
  std::ranges::stable_partition(order, [&](int axis) { return !extents.reduces(axis); });
  const Tensor rows = reshape(permute_dims(numbers, order), {extents.kept.size(), extents.count});
  return reshape(reduce(kind, rows, {rows, 1, false, action}, int64, action), extents.result);
}

/// In the accumulator's type.
Tensor wide_variance(const Tensor& x, const VarianceOptions& options, const char* action) {
  const Extents extents(x, options.axis, options.keepdims, action);
  const auto widening = allow_widening(x, extents);
  // Made afresh for each use, because a second use of one expression would store it.
  const auto wide = [&] { return converted(x, accumulator_for(real_type_for(x.dtype()))); };
  const Tensor centre = mean(wide(), {options.axis, true});
  return sum(square(wide() - centre), {options.axis, options.keepdims}) /
         std::max(static_cast<double>(extents.count) - options.correction, 0.0);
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
  const DType type = real_type_for(x.dtype());
  const std::int64_t count = Extents(x, options.axis, options.keepdims, "mean").count;
  return converted(sum(x, {options.axis, options.keepdims, accumulator_for(type)}) / count, type);
}

Tensor var(const Tensor& x, const VarianceOptions& options) {
  return converted(wide_variance(x, options, "var"), real_type_for(x.dtype()));
}

Tensor std(const Tensor& x, const VarianceOptions& options) {
  return converted(sqrt(wide_variance(x, options, "std")), real_type_for(x.dtype()));
}

Tensor vector_norm(const Tensor& x, const NormOptions& options) {
  const DType type = real_type_for(x.dtype());
  const Extents extents(x, options.axis, options.keepdims, "vector_norm");
  const auto widening = allow_widening(x, extents);
  const Tensor sizes = abs(converted(x, accumulator_for(type)));
  const auto total = [&](const Tensor& terms) {
    return sum(terms, {options.axis, options.keepdims, sizes.dtype()});
  };
  const double ord = options.ord;
  if (std::isinf(ord) && (ord < 0 || extents.count != 0))
    return reduce(ord > 0 ? Reduction::max : Reduction::min, sizes, extents, type, "vector_norm");
  if (ord == 2) return converted(sqrt(total(square(sizes))), type);
  if (ord == 0 || ord == 1 || std::isinf(ord))
    return converted(total(ord == 0 ? sizes != 0 : sizes), type);
  return converted(pow(total(pow(sizes, ord)), 1 / ord), type);
}

}  // namespace lanewise
