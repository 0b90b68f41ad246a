// The derivative of each arithmetic operation, once, for kernels and for tensors.
#pragma once

#include <initializer_list>
#include <vector>

#include "lanewise/core/dtype.hpp"
#include "lanewise/ir/op.hpp"

namespace lanewise::detail::derive {

/// The type that slopes are computed and added up in. That of a 16-bit float is float32, so that
/// sums keep their digits.
constexpr DType change_type(DType type) { return is_half(type) ? float32 : type; }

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

/// Finds the values that a rule reads, by running it on nothing.
class Listener final : public Algebra {
 public:
  Term number(double /*value*/) override { return {this}; }
  Term apply(Op /*op*/, std::initializer_list<Term> /*operands*/) override { return {this}; }
  Term operand(int position) override {
    asked.push_back(position);
    return {this};
  }
  Term result() override { return operand(-1); }

  std::vector<int> asked;  // Positions, and -1 for the result.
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
