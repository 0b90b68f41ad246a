// Operators for writing rules.
#pragma once

#include "derive/slopes.hpp"

namespace lanewise::detail::derive {

inline Term call(Op op, Term a) { return a.algebra->apply(op, {a}); }
inline Term call(Op op, Term a, Term b) { return a.algebra->apply(op, {a, b}); }
inline Term select(Term test, Term a, Term b) {
  return test.algebra->apply(Op::select, {test, a, b});
}

inline Term operator+(Term a, Term b) { return call(Op::add, a, b); }
inline Term operator-(Term a, Term b) { return call(Op::sub, a, b); }
inline Term operator*(Term a, Term b) { return call(Op::mul, a, b); }
inline Term operator/(Term a, Term b) { return call(Op::div, a, b); }
inline Term operator<(Term a, Term b) { return call(Op::lt, a, b); }
inline Term operator==(Term a, Term b) { return call(Op::eq, a, b); }
inline Term operator&(Term a, Term b) { return call(Op::bit_and, a, b); }
inline Term operator-(Term a) { return call(Op::neg, a); }
inline Term operator~(Term a) { return call(Op::bit_not, a); }

}  // namespace lanewise::detail::derive
