// Types and records a kernel's arithmetic. Where Python's rules are NumPy's, as for `//`, `%` and
// `**`, the code is that of the tensors' functions.
#include <fmt/core.h>

#include <algorithm>

#include "bindings/recorder.hpp"
#include "tensor/functions.hpp"

namespace lanewise::python {

using namespace detail;

namespace {

using Terms = std::vector<Term>;

Terms terms_of(const nb::args& operands) {
  Terms terms;
  for (const nb::handle operand : operands)
    terms.push_back(Reader<Term>::read(operand, "a kernel"));
  if (terms.empty()) throw TypeError("an operation is given no operands.", "give it some.");
  return terms;
}

DType meeting_type(const Terms& terms) {
  Typing typing = terms[0].typing;
  for (const Term& term : terms) typing = common_typing(typing, term.typing);
  return typing.type;
}

DType common_type_of(const Terms& terms) {
  const DType type = meeting_type(terms);
  const auto is_real = [](const Term& term) { return is_float(term.typing.type); };
  if (!is_float(type) || std::ranges::any_of(terms, is_real)) return type;
  throw CompileError("no integer type holds both uint64 and a signed type.",
                     "convert one side, as in lw.uint64(x).");
}

/// Python counts with bools as with ints.
DType number_type_of(const Terms& terms) {
  const DType type = common_type_of(terms);
  return type == bool_ ? int32 : type;
}

DType real_type_of(const Terms& terms) {
  const DType type = meeting_type(terms);
  return is_float(type) ? type : promote(type, float32);
}

DType require_integer(DType type, std::string_view name) {
  if (!is_float(type)) return type;
  throw CompileError(fmt::format("{} takes integers, and not {}.", name, to_string(type)),
                     "convert with int(x), or take the bits with lw.bit_cast.");
}

DType operand_type(Function function, const Terms& terms) {
  using tensor::Rule;
  const auto [name, rule] = tensor::info(function);
  const bool counts = function == Function::add || function == Function::multiply;
  switch (counts ? Rule::number : rule) {
    case Rule::number: return number_type_of(terms);
    case Rule::bits: return require_integer(common_type_of(terms), name);
    case Rule::real:
    case Rule::quotient: return real_type_of(terms);
    case Rule::logical: return bool_;
    default: return common_type_of(terms);
  }
}

Value record_shift(Op op, const Term& value, const Term& count) {
  const DType left = require_integer(number_type_of({value}), "a shift");
  const DType right = require_integer(number_type_of({count}), "a shift");
  const DType type = value.typing.literal && left == int32 && size_of(right) >= 4 ? right : left;
  return {shift(op, type, value.operand, count.operand), type};
}

Value record_comparison(Op op, const Term& a, const Term& b) {
  return {compare(op, number_type_of({a, b}), a.operand, b.operand), bool_};
}

Value record_function(std::string_view name, const Terms& terms) {
  auto function = Function::abs;
  while (function != Function::where && name != tensor::info(function).name)
    function = static_cast<Function>(static_cast<int>(function) + 1);
  if (function == Function::where || terms.size() != (function < Function::add ? 1U : 2U)) {
    throw CompileError(fmt::format("{} is given {} arguments.", name, terms.size()),
                       "give it those that its description names.");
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
  const DType type = operand_type(function, terms);
  Recorder& recorder = Recorder::current();
  std::vector<ir::Expr> operands;
  for (const Term& term : terms) {
    operands.push_back(recorder.read(
        type == bool_ ? convert_to(Op::cast, bool_, term.operand) : term.operand, type));
  }
  const ir::Expr result = tensor::emit_function(function, operands);
  return {recorder.hold(result), result.type()};
}

Value record_operation(Op op, const Terms& terms) {
  const ir::OpInfo& info = ir::info(op);
  if (std::ssize(terms) != info.operands) {
    throw CompileError(fmt::format("{} is given {} arguments.", info.name, terms.size()),
                       fmt::format("give it {}.", info.operands));
  }
  const DType type = ir::is_fast_math(op)                 ? float32
                     : info.domain == ir::Domain::real    ? real_type_of(terms)
                     : info.domain == ir::Domain::boolean ? bool_
                     : info.domain == ir::Domain::integer
                         ? require_integer(number_type_of(terms), info.name)
                         : number_type_of(terms);
  Recorder& recorder = Recorder::current();
  std::vector<ir::Value> operands;
  for (const Term& term : terms) operands.push_back(recorder.read(term.operand, type));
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

}  // namespace

const Operand& Term::as(DType type) const {
  if (converts_implicitly(typing.type, type)) return operand;
  throw CompileError(fmt::format("a value of {} is used where {} is needed.",
                                 to_string(typing.type), to_string(type)),
                     fmt::format("convert it with lw.{}(value).", to_string(type)));
}

Term Reader<Term>::read(nb::handle object, const char* function) {
  if (const Value* value = instance_of<Value>(object)) return {value->handle, {value->type, false}};
  const Number number = Reader<Number>::read(object, function);
  const DType type = is_float(number.type)                            ? float32
                     : is_integer(number.type) && fits(number, int32) ? int32
                                                                      : number.type;
  return {is_float(type) ? number : Number(type, number.bits), {type, true}};
}

void bind_arithmetic(RecorderClass& recorder) {
  constexpr const char* in_kernel = "a kernel";
  recorder
      .def_static("common_type",
                  [](const nb::args& terms) { return common_type_of(terms_of(terms)); })
      .def_static("fits",
                  [](Given<Number> number, Given<DType> type) {
                    return fits(number.read(in_kernel), type.read(in_kernel));
                  })
      .def_static("function",
                  [](const std::string& name, const nb::args& terms) {
                    return record_function(name, terms_of(terms));
                  })
      .def_static(
          "operation",
          [](Op op, const nb::args& terms) { return record_operation(op, terms_of(terms)); })
      .def_static("bit_cast", record_bit_cast)
      .def_static("cast",
                  [](Given<Term> value, Given<DType> wanted) {
                    const DType type = wanted.read("cast");
                    return Value{convert_to(Op::cast, type, value.read("cast").operand), type};
                  })
      .def_static("copy",
                  [](Given<Term> value, Given<DType> wanted) {
                    const DType type = wanted.read(in_kernel);
                    return Value{make_variable(value.read(in_kernel).as(type), type), type};
                  })
      .def_static("assign",
                  [](const Value& target, Given<Term> value) {
                    assign(target.handle, value.read(in_kernel).as(target.type));
                  })
      .def_static("select", [](const Value& condition, const Value& a, const Value& b) {
        return Value{choose(a.type, condition.handle, a.handle, b.handle), a.type};
      });
}

}  // namespace lanewise::python
