// Making tensors.
#include "lanewise/tensor/creation.hpp"

#include "bindings/define.hpp"
#include "bindings/host_data.hpp"

namespace lanewise::python {
namespace {

using detail::Number;
using MaybeDType = std::optional<DType>;

/// Python's floats give float32, which every device has.
DType default_type(Number number) { return detail::is_float(number.type) ? float32 : number.type; }

Tensor make_range(Number start, std::optional<Number> stop, Number step, MaybeDType type,
                  Device device) {
  const bool whole = !detail::is_float(start.type) && !detail::is_float(step.type) &&
                     !(stop && detail::is_float(stop->type));
  return arange(stop ? start : 0, stop.value_or(start), step,
                type.value_or(whole ? int64 : float32), device);
}

Tensor upload(nb::handle array, Given<Device> given) {
  const HostData host(array, "asarray");
  const detail::HostArray source = host.scalars("asarray");
  const Device device = given.read("asarray");
  return without_gil([&] { return tensor_from_host(source, device); });
}

}  // namespace

void bind_creation(nb::module_& module) {
  const auto dtype = "dtype"_a = nb::none();
  const auto device = "device"_a = nb::none();
  const auto filled = [&](const char* name, Tensor (*make)(Shape, MaybeDType, Device),
                          const char* doc) {
    define(module, name, make, "shape"_a, nb::kw_only(), dtype, device, doc);
  };
  filled(
      "zeros",
      [](Shape shape, MaybeDType type, Device on) {
        return zeros(shape, type.value_or(float32), on);
      },
      "Zeros, of float32 unless a dtype is given.");
  filled(
      "ones",
      [](Shape shape, MaybeDType type, Device on) {
        return ones(shape, type.value_or(float32), on);
      },
      "Ones, of float32 unless a dtype is given.");
  filled(
      "empty",
      [](Shape shape, MaybeDType type, Device on) {
        return empty(shape, type.value_or(float32), on);
      },
      "A tensor whose elements are not set.");
  define(
      module, "full",
      +[](Shape shape, Number value, MaybeDType type, Device on) {
        return full(shape, value, type.value_or(default_type(value)), on);
      },
      "shape"_a, "fill_value"_a, nb::kw_only(), dtype, device, "One value in every element.");
  define(module, "arange", make_range, "start"_a, "stop"_a = nb::none(), "step"_a = 1,
         nb::kw_only(), dtype, device, "From `start` towards `stop`, which it leaves out.");
  define(
      module, "linspace",
      +[](double start, double stop, std::int64_t count, MaybeDType type, Device on,
          bool endpoint) {
        return linspace(start, stop, count, {type.value_or(float32), endpoint, on});
      },
      "start"_a, "stop"_a, "num"_a, nb::kw_only(), dtype, device, "endpoint"_a = true,
      "`num` evenly spaced numbers.");
  define(
      module, "eye",
      +[](std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, MaybeDType type,
          Device on) { return eye(rows, columns.value_or(rows), {k, type.value_or(float32), on}); },
      "n_rows"_a, "n_cols"_a = nb::none(), nb::kw_only(), "k"_a = 0, dtype, device,
      "Ones on the diagonal `k`, and zeros elsewhere.");
  module.def("upload", upload, "array"_a, "device"_a.none());
}

}  // namespace lanewise::python
