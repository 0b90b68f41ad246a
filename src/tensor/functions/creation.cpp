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
#include "runtime/device/backlog.hpp"
#include "runtime/work/transfers.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/functions/scalars.hpp"
#include "tensor/operands/host_numbers.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;
using tensor::stored_as;

/// 0, 1, 2 and so on.
Tensor positions(std::int64_t count, const Device& device) {
  const DType type = count > narrow_index_limit / 2 ? int64 : int32;
  return tensor::defer(device.state(), {tensor::Kind::position}, type, count, {});
}

/// The widest float that the device has.
DType working_type(const Device& device) {
  return std::ranges::count(device.info().missing_types, float64) == 0 ? float64 : float32;
}

/// Evenly spaced numbers. Their start, span and step are multiples of `unit`, a power of two.
struct Ramp {
  /// The unit is 1 unless the distance would overflow, or the step underflow.
  Ramp(double from, double last, DType its_type) : type(its_type), first(from) {
    const double size = std::max(std::abs(first), std::abs(last));
    const int reach = type == float64 ? 1023 : 127;
    unit = size > std::ldexp(1.0, reach - 2)    ? 4
           : size < std::ldexp(1.0, 64 - reach) ? 0x1p-100
                                                : 1;
    start = first / unit;
    span = last / unit - start;
  }

  double at(std::int64_t steps, double step) const {
    return (static_cast<double>(steps) * step + start) * unit;
  }
  Tensor at(const Tensor& steps, double step) const {
    Tensor values = astype(steps, type) * step + start;
    if (unit == 1) return values;
    // The unit may have rounded a start that is tiny beside the end.
    return where(steps == 0, first, std::move(values) * unit);
  }

  DType type;
  double first, unit, start, span;
};

}  // namespace

Tensor detail::tensor_from_host(const HostArray& host, const Device& device) {
  Tensor result = empty(host.layout.shape, host.type, device);
  std::vector<std::byte> spare;
  upload_array(result.evaluated(),
               packed_elements(host.origin, host.layout, size_of(host.type), spare));
  return result;
}

Tensor detail::tensor::as_scalars(const ArrayRef& array, DType type) {
  ArrayRef scalars = array;
  scalars.element = &scalar_element(type);
  if (!array.element->is_scalar()) {
    const int count = array.element->size / size_of(type);
    Layout& layout = scalars.layout;
    for (int axis = 0; axis < layout.shape.rank(); ++axis) layout.strides[axis] *= count;
    layout.offset *= count;
    layout.shape.push_back(count);
    layout.strides.push_back(1);
  }
  return Storage::wrap(scalars);
}

Tensor detail::tensor_from_buffer(const ArrayRef& buffer, const Shape& shape) {
  const ElementType& element = *buffer.element;
  if (element.is_number()) return Storage::wrap(reshape_buffer(buffer, shape));
  const DType type = element.fields[0].type;
  if (std::ssize(element.fields) * size_of(type) != element.size ||
      std::ranges::any_of(element.fields, [&](const Field& field) { return field.type != type; })) {
    throw TypeError(
        fmt::format("a tensor holds numbers of one type, but the buffer holds {}.", element.name),
        "pass the buffer to kernels as it is.");
  }
  return tensor::as_scalars(reshape_buffer(buffer, shape), type);
}

Tensor empty(const Shape& shape, DType type, const Device& device) {
  free_backlog_memory(device.state());
  return Storage::wrap(allocate_array(device.state(), scalar_element(type), shape));
}

Tensor detail::filled(const Shape& shape, const TensorOperand& number, DType type,
                      const Device& device, const char* action) {
  if (is_complex(type)) {
    const auto part = [&](const TensorOperand& value) {
      return filled(shape, value, part_type(type), device, action);
    };
    return tensor::as_one_operation([&] {
      const Tensor re = part(TensorOperand(number.number, number.kind));
      return tensor::joined(re, part(TensorOperand(number.imaginary.value_or(0))));
    });
  }
  const TensorOperand value(stored_as(number, type, action));
  return tensor::defer(device.state(), {tensor::Kind::map, Function::convert, type}, type, shape,
                       {&value, 1});
}

Tensor full(const Shape& shape, Number value, std::optional<DType> type, const Device& device) {
  return filled(shape, TensorOperand(value), type.value_or(value.type), device, "full");
}

Tensor zeros(const Shape& shape, DType type, const Device& device) {
  return full(shape, 0, type, device);
}

Tensor ones(const Shape& shape, DType type, const Device& device) {
  return full(shape, 1, type, device);
}

