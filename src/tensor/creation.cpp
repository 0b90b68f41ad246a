#include "lanewise/tensor/creation.hpp"

#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/host_copy.hpp"
#include "core/report.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "passes/facts.hpp"
#include "passes/interval.hpp"
#include "runtime/transfers.hpp"
#include "tensor/storage.hpp"

namespace lanewise {
namespace {

using namespace detail;

/// 0, 1, 2 and so on. Expressions of it keep its shape, and are evaluated before they are returned.
Tensor positions(std::int64_t count, const Device& device) {
  const DType type = count > narrow_index_limit / 2 ? int64 : int32;
  return Storage::make(device.state(), type, count, {Function::position, type, {}});
}

/// The widest float that the device has.
DType working_type(const Device& device) {
  return std::ranges::count(device.info().missing_types, float64) == 0 ? float64 : float32;
}

void require_fit(Number number, DType type, const char* action) {
  if (type == bool_ || is_float(number.type) || fits(number, type)) return;
  throw ValueError(
      fmt::format("{}: the number {} does not fit {}.", action, to_string(number), to_string(type)),
      "use a wider type.");
}

}  // namespace

Tensor detail::tensor_from_host(const HostArray& host, const Device& device) {
  Tensor result = empty(host.layout.shape, host.type, device);
  std::vector<std::byte> spare;
  upload_array(result.evaluated(),
               packed_elements(host.origin, host.layout, size_of(host.type), spare));
  return result;
}

Tensor detail::tensor_from_buffer(const ArrayRef& buffer, const Shape& shape) {
  if (!buffer.element->is_scalar()) {
    throw TypeError(
        fmt::format("a tensor holds numbers, but the buffer holds {}.", buffer.element->name),
        "pass the buffer to kernels as it is.");
  }
  return Storage::wrap(reshape_buffer(buffer, shape));
}

Tensor empty(const Shape& shape, DType type, const Device& device) {
  return Storage::wrap(allocate_array(device.state(), scalar_element(type), shape));
}

Tensor full(const Shape& shape, Number value, std::optional<DType> type, const Device& device) {
  const DType result = type.value_or(value.type);
  require_fit(value, result, "full");
  return Storage::make(
      device.state(), result, shape,
      {Function::convert, result, {TensorOperand(Number(result, convert(value, result)))}});
}

Tensor zeros(const Shape& shape, DType type, const Device& device) {
  return full(shape, 0, type, device);
}

Tensor ones(const Shape& shape, DType type, const Device& device) {
  return full(shape, 1, type, device);
}

Tensor arange(Number start, Number stop, Number step, std::optional<DType> type,
              const Device& device) {
  const DefaultFloatMode mode;
  const DType given =
      common_typing(common_typing({start.type, true}, {stop.type, true}), {step.type, true}).type;
  const bool whole = !is_float(start.type) && !is_float(stop.type) && !is_float(step.type);
  const DType result = type.value_or(whole && is_float(given) ? int64 : given);
  const double estimate = std::ceil((to_double(stop) - to_double(start)) / to_double(step));
  if (to_double(step) == 0 || !(estimate < 0x1p62)) {
    throw ValueError(fmt::format("arange from {} to {} in steps of {} does not end.",
                                 to_string(start), to_string(stop), to_string(step)),
                     "give finite numbers, and a step that is not 0.");
  }
  if (!whole || !is_integer(result)) {
    const Tensor steps =
        astype(positions(static_cast<std::int64_t>(std::max(estimate, 0.0)), device),
               working_type(device));
    return eval(astype(steps * to_double(step) + to_double(start), result));
  }
  const auto exact = [](Number number) {
    return passes::Interval::exactly(number.type, number.bits).low;
  };
  const auto count = static_cast<std::int64_t>(std::max<passes::Interval::Bound>(
      (exact(stop) - exact(start) + exact(step) - (exact(step) > 0 ? 1 : -1)) / exact(step), 0));
  if (count > 0) {
    const auto last = exact(start) + (count - 1) * exact(step);
    require_fit(start, result, "arange");
    require_fit({last < 0 ? int64 : uint64, static_cast<Bits>(last)}, result, "arange");
  }
  // Every result fits, so wrapping on the way does no harm.
  const auto wrapped = [&](Number number) {
    return TensorOperand(Number(result, convert(number, result)));
  };
  return eval(apply_function(
      Function::add,
      apply_function(Function::multiply, astype(positions(count, device), result), wrapped(step)),
      wrapped(start)));
}

Tensor linspace(double start, double stop, Extent count, const LinspaceOptions& options) {
  const DefaultFloatMode mode;
  const Device device = options.device ? *options.device : default_device();
  const std::int64_t gaps = count.value - (options.endpoint ? 1 : 0);
  const Tensor steps = positions(count.value, device);
  Tensor values = astype(steps, working_type(device)) *
                      (gaps > 0 ? (stop - start) / static_cast<double>(gaps) : 0) +
                  start;
  if (gaps > 0) values = where(steps == gaps, stop, std::move(values));
  return eval(astype(is_integer(options.dtype) ? floor(std::move(values)) : std::move(values),
                     options.dtype));
}

Tensor eye(Extent rows, Extent columns, const EyeOptions& options) {
  Tensor result =
      zeros({rows, columns}, options.dtype, options.device ? *options.device : default_device());
  if (options.k <= -rows.value || options.k >= columns.value) return result;
  const std::int64_t length = std::min(rows.value + std::min<std::int64_t>(options.k, 0),
                                       columns.value - std::max<std::int64_t>(options.k, 0));
  Tensor(result.storage(),
         {length, columns.value + 1, options.k >= 0 ? options.k : -options.k * columns.value}, true)
      .assign(1);
  return result;
}

}  // namespace lanewise
