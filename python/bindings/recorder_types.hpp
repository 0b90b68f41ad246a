// Asks the library for the types of a Python kernel's operations, and words its refusals for
// Python.
#pragma once

#include <string_view>

#include "bindings/recorder.hpp"

namespace lanewise::python {

using Terms = std::vector<Term>;

Terms terms_of(const nb::args& operands);

/// The type to which an operation converts its operands. Throws if its rule refuses them.
DType type_under(detail::TypeRule rule, const Terms& terms, std::string_view name = "an operation",
                 DType default_float = float32);

/// Whether a result of this type would be loose: no operand is a float that the kernel was given.
bool is_loose(DType type, const Terms& terms);

/// Calls `record(terms, default_float)`, and again in float64 if its result is loose.
template <class Record>
Value record_both_widths(const Terms& terms, const Record& record) {
  Value result = record(terms, detail::Recorder::current().default_float());
  if (!is_loose(result.type, terms)) return result;
  Terms wider = terms;
  bool has_float = false;
  bool from_integers = false;
  for (Term& term : wider) {
    if (!detail::is_float(term.typing.type)) continue;
    has_float = true;
    from_integers = from_integers || (term.loose && term.loose->from_integers);
    term = {term.towards(float64), {float64, term.typing.literal}};
  }
  const Value wide = record(wider, float64);
  if (wide.type == float64) result.loose = {wide.handle, from_integers || !has_float};
  return result;
}

}  // namespace lanewise::python
