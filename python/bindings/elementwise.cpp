// The elementwise functions of tensors, and their operators.
#include "lanewise/tensor/elementwise.hpp"

#include <fmt/core.h>
#include <nanobind/stl/vector.h>

#include "bindings/tensor.hpp"
#include "lanewise/tensor/complex.hpp"
#include "lang/promotion.hpp"
#include "tensor/defer/single_element.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/operands/host_numbers.hpp"

namespace lanewise::python {
namespace {

using detail::Function;
using Operand = detail::TensorOperand;

/// The first sentence of each function's docstring. The binary ones start at `add`.
constexpr std::pair<Function, const char*> meanings[] = {
    {Function::abs, "The absolute value."},
    {Function::negative, "`-x`."},
    {Function::positive, "`+x`."},
    {Function::sign, "-1, 0 or 1, by the sign of a real `x`."},
    {Function::square, "`x * x`."},
    {Function::ceil, "The least whole number that is not below `x`."},
    {Function::floor, "The greatest whole number that is not above `x`."},
    {Function::trunc, "`x` rounded towards zero."},
    {Function::acos, "The inverse cosine, in radians."},
    {Function::acosh, "The inverse hyperbolic cosine."},
    {Function::asin, "The inverse sine, in radians."},
    {Function::asinh, "The inverse hyperbolic sine."},
    {Function::atan, "The inverse tangent, in radians."},
    {Function::atanh, "The inverse hyperbolic tangent."},
    {Function::cos, "The cosine of radians."},
    {Function::cosh, "The hyperbolic cosine."},
    {Function::sin, "The sine of radians."},
    {Function::sinh, "The hyperbolic sine."},
    {Function::tan, "The tangent of radians."},
    {Function::tanh, "The hyperbolic tangent."},
    {Function::exp, "e to the power `x`."},
    {Function::expm1, "`exp(x) - 1`, which stays accurate near 0."},
    {Function::log, "The natural logarithm."},
    {Function::log1p, "`log(1 + x)`, which stays accurate near 0."},
    {Function::log2, "The logarithm to base 2."},
    {Function::log10, "The logarithm to base 10."},
    {Function::sqrt, "The square root."},
    {Function::erf, "The error function."},
    {Function::reciprocal, "`1 / x`."},
    {Function::isfinite, "Whether `x` is neither infinite nor NaN."},
    {Function::isinf, "Whether `x` is infinite."},
    {Function::isnan, "Whether `x` is NaN."},
    {Function::signbit, "Whether the sign bit is set, as it is in -0.0."},
    {Function::bitwise_invert, "`~x`."},
    {Function::logical_not, "Whether `x` is zero."},
    {Function::add, "`x1 + x2`."},
    {Function::subtract, "`x1 - x2`."},
    {Function::multiply, "`x1 * x2`."},
    {Function::divide, "`x1 / x2`, which is a float for integers too."},
    {Function::floor_divide, "`x1 // x2`, which rounds down."},
    {Function::remainder, "`x1 % x2`, which has the sign of `x2`."},
    {Function::pow, "`x1 ** x2`."},
    {Function::maximum, "The greater of the two, or NaN if either is."},
    {Function::minimum, "The lesser of the two, or NaN if either is."},
    {Function::atan2,
     "The angle of the point whose y is `x1` and whose x is `x2`, from -pi to pi."},
    {Function::copysign, "The size of `x1` with the sign of `x2`."},
    {Function::hypot, "`sqrt(x1**2 + x2**2)`, without overflow on the way."},
    {Function::logaddexp, "`log(exp(x1) + exp(x2))`, without overflow on the way."},
    {Function::nextafter, "The next float after `x1` towards `x2`."},
    {Function::bitwise_and, "`x1 & x2`."},
    {Function::bitwise_or, "`x1 | x2`."},
    {Function::bitwise_xor, "`x1 ^ x2`."},
    {Function::bitwise_left_shift, "`x1 << x2`. A shift by the width or more gives 0."},
    {Function::bitwise_right_shift,
     "`x1 >> x2`. A shift by the width or more gives 0, or -1 for a negative `x1`."},
    {Function::equal, "`x1 == x2`."},
    {Function::not_equal, "`x1 != x2`."},
    {Function::less, "`x1 < x2`."},
    {Function::less_equal, "`x1 <= x2`."},
    {Function::greater, "`x1 > x2`."},
    {Function::greater_equal, "`x1 >= x2`."},
    {Function::logical_and, "Whether neither is zero."},
    {Function::logical_or, "Whether either is not zero."},
    {Function::logical_xor, "Whether exactly one is not zero."},
};
static_assert(std::size(meanings) + 1 == static_cast<int>(Function::where), "all but round");

void add_unary(nb::module_& module, Function function, const char* meaning) {
  const char* name = detail::function_info(function).name;
  module.def(
      name,
      [name, function](Given<Tensor> x) {
        Tensor operand = x.read(name);
        return without_gil([&] { return apply_function(function, std::move(operand)); });
      },
      nb::sig(fmt::format("def {}(x: typing.Any, /) -> typing.Any", name).c_str()),
      fmt::format("{} It takes a tensor, or a value in a kernel.", meaning).c_str());
}

void add_binary(nb::module_& module, Function function, const char* meaning) {
  const char* name = detail::function_info(function).name;
  module.def(
      name,
      [name, function](Given<Operand> x1, Given<Operand> x2) {
        Operand a = x1.read(name);
        Operand b = x2.read(name);
        if (a.is_number && b.is_number)
          refuse(name, "a tensor", x1.object, "make one with lw.asarray.");
        return without_gil([&] { return apply_function(function, std::move(a), std::move(b)); });
      },
      nb::sig(fmt::format("def {}(x1: typing.Any, x2: typing.Any, /) -> typing.Any", name).c_str()),
      fmt::format("{} It takes tensors and numbers, which broadcast, or values in a kernel.",
                  meaning)
          .c_str());
}

/// Nothing for an object that may have an operator of its own. Other libraries' arrays are refused:
/// theirs would copy the tensor to the host. So are other kinds of number, which `==` would
/// otherwise call unequal.
std::optional<Operand> operand_of(nb::handle object, const char* name) {
  if (const Tensor* tensor = instance_of<Tensor>(object)) return *tensor;
  if (std::optional<Operand> number = number_operand(object)) return number;
  if (is_sequence(object) || PyRange_Check(object.ptr()) || nb::hasattr(object, "__array__") ||
      nb::isinstance(object, nb::module_::import_("numbers").attr("Number")))
    return Reader<Operand>::read(object, name);
  return std::nullopt;
}

/// Two Python numbers give the default float, and not float64.
Tensor choose_between(Tensor condition, Operand a, Operand b) {
  const auto is_pythons = [](const Operand& each) {
    return each.is_number && each.kind != detail::NumberKind::typed;
  };
  if (!is_pythons(a) || !is_pythons(b))
    return where(std::move(condition), std::move(a), std::move(b));
  detail::tensor::require_default_floats(
      std::array{a.number, a.imaginary.value_or(0), b.number, b.imaginary.value_or(0)}, "where");
  for (Operand* each : {&a, &b}) {
    if (each->kind != detail::NumberKind::weak || each->number.type != float64) continue;
    each->number = {float32, convert(each->number, float32)};
    if (each->imaginary) each->imaginary = {float32, convert(*each->imaginary, float32)};
  }
  return where(std::move(condition), std::move(a), std::move(b));
}

enum class Form : std::uint8_t { plain, reflected, in_place };

void add_operator(const std::string& method, Function function, Form form) {
  const char* name = detail::function_info(function).name;
  const bool takes_any = function == Function::equal || function == Function::not_equal;
  tensor_class().def(
      method.c_str(),
      [name, function, form](nb::pointer_and_handle<Tensor> self, nb::handle object) -> nb::object {
        std::optional<Operand> other = operand_of(object, name);
        if (!other) return nb::not_implemented();
        // An element is a value, as NumPy's scalars are, so the name is bound to a new one.
        const bool rebinds =
            form == Form::in_place && self.p->rank() == 0 && detail::tensor::is_element(*self.p);
        // A picked part without a name is on its way back, in `x[k] += y`.
        if (form == Form::in_place && Py_REFCNT(self.h.ptr()) == 1 &&
            self.p->storage()->is_picked) {
          Tensor part = self.p->viewed(self.p->layout(), true);
          without_gil([&] { update_in_place(part, function, *std::move(other)); });
          return nb::cast(std::move(part));
        }
        if (form == Form::in_place && !rebinds) {
          without_gil([&] { update_in_place(*self.p, function, *std::move(other)); });
          return nb::borrow(self.h);
        }
        return nb::cast(without_gil([&] {
          Tensor result = form == Form::reflected
                              ? apply_function(function, *std::move(other), *self.p)
                              : apply_function(function, *self.p, *std::move(other));
          if (rebinds && result.rank() == 0) return detail::tensor::as_element(result);
          return result;
        }));
      },
      nb::is_operator(),
      nb::sig(fmt::format("def {}(self, other: {}, /) -> {}", method,
                          takes_any ? "object" : "Tensor | complex",
                          takes_any ? "typing.Any" : "Tensor")
                  .c_str()));
}

void bind_operators() {
  using Row = std::pair<const char*, Function>;
  for (const auto& [name, function] :
       {Row{"add", Function::add}, Row{"sub", Function::subtract}, Row{"mul", Function::multiply},
        Row{"truediv", Function::divide}, Row{"floordiv", Function::floor_divide},
        Row{"mod", Function::remainder}, Row{"pow", Function::pow},
        Row{"and", Function::bitwise_and}, Row{"or", Function::bitwise_or},
        Row{"xor", Function::bitwise_xor}, Row{"lshift", Function::bitwise_left_shift},
        Row{"rshift", Function::bitwise_right_shift}}) {
    add_operator(fmt::format("__{}__", name), function, Form::plain);
    add_operator(fmt::format("__r{}__", name), function, Form::reflected);
    add_operator(fmt::format("__i{}__", name), function, Form::in_place);
  }
  for (const auto& [name, function] :
       {Row{"__eq__", Function::equal}, Row{"__ne__", Function::not_equal},
        Row{"__lt__", Function::less}, Row{"__le__", Function::less_equal},
        Row{"__gt__", Function::greater}, Row{"__ge__", Function::greater_equal}})
    add_operator(name, function, Form::plain);
  for (const Row& row :
       {Row{"__neg__", Function::negative}, Row{"__pos__", Function::positive},
        Row{"__abs__", Function::abs}, Row{"__invert__", Function::bitwise_invert}}) {
    tensor_class().def(
        row.first, [function = row.second](const Tensor& x) { return apply_function(function, x); },
        nb::call_guard<WithoutGil>());
  }
  tensor_class().attr("__hash__") = nb::none();
}

void bind_complex(nb::module_& module) {
  const auto add = [&](const char* name, Tensor (*function)(const Tensor&), const char* doc) {
    define(module, name, function, doc,
           nb::sig(fmt::format("def {}(x: typing.Any, /) -> typing.Any", name).c_str()));
  };
  add("real", real, "The real part. That of a tensor is a view.");
  add("imag", imag, "The imaginary part. That of a complex tensor is a view.");
  add("conj", conj, "The complex conjugate.");
  add("angle", angle, "The angle of a complex number, from -pi to pi.");
  define(module, "make_complex", make_complex, "real"_a, "imag"_a,
         "Complex numbers from their parts, which are broadcast together.");
  define(module, "view_as_real", view_as_real, "x"_a,
         "A view with a new last axis, which holds the real and the imaginary part.");
  define(module, "view_as_complex", view_as_complex, "x"_a,
         "The reverse of `view_as_real`. It copies only if the strides allow no view.");
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const auto& [function, meaning] : meanings)
    (function < Function::add ? add_unary : add_binary)(module, function, meaning);
  module.def("elementwise_names", [] {
    std::vector<std::string> names(static_cast<int>(Function::where));
    for (std::size_t k = 0; k < names.size(); ++k)
      names[k] = detail::function_info(static_cast<Function>(k)).name;
    return names;
  });
  bind_operators();
  bind_complex(module);
  define(module, "where", choose_between, "condition"_a, "x1"_a, "x2"_a,
         "`x1` where the condition is not zero, and `x2` elsewhere.");
  define(
      module, "round", +[](Tensor x, int decimals) { return round(x, decimals); }, "x"_a,
      "decimals"_a = 0, nb::sig("def round(x: typing.Any, decimals: int = 0) -> typing.Any"),
      "Rounds a tensor to decimal places, or a kernel's value. Halves go to the even neighbour.");
  define(module, "clip", clip, "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
         "Limits each element. The dtypes promote as in `maximum`. NaN propagates.");
  define(
      module, "astype",
      +[](Tensor x, DType type, bool copy, std::optional<Device> device) {
        const Tensor moved = x.to(device.value_or(x.device()));
        return type == x.dtype() && (!copy || moved.device() != x.device()) ? moved
                                                                            : astype(moved, type);
      },
      "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
      "Converts. Integers wrap; a float made into an integer saturates, and NaN gives 0.");
}

}  // namespace lanewise::python
