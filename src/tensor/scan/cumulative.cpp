#include "lanewise/tensor/cumulative.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/device/scopes.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/operands/observer.hpp"
#include "tensor/scan/scan_kernels.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

void run_scan(const Scan& scan);

/// Reduces the last axis but one to states. Unless the method is plain, their parts are on a new
/// first axis. `source` has elements, unless it `has_states` like those.
Tensor reduce_to_states(const MethodTraits& method, const Tensor& source, bool has_states) {
  const std::vector<Tensor> parts = has_states ? unstack(source) : std::vector{source};
  const std::vector<TensorOperand> operands(parts.begin(), parts.end());
  const Shape shape = parts[0](ellipsis, 0, all).shape();
  const Operation operation{.kind = Kind::reduce,
                            .operand_type = method.type,
                            .axes = shape.rank() - 1,
                            .method = method,
                            .takes_states = has_states};
  DeviceState& device = source.device().state();
  if (method.plain) return defer(device, operation, method.type, shape, operands);
  return as_one_operation([&] { return stack(defer_states(device, operation, shape, operands)); });
}

/// The running totals of all chunks but the last, if there are several.
std::optional<Tensor> carries_for(const Scan& scan, std::int64_t chunk) {
  const Shape shape = scan.shape();
  const std::int64_t count = divide_up(shape[1], chunk) - 1;
  if (count == 0) return std::nullopt;
  const Tensor whole = scan.source(ellipsis, Slice{0, count * chunk}, all);
  const Shape split = scan.has_states() ? Shape{whole.shape()[0], shape[0], count, chunk, shape[2]}
                                        : Shape{shape[0], count, chunk, shape[2]};
  const Tensor totals =
      reduce_to_states(scan.method.traits, reshape(whole, split), scan.has_states());
  Tensor carries = empty(totals.shape(), totals.dtype(), totals.device());
  run_scan({scan.method, totals, carries});
  return carries;
}

void run_scan(const Scan& scan) {
  const Shape shape = scan.shape();
  // A reproducible scan is a GPU's, wherever it runs.
  const bool is_gpu = is_on_gpu(scan.source) || scan.method.traits.is_reproducible;
  const bool takes_groups = is_gpu && !scan.has_states();
  if (takes_groups && shape[2] == 1 && shape[1] > 32) return scan_by_groups(scan);
  if (takes_groups && shape[1] > column_chunks && shape[1] <= 64 * column_chunks &&
      shape.size() <= 1 << 22)
    return scan_by_columns(scan);
  // Enough lanes to fill a GPU. On a processor, few rows at once for a lane that walks down them,
  // so that the next lane finds them in the cache.
  constexpr std::int64_t longest = 4096;
  const std::int64_t chunk = is_gpu ? std::clamp<std::int64_t>(shape.size() >> 17, 32, longest)
                             : shape[2] < 4 ? 512
                                            : 32;
  scan_by_lanes(scan, chunk, carries_for(scan, chunk));
}

Tensor accumulate_complex(Reduction kind, const Tensor& z, int axis,
                          const CumulativeOptions& options, const char* action) {
  if (kind == Reduction::sum) {
    return by_parts(z, [&](const Tensor& part) {
      return cumulative_sum(part, {axis, {}, options.include_initial});
    });
  }
  if (kind != Reduction::prod) require_real(z.dtype(), action);
  const Tensor totals =
      z.size() == 0 ? z : moveaxis(complex_cumulative_prod(moveaxis(z, axis, -1)), -1, axis);
  Shape first = z.shape();
  first[axis] = options.include_initial ? 1 : 0;
  return concat({ones(first, z.dtype(), z.device()), totals}, axis);
}

Tensor accumulate(Reduction kind, const Tensor& x, const CumulativeOptions& options,
                  const char* action) {
  if (!options.axis && x.rank() != 1) {
    throw ValueError(
        fmt::format("{}: a tensor of shape {} needs an axis.", action, to_string(x.shape())),
        "give the axis, or reshape the tensor to one.");
  }
  const int axis = detail::resolve(options.axis.value_or(0), x.rank(), action)[0];
  const bool widens = (kind == Reduction::sum || kind == Reduction::prod) && !is_inexact(x.dtype());
  const DType type = options.dtype.value_or(!widens                  ? x.dtype()
                                            : is_unsigned(x.dtype()) ? uint64
                                                                     : int64);
  require_kept_parts(x.dtype(), type, action);
  if (is_complex(x.dtype()) && type == bool_) return accumulate(kind, x != 0, options, action);
  if (is_complex(type)) return accumulate_complex(kind, converted(x, type), axis, options, action);
  const int extra = options.include_initial ? 1 : 0;
  Shape shape = x.shape();
  if (TensorObserver* const following = is_float(type) ? observer_of(x) : nullptr) {
    Tensor totals = following->accumulate(kind, converted(x, type), axis);
    if (!options.include_initial) return totals;
    shape[axis] = 1;
    return concat({full(shape, identity_of(kind, type), type, x.device()), totals}, axis);
  }
  const Unobserved unobserved;
  shape[axis] += extra;
  Tensor result = empty(shape, type, x.device());
  if (result.size() == 0) return result;
  if (type == bool_ && widens) kind = kind == Reduction::sum ? Reduction::max : Reduction::min;
  const Tensor target = around_axis(result, axis);
  if (options.include_initial)
    target(all, 0).assign(full({}, identity_of(kind, type), type, x.device()));
  if (x.size() == 0) return result;
  // The kernels convert as they read. That is enough, unless `type` rounds or wraps on the way.
  const DType accumulator = size_of(type) >= 4 ? type : is_half(type) ? float32 : int32;
  const Tensor source = accumulator == type ? x : converted(x, type);
  MethodPlan method =
      kind == Reduction::prod && is_float(type)
          ? FloatProduct::plan(floats_for(type, x.device().state()), x.shape()[axis])
          : Plain::plan(kind, accumulator, -0.0);
  method.traits.is_reproducible =
      method.traits.depends_on_order() && needs_same_bits(x.device().state());
  run_scan({method, around_axis(source, axis), target(all, Slice{extra})});
  return result;
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, const CumulativeOptions& options) {
  return accumulate(Reduction::sum, x, options, "cumulative_sum");
}
Tensor cumulative_prod(const Tensor& x, const CumulativeOptions& options) {
  return accumulate(Reduction::prod, x, options, "cumulative_prod");
}
Tensor cumulative_max(const Tensor& x, const CumulativeOptions& options) {
  return accumulate(Reduction::max, x, options, "cumulative_max");
}
Tensor cumulative_min(const Tensor& x, const CumulativeOptions& options) {
  return accumulate(Reduction::min, x, options, "cumulative_min");
}

}  // namespace lanewise
