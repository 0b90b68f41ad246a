#include "bindings/recorder_types.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::python {

using namespace detail;

namespace {

/// The narrowest of the types that Python's integers can have.
DType type_holding(Number integer) {
  return fits(integer, int32) ? int32 : fits(integer, int64) ? int64 : uint64;
}

DType meeting_type(const Terms& terms) {
  // The kernel's values come first, because a host integer widens them only if it must.
  Terms ordered = terms;
  std::ranges::stable_partition(ordered, [](const Term& term) { return !term.typing.literal; });
  Typing typing = ordered[0].typing;
  for (const Term& term : ordered) {
    const bool is_whole = term.typing.literal && !typing.literal && is_integer(term.typing.type);
    if (is_whole && is_too_long_for_half(term.operand.number, typing.type)) {
      typing.type = float32;
    } else if (!is_whole || !is_integer(typing.type)) {
      typing = common_typing(typing, term.typing);
    } else if (!fits(term.operand.number, typing.type)) {
      const bool is_negative_beside_unsigned = typing.type == uint32 && term.typing.type == int32;
      typing =
          common_typing(typing, {is_negative_beside_unsigned ? int64 : term.typing.type, true});
    }
  }
  // Among host integers alone, one of 2^63 or more decides.
  const auto fits_unsigned = [](const Term& term) { return fits(term.operand.number, uint64); };
  if (typing.literal && typing.type == int64 && std::ranges::all_of(terms, fits_unsigned) &&
      std::ranges::any_of(terms, [](const Term& term) { return term.typing.type == uint64; }))
    return uint64;
  return typing.type;
}

}  // namespace

Terms terms_of(const nb::args& operands) {
  Terms terms;
  for (const nb::handle operand : operands)
    terms.push_back(Reader<Term>::read(operand, "a kernel"));
  if (terms.empty()) throw TypeError("an operation is given no operands.", "give it some.");
  return terms;
}

DType common_type_of(const Terms& terms) {
  const DType type = meeting_type(terms);
  const auto is_real = [](const Term& term) { return is_float(term.typing.type); };
  if (!is_float(type) || std::ranges::any_of(terms, is_real)) return type;
  throw CompileError("no integer type holds both uint64 and a signed type.",
                     "convert one side, as in lw.uint64(x).");
}

DType ordered_type_of(const Terms& terms) {
  const DType type = common_type_of(terms);
  return type == bool_ ? int32 : type;
}

DType number_type_of(const Terms& terms) { return arithmetic_type(ordered_type_of(terms)); }

DType real_type_of(const Terms& terms, DType otherwise) {
  const DType type = meeting_type(terms);
  if (is_float(type)) return type;
  const auto is_long = [](const Term& term) { return size_of(term.typing.type) == 8; };
  return std::ranges::any_of(terms, is_long) ? float64 : otherwise;
}

DType require_integer(DType type, std::string_view name) {
  if (!is_float(type)) return type;
  throw CompileError(fmt::format("{} takes integers, and not {}.", name, to_string(type)),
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
  if (is_float(number.type)) return {number, {Recorder::current().default_float(), true}};
  const DType type = is_integer(number.type) ? type_holding(number) : number.type;
  return {Number(type, number.bits), {type, true}};
}

}  // namespace lanewise::python
