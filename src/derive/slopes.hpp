// The derivative of each arithmetic operation, once, for kernels and for tensors.
#pragma once

#include <initializer_list>

#include "lanewise/ir/op.hpp"

namespace lanewise::detail::derive {

class Algebra;

/// A float of the operation's type, or a bool.
struct Term {
  Algebra* algebra = nullptr;
  int id = 0;
};

/// Where the rules compute: in a kernel's IR, or on tensors.
class Algebra {
 public:
  Algebra() = default;
  virtual ~Algebra() = default;
  Algebra(const Algebra&) = delete;
  Algebra& operator=(const Algebra&) = delete;

  virtual Term number(double value) = 0;
  virtual Term apply(Op op, std::initializer_list<Term> operands) = 0;
  /// Of the operation that is differentiated. A rule asks only for those that it needs.
  virtual Term operand(int position) = 0;
  virtual Term result() = 0;
};

/// Whether the result of an operation on floats changes smoothly with that operand. It is false
/// where the slope is 0 everywhere, as for `floor`, and for `select` and the casts, whose callers
/// know the types.
bool has_slope(Op op, int position);
/// Whether `scaled` can give exact zeros that stand for "no influence", as `max` does.
bool leaves_gaps(Op op);

/// `change` times the slope by one operand, which serves both modes. With `has_gaps`, a change of 0
/// gives 0 even where the slope is infinite or NaN.
Term scaled(Op op, int position, Term change, bool has_gaps);

/// The same for any factor, or divisor.
Term times(Term change, Term factor, bool has_gaps);
Term over(Term change, Term divisor, bool has_gaps);

}  // namespace lanewise::detail::derive
