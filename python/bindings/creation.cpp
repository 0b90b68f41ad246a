// Making tensors.

#include "lanewise/tensor/creation.hpp"

#include "bindings/define.hpp"
#include "bindings/host_data.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/host_numbers.hpp"

namespace lanewise::python {
namespace {

using detail::Number;
using detail::NumberKind;
using detail::tensor::stored_as;
using MaybeDType = std::optional<DType>;

bool is_real(const HostNumber& given) {
  return given.kind != NumberKind::huge_integer && detail::is_float(given.number.type);
}

/// Python's floats give float32, which every device has. NumPy's float64 keeps its type.
DType default_float(std::initializer_list<HostNumber> numbers, const char* function) {
  DType type = float32;
  for (const HostNumber& given : numbers) {
    if (given.kind == NumberKind::typed && given.number.type == float64)
      type = detail::promote(type, float64);
    if (given.imaginary) type = detail::promote(type, complex64);
  }
  if (detail::part_type(type) == float64) return type;
  std::vector<detail::Number> parts;
  for (const HostNumber& given : numbers)
    parts.insert(parts.end(), {given.number, given.imaginary.value_or(0)});
  detail::tensor::require_default_floats(parts, function);
  return type;
}

/// A tensor is broadcast, as in NumPy.
Tensor filled_with(const Shape& shape, const detail::TensorOperand& value, DType type,
                   const Device& device, const char* function) {
  if (value.is_number) return filled(shape, value, type, device, function);
  return astype(broadcast_to(value.tensor.to(device), shape), type);
}

Tensor make_full(Shape shape, detail::TensorOperand given, MaybeDType type,
                 std::optional<Device> device) {
  if (!given.is_number) {
    return filled_with(shape, given, type.value_or(given.tensor.dtype()),
                       device.value_or(given.tensor.device()), "full");
  }
  const HostNumber value{given};
  if (!type && value.kind == NumberKind::huge_integer) type = int64;
  if (!type && value.kind == NumberKind::weak && is_real(value))
    type = default_float({value}, "full");
  return filled(shape, value, type.value_or(detail::tensor::type_of(value)),
                device ? *device : default_device(), "full");
}

Tensor make_range(HostNumber first, std::optional<HostNumber> second, HostNumber step,
                  MaybeDType type, Device device) {
  const HostNumber start = second ? first : HostNumber{0};
  const HostNumber stop = second.value_or(first);
  if (!type) {
    type = is_real(start) || is_real(stop) || is_real(step) ? default_float({start, stop}, "arange")
                                                            : int64;
    if (step.kind == NumberKind::typed && step.number.type == float64) type = float64;
  }
  for (const HostNumber& given : {start, stop, step}) {
    detail::tensor::require_real(detail::tensor::type_of(given), "arange");
    if (given.kind == NumberKind::huge_integer) stored_as(given, *type, "arange");
  }
  return arange(start.number, stop.number, step.number, type, device);
}

Tensor make_spaced(HostNumber start, HostNumber stop, std::int64_t count, MaybeDType type,
                   Device device, bool endpoint) {
  const DType result = type ? *type : default_float({start, stop}, "linspace");
  const auto part = [&](const auto& of) {
    return linspace(of(start), of(stop), count, {detail::part_type(result), endpoint, device});
  };
  Tensor re = part([&](const HostNumber& end) {
    detail::tensor::require_kept_parts(detail::tensor::type_of(end), result, "linspace");
    return to_double(stored_as(detail::TensorOperand(end.number, end.kind), float64, "linspace"));
  });
  if (!detail::is_complex(result)) return re;
  return make_complex(
      re, part([](const HostNumber& end) { return to_double(end.imaginary.value_or(0)); }));
}

/// One that is past 64 bits is as far outside the matrix as any other.
std::int64_t diagonal_of(const HostNumber& k) {
  if (is_real(k)) throw TypeError("eye is given a k that is no integer.", "convert it with int().");
  return static_cast<std::int64_t>(detail::convert(to_double(k.number), int64));
}

template <Tensor (*Make)(const Tensor&, const LikeOptions&)>
Tensor made_like(Tensor x, MaybeDType type, std::optional<Device> device) {
  return Make(x, {type, device});
}

void require_fit(nb::handle array, Given<DType> given) {
  const HostData host(array, "asarray");
  const detail::HostArray source = host.scalars("asarray");
  const DType type = given.read("asarray");
  without_gil([&] { detail::tensor::require_fit(source, type, "asarray"); });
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
  const auto add = [&](const char* name, Tensor (*make)(Shape, MaybeDType, Device),
                       const char* doc) {
    define(module, name, make, "shape"_a, dtype, nb::kw_only(), device, doc);
  };
  add(
      "zeros",
      [](Shape shape, MaybeDType type, Device on) {
        return zeros(shape, type.value_or(float32), on);
      },
      "Zeros, of float32 unless a dtype is given.");
  add(
      "ones",
      [](Shape shape, MaybeDType type, Device on) {
        return ones(shape, type.value_or(float32), on);
      },
      "Ones, of float32 unless a dtype is given.");
  add(
      "empty",
      [](Shape shape, MaybeDType type, Device on) {
        return empty(shape, type.value_or(float32), on);
      },
      "A tensor whose elements are not set.");
  define(module, "full", make_full, "shape"_a, "fill_value"_a, dtype, nb::kw_only(), device,
         "One value in every element.");
  define(module, "arange", make_range, "start"_a, "stop"_a = nb::none(), "step"_a = 1,
         nb::kw_only(), dtype, device, "From `start` towards `stop`, which it leaves out.");
  define(module, "linspace", make_spaced, "start"_a, "stop"_a, "num"_a, nb::kw_only(), dtype,
         device, "endpoint"_a = true, "`num` evenly spaced numbers.");
  define(
      module, "eye",
      +[](std::int64_t rows, std::optional<std::int64_t> columns, HostNumber k, MaybeDType type,
          Device on) {
        return eye(rows, columns.value_or(rows), {diagonal_of(k), type.value_or(float32), on});
      },
      "n_rows"_a, "n_cols"_a = nb::none(), nb::kw_only(), "k"_a = 0, dtype, device,
      "Ones on the diagonal `k`, and zeros elsewhere.");
  const auto like = [&](const char* name, auto make, const char* doc, const auto&... value) {
    define(module, name, make, "x"_a, value..., nb::kw_only(), dtype, device, doc);
  };
  like("empty_like", made_like<empty_like>,
       "`empty` with the shape, and unless they are given the dtype and device, of `x`.");
  like("zeros_like", made_like<zeros_like>, "`full_like` with 0.");
  like("ones_like", made_like<ones_like>, "`full_like` with 1.");
  like(
      "full_like",
      +[](Tensor x, detail::TensorOperand value, MaybeDType type, std::optional<Device> on) {
        return filled_with(x.shape(), value, type.value_or(x.dtype()), on.value_or(x.device()),
                           "full_like");
      },
      "`full` with the shape, and unless they are given the dtype and device, of `x`.",
      "fill_value"_a);
  module.def("upload", upload, "array"_a, "device"_a.none());
  module.def("require_fit", require_fit, "array"_a, "dtype"_a);
  module.def("fits_default_float", [](Given<double> value) {
    return detail::tensor::fits_default_float(value.read("asarray"));
  });
  module.def("stored_float", [](Given<double> value) { return value.read("asarray"); });
  module.def("stored_integer", [](Given<HostNumber> value, Given<DType> type) {
    const Number whole = stored_as(value.read("asarray"), type.read("asarray"), "asarray");
    return whole.type == uint64 ? nb::int_(whole.bits)
                                : nb::int_(static_cast<std::int64_t>(whole.bits));
  });
}

}  // namespace lanewise::python
