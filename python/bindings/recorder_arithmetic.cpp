// Records a kernel's arithmetic. Where Python's rules are NumPy's, as for `//`, `%` and
// `**`, the code is that of the tensors' functions.
#include <fmt/core.h>

#include <cmath>

#include <algorithm>

#include "bindings/recorder_types.hpp"
#include "tensor/functions.hpp"

namespace lanewise::python {

using namespace detail;

namespace {

DType operand_type(Function function, const Terms& terms, DType default_float) {
  using tensor::Rule;
  const auto [name, rule] = tensor::info(function);
  const bool counts =
      function == Function::add || function == Function::multiply || function == Function::abs;
  switch (counts ? Rule::number : rule) {
    case Rule::number: return number_type_of(terms);
    case Rule::bits: return arithmetic_type(require_integer(common_type_of(terms), name));
    case Rule::real:
    case Rule::quotient: return real_type_of(terms, default_float);
    case Rule::logical: return bool_;
    default: return common_type_of(terms);
  }
}

Value record_shift(Op op, const Term& value, const Term& count) {
  const DType left = require_integer(number_type_of({value}), "a shift");
  const DType right = require_integer(number_type_of({count}), "a shift");
  const DType type =
      value.typing.literal && left == int32 && fits(value.operand.number, right) ? right : left;
  return {shift(op, type, value.operand, count.operand), type};
}

/// A host float beside an integer, as the integer that compares alike. float32 would round both.
Term compared_with(const Term& other, const Term& term, double (*round)(double)) {
  if (!term.typing.literal || !is_float(term.typing.type) || !is_integer(other.typing.type))
    return term;
  const double whole = round(to_double(term.operand.number));
  if (!(std::abs(whole) < 0x1p63)) return {Number(whole), term.typing};
  return {Number(static_cast<std::int64_t>(whole)), {other.typing.type, true}};
}

Value record_comparison(Op op, const Term& left, const Term& right) {
  const auto up = +[](double x) { return std::ceil(x); };
  const auto down = +[](double x) { return std::floor(x); };
  // Nothing equals a fraction, as nothing equals NaN.
  const auto exactly = +[](double x) { return x == std::floor(x) ? x : std::nan(""); };
  const bool orders = op == Op::lt || op == Op::le;
  const Term a = compared_with(right, left, !orders ? exactly : op == Op::lt ? down : up);
  const Term b = compared_with(left, right, !orders ? exactly : op == Op::lt ? up : down);
  const DType type = ordered_type_of({a, b});
  return {compare(op, type, a.towards(type), b.towards(type)), bool_};
}

Value record_function(std::string_view name, const Terms& terms, DType default_float) {
  auto function = Function::abs;
  while (function != Function::where && name != tensor::info(function).name)
    function = static_cast<Function>(static_cast<int>(function) + 1);
  if (function == Function::where || terms.size() != (function < Function::add ? 1U : 2U)) {
    throw CompileError(fmt::format("{} is given {} arguments.", name, terms.size()),
                       fmt::format("give it {}.", function < Function::add ? "one" : "two"));
  }
  const Term& a = terms.front();
  const Term& b = terms.back();
  switch (function) {
    case Function::bitwise_left_shift: return record_shift(Op::shl, a, b);
    case Function::bitwise_right_shift: return record_shift(Op::shr, a, b);
    case Function::equal: return record_comparison(Op::eq, a, b);
    case Function::not_equal: return record_comparison(Op::ne, a, b);
    case Function::less: return record_comparison(Op::lt, a, b);
    case Function::less_equal: return record_comparison(Op::le, a, b);
    case Function::greater: return record_comparison(Op::lt, b, a);
    case Function::greater_equal: return record_comparison(Op::le, b, a);
    default: break;
  }
  const DType type = operand_type(function, terms, default_float);
  Recorder& recorder = Recorder::current();
  std::vector<ir::Expr> operands;
  for (const Term& term : terms) {
    if (function == Function::multiply || function == Function::divide)
      recorder.require_usable_factor(term.operand, type);
    operands.push_back(recorder.read(
        type == bool_ ? convert_to(Op::cast, bool_, term.operand) : term.towards(type), type));
  }
  const ir::Expr result = tensor::emit_function(function, operands);
  return {recorder.hold(result), result.type()};
}

Value record_operation(Op op, const Terms& terms, DType default_float) {
  const ir::OpInfo& info = ir::info(op);
  if (std::ssize(terms) != info.operands) {
    throw CompileError(fmt::format("{} is given {} arguments.", info.name, terms.size()),
                       fmt::format("give it {}.", info.operands));
  }
  const DType type = ir::is_fast_math(op)                 ? float32
                     : info.domain == ir::Domain::real    ? real_type_of(terms, default_float)
                     : info.domain == ir::Domain::boolean ? bool_
                     : info.domain == ir::Domain::integer
                         ? require_integer(ordered_type_of(terms), info.name)
                         : number_type_of(terms);
  Recorder& recorder = Recorder::current();
  std::vector<ir::Value> operands;
  for (const Term& term : terms) operands.push_back(recorder.read(term.towards(type), type));
  return {recorder.hold(recorder.builder.apply(op, std::move(operands))), type};
}

Value record_bit_cast(Given<Term> given, Given<DType> wanted) {
  const Term value = given.read("bit_cast");
  const DType type = wanted.read("bit_cast");
  const DType from = value.typing.type;
  if (size_of(type) != size_of(from) || type == bool_ || from == bool_) {
    throw CompileError(
        fmt::format("bit_cast is asked to make {} into {}.", to_string(from), to_string(type)),
        "give two number types of one size.");
  }
  return {convert_to(Op::bit_cast, type, make_variable(value.operand, from)), type};
}

Value record_cast(const Term& value, DType type) {
  return {convert_to(Op::cast, type, value.towards(type)), type};
}

/// Python's `float(x)`.
Value record_float(const Terms& terms) {
  Value result = record_both_widths(terms, [](const Terms& one, DType default_float) {
    return record_cast(one[0], size_of(one[0].typing.type) == 8 ? float64 : default_float);
  });
  if (result.loose && !terms[0].loose) result.loose->from_integers = false;
  return result;
}

std::vector<Value> record_linear(Linear function, const nb::args& components) {
  const Terms terms = terms_of(components);
  const DType type = function == Linear::determinant
                         ? number_type_of(terms)
                         : real_type_of(terms, Recorder::current().default_float());
  std::vector<Operand> operands;
  for (const Term& term : terms) operands.push_back(term.towards(type));
  const bool is_one = function == Linear::length || function == Linear::determinant;
  std::vector<Handle> handles(is_one ? 1 : terms.size());
  apply_linear(function, type, operands.data(), static_cast<int>(operands.size()), handles.data());
  std::vector<Value> results;
  results.reserve(handles.size());
  for (const Handle handle : handles) results.push_back({handle, type});
  return results;
}

}  // namespace

void bind_arithmetic(RecorderClass& recorder) {
  constexpr const char* in_kernel = "a kernel";
  recorder
      .def_static(
          "default_float",
          [] { return Recorder::is_active() ? Recorder::current().default_float() : float32; })
      .def_static("common_type",
                  [](const nb::args& terms) { return common_type_of(terms_of(terms)); })
      .def_static("number_type",
                  [](const nb::args& terms) { return number_type_of(terms_of(terms)); })
      .def_static("fits",
                  [](Given<Number> number, Given<DType> type) {
                    return fits(number.read(in_kernel), type.read(in_kernel));
                  })
      .def_static("function",
                  [](const std::string& name, const nb::args& given) {
                    return record_both_widths(terms_of(given), [&](const Terms& terms, DType real) {
                      return record_function(name, terms, real);
                    });
                  })
      .def_static("operation",
                  [](Op op, const nb::args& given) {
                    return record_both_widths(terms_of(given), [&](const Terms& terms, DType real) {
                      return record_operation(op, terms, real);
                    });
                  })
      .def_static("linear", record_linear)
      .def_static("bit_cast", record_bit_cast)
      .def_static("to_float", [](const nb::args& given) { return record_float(terms_of(given)); })
      .def_static("cast", [](Given<Term> value, Given<DType> wanted) {
        return record_cast(value.read("cast"), wanted.read("cast"));
      });
}

}  // namespace lanewise::python
