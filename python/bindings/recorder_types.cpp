#include "bindings/recorder_types.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lang/promotion.hpp"

namespace lanewise::python {

using namespace detail;

Terms terms_of(const nb::args& operands) {
  Terms terms;
  for (const nb::handle operand : operands)
    terms.push_back(Reader<Term>::read(operand, "a kernel"));
  if (terms.empty()) throw TypeError("an operation is given no operands.", "give it some.");
  return terms;
}

DType type_under(TypeRule rule, const Terms& terms, std::string_view name, DType default_float) {
  std::vector<TypedOperand> operands;
  operands.reserve(terms.size());
  for (const Term& term : terms) operands.emplace_back(term.operand, term.typing);
  const Ruling ruling = rule_in_python(rule, operands, default_float);
  if (ruling.refusal == Refusal::none) return ruling.type;
  if (ruling.refusal == Refusal::mixed_signs) {
    throw CompileError("no integer type holds both uint64 and a signed type.",
                       "convert one side, as in lw.uint64(x).");
  }
  throw CompileError(fmt::format("{} takes integers, and not {}.", name, to_string(ruling.type)),
                     "convert with int(x), or take the bits with lw.bit_cast.");
}

bool is_loose(DType type, const Terms& terms) {
  return type == float32 && std::ranges::all_of(terms, [](const Term& term) {
           return term.typing.literal || term.loose || !is_float(term.typing.type);
         });
}

Operand Term::towards(DType type) const { return loose && type == float64 ? loose->wide : operand; }

Operand Term::as(DType type) const {
  if (converts_implicitly(typing.type, type)) return towards(type);
  throw CompileError(fmt::format("a value of {} is used where {} is needed.",
                                 to_string(typing.type), to_string(type)),
                     fmt::format("convert it with lw.{}(value).", to_string(type)));
}

Term Reader<Term>::read(nb::handle object, const char* function) {
  if (const Value* value = instance_of<Value>(object)) {
    return {value->handle,
            {value->type, false},
            value->loose,
            value->is_copy || value->handle.place != 0};
  }
  const Number number = Reader<Number>::read(object, function);
  const TypedOperand literal =
      python_literal(number, is_float(number.type) ? Recorder::current().default_float() : float32);
  return {literal.operand, literal.typing};
}

}  // namespace lanewise::python