Tensor arange(Number start, Number stop, Number step, std::optional<DType> type,
              const Device& device) {
  if (type && is_complex(*type))
    return astype(arange(start, stop, step, part_type(*type), device), *type);
  const DefaultFloatMode mode;
  const DType given =
      common_typing(common_typing({start.type, true}, {stop.type, true}), {step.type, true}).type;
  const bool whole = !is_float(start.type) && !is_float(stop.type) && !is_float(step.type);
  const DType result = type.value_or(whole && is_float(given) ? int64 : given);
  const double first = to_double(start), stride = to_double(step);
  const double distance = to_double(stop) - first;
  const double quotient =
      std::isinf(distance) ? (to_double(stop) / 2 - first / 2) / stride * 2 : distance / stride;
  // A quotient may underflow, and the start is still before the stop.
  const double estimate =
      quotient == 0 && distance != 0 && !std::signbit(quotient) ? 1 : std::ceil(quotient);
  if (to_double(step) == 0 || !(estimate < 0x1p62)) {
    throw ValueError(fmt::format("arange from {} to {} in steps of {} does not end.",
                                 to_string(start), to_string(stop), to_string(step)),
                     "give finite numbers, and a step that is not 0.");
  }
  if (!whole || !is_integer(result)) {
    const auto count = static_cast<std::int64_t>(std::max(estimate, 0.0));
    const Ramp ramp(first, count > 1 ? to_double(stop) : first, working_type(device));
    const double scaled = count > 1 ? stride / ramp.unit : 0;
    if (count > 0) {
      stored_as(start, result, "arange");
      stored_as(Number(ramp.at(count - 1, scaled)), result, "arange");
    }
    return astype(ramp.at(positions(count, device), scaled), result);
  }
  const auto exact = [](Number number) {
    return passes::Interval::exactly(number.type, number.bits).low;
  };
  const auto count = static_cast<std::int64_t>(std::max<passes::Interval::Bound>(
      (exact(stop) - exact(start) + exact(step) - (exact(step) > 0 ? 1 : -1)) / exact(step), 0));
  if (count > 0) {
    const auto last = exact(start) + (count - 1) * exact(step);
    stored_as(start, result, "arange");
    stored_as(Number(last < 0 ? int64 : uint64, static_cast<Bits>(last)), result, "arange");
  }
  // Every result fits, so wrapping on the way does no harm.
  const auto wrapped = [&](Number number) {
    return TensorOperand(Number(result, convert(number, result)));
  };
  return apply_function(
      Function::add,
      apply_function(Function::multiply, astype(positions(count, device), result), wrapped(step)),
      wrapped(start));
}

Tensor linspace(double start, double stop, Extent count, const LinspaceOptions& options) {
  const DefaultFloatMode mode;
  const Device device = options.device ? *options.device : default_device();
  const std::int64_t gaps = count.value - (options.endpoint ? 1 : 0);
  const Tensor steps = positions(count.value, device);
  const Ramp ramp(start, stop, working_type(device));
  const double step = gaps > 0 ? ramp.span / static_cast<double>(gaps) : 0;
  if (count.value > 0) {
    const double last = options.endpoint && gaps > 0 ? stop : ramp.at(count.value - 1, step);
    for (const double end : {start, last})
      stored_as(Number(std::floor(end)), part_type(options.dtype), "linspace");
  }
  Tensor values = ramp.at(steps, step);
  if (gaps > 0) values = where(steps == gaps, stop, std::move(values));
  return astype(is_integer(options.dtype) ? floor(std::move(values)) : std::move(values),
                options.dtype);
}

Tensor eye(Extent rows, Extent columns, const EyeOptions& options) {
  const Device device = options.device ? *options.device : default_device();
  const Tensor nothing = zeros({rows, columns}, options.dtype, device);
  return where(tensor::diagonals_of(nothing) == options.k, true, nothing);
}

Tensor tensor::diagonals_of(const Tensor& x) {
  const std::int64_t rows = x.shape()[x.rank() - 2], columns = x.shape()[x.rank() - 1];
  return positions(columns, x.device()) - expand_dims(positions(rows, x.device()), 1);
}

Tensor empty_like(const Tensor& x, const LikeOptions& options) {
  return empty(x.shape(), options.dtype.value_or(x.dtype()), options.device.value_or(x.device()));
}

Tensor full_like(const Tensor& x, Number value, const LikeOptions& options) {
  return full(x.shape(), value, options.dtype.value_or(x.dtype()),
              options.device.value_or(x.device()));
}

}  // namespace lanewise
