// Records a kernel's arithmetic. Where Python's rules are NumPy's, as for `//`, `%` and
// `**`, the code is that of the tensors' functions.
#include <fmt/core.h>

#include <algorithm>

#include "bindings/recorder_types.hpp"
#include "lanewise/lang/complex.hpp"
#include "lang/complex_rules.hpp"
#include "lang/elementwise.hpp"

namespace lanewise::python {

using namespace detail;

namespace {

Value record_shift(Op op, const Term& value, const Term& count) {
  const DType left = type_under(TypeRule::integer, Terms{value}, "a shift");
  const DType right = type_under(TypeRule::integer, Terms{count}, "a shift");
  const DType type =
      value.typing.literal && left == int32 && fits(value.operand.number, right) ? right : left;
  return {shift(op, type, value.operand, count.operand), type};
}

Value record_comparison(Op op, const Term& left, const Term& right) {
  TypedOperand first(left.operand, left.typing);
  TypedOperand second(right.operand, right.typing);
  make_comparable(op, first, second);
  const Term a{first.operand, first.typing, left.loose};
  const Term b{second.operand, second.typing, right.loose};
  const DType type = type_under(TypeRule::ordered, Terms{a, b});
  return {compare(op, type, a.towards(type), b.towards(type)), bool_};
}

Function function_named(std::string_view name, std::size_t operands) {
  auto function = Function::abs;
  while (function != Function::where && name != function_info(function).name)
    function = static_cast<Function>(static_cast<int>(function) + 1);
  if (function == Function::where || operands != (function < Function::add ? 1U : 2U)) {
    throw CompileError(fmt::format("{} is given {} arguments.", name, operands),
                       fmt::format("give it {}.", function < Function::add ? "one" : "two"));
  }
  return function;
}

/// One part of a function of complex numbers. `terms` has the operands' parts, and `sizes` how many
/// each has.
Value record_complex(std::string_view name, int part, const std::vector<int>& sizes,
                     const Terms& terms, DType default_float) {
  const Function function = function_named(name, sizes.size());
  const DType type = promote(type_under(TypeRule::real, terms, name, default_float), float32);
  const auto typed = [&](std::size_t k) {
    return TypedOperand(convert_to(Op::cast, type, terms[k].towards(type)), {type, false});
  };
  const auto operand = [&](std::size_t first, int size) {
    return ComplexOperand(typed(first), size == 2 ? std::optional(typed(first + 1)) : std::nullopt);
  };
  const ComplexValue result = apply_complex(function, operand(0, sizes.front()),
                                            operand(terms.size() - sizes.back(), sizes.back()));
  const lanewise::Value& chosen = part == 0 ? result.re : result.im;
  return {chosen.handle(), chosen.dtype()};
}

Value record_function(std::string_view name, const Terms& terms, DType default_float) {
  const Function function = function_named(name, terms.size());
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
  const DType type = type_under(function_info(function).rule, terms, name, default_float);
  Recorder& recorder = Recorder::current();
  std::vector<ir::Expr> operands;
  for (const Term& term : terms) {
    if (function == Function::multiply || function == Function::divide)
      recorder.require_usable_factor(term.operand, type);
    operands.push_back(recorder.read(
        type == bool_ ? convert_to(Op::cast, bool_, term.operand) : term.towards(type), type));
  }
  const std::optional<Function> shorter = function == Function::pow && b.operand.is_literal()
                                              ? short_power(to_double(b.operand.number), type)
                                              : std::nullopt;
  if (shorter) operands.pop_back();
  const ir::Expr result = emit_function(shorter.value_or(function), operands);
  return {recorder.hold(result), result.type()};
}

Value record_operation(Op op, const Terms& terms, DType default_float) {
  const ir::OpInfo& info = ir::info(op);
  if (std::ssize(terms) != info.operands) {
    throw CompileError(fmt::format("{} is given {} arguments.", info.name, terms.size()),
                       fmt::format("give it {}.", info.operands));
  }
  const TypeRule rule = info.domain == ir::Domain::real      ? TypeRule::real
                        : info.domain == ir::Domain::boolean ? TypeRule::logical
                        : info.domain == ir::Domain::integer ? TypeRule::word
                                                             : TypeRule::number;
  const DType type =
      ir::is_fast_math(op) ? float32 : type_under(rule, terms, info.name, default_float);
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
  const DType type = type_under(function == Linear::determinant ? TypeRule::number : TypeRule::real,
                                terms, "a matrix", Recorder::current().default_float());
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
      .def_static(
          "common_type",
          [](const nb::args& terms) { return type_under(TypeRule::common, terms_of(terms)); })
      .def_static(
          "number_type",
          [](const nb::args& terms) { return type_under(TypeRule::number, terms_of(terms)); })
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
      .def_static("gives_complex",
                  [](const std::string& name, std::size_t operands) {
                    return !measures_complex(function_named(name, operands));
                  })
      .def_static("complex_part",
                  [](const std::string& name, int part, const std::vector<int>& sizes,
                     const nb::args& given) {
                    return record_both_widths(terms_of(given), [&](const Terms& terms, DType real) {
                      return record_complex(name, part, sizes, terms, real);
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
