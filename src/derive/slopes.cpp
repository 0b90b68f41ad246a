// Where there is a choice, these follow JAX. The formulas neither cancel nor overflow near the ends
// of a domain, and their own derivatives are right too.
#include "derive/slopes.hpp"

#include <limits>
#include <numbers>

#include "core/report.hpp"
#include "derive/terms.hpp"
#include "ir/ops.hpp"

namespace lanewise::detail::derive {
namespace {

class Rule {
 public:
  Rule(Term change, bool has_gaps)
      : algebra_(*change.algebra), change_(change), has_gaps_(has_gaps) {}

  Term of_one(Op op) const {
    switch (op) {
      case Op::neg: return -change_;
      case Op::abs: return by_sign(change_);
      case Op::sqrt:
      case Op::fast_sqrt: return over(y() + y());
      case Op::fast_rsqrt: return times(number(-0.5) * (y() / a()));
      case Op::exp: return times(y());
      case Op::exp2:
      case Op::fast_exp2: return times(y() * number(std::numbers::ln2));
      case Op::expm1: return times(call(Op::exp, a()));
      case Op::log: return over(a());
      case Op::log2:
      case Op::fast_log2: return over(a()) * number(std::numbers::log2e);
      case Op::log10: return over(a()) * number(std::numbers::log10e);
      case Op::log1p: return over(one() + a());
      case Op::sin: return times(call(Op::cos, a()));
      case Op::cos: return times(-call(Op::sin, a()));
      case Op::fast_sin: return times(call(Op::fast_cos, a()));
      case Op::fast_cos: return times(-call(Op::fast_sin, a()));
      case Op::tan: return times(one() + y() * y());
      case Op::asin: return over(call(Op::sqrt, one_minus_square()));
      case Op::acos: return -over(call(Op::sqrt, one_minus_square()));
      case Op::atan: return over(one() + a() * a());
      case Op::sinh: return times(call(Op::cosh, a()));
      case Op::cosh: return times(call(Op::sinh, a()));
      case Op::tanh: return times(squared_secant());
      case Op::asinh: return over(call(Op::hypot, a(), one()));
      case Op::acosh: return over(call(Op::sqrt, a() - one()) * call(Op::sqrt, a() + one()));
      case Op::atanh: return over(one_minus_square());
      case Op::erf:
        return times(number(2 * std::numbers::inv_sqrtpi) * call(Op::exp, -(a() * a())));
      default: internal_error("an operation has no slope");
    }
  }

  Term of_several(Op op, int position) const {
    const bool is_first = position == 0;
    const auto own = [&] { return algebra_.operand(position); };
    const auto other = [&] { return algebra_.operand(1 - position); };
    switch (op) {
      case Op::add: return change_;
      case Op::sub: return is_first ? change_ : -change_;
      case Op::mul: return times(other());
      case Op::fma: return position == 2 ? change_ : times(other());
      case Op::div:
      case Op::fast_div: return is_first ? over(b()) : -times(y() / b());
      case Op::min:
      case Op::max:
        return select(op == Op::min ? own() < other() : other() < own(), change_,
                      select(a() == b(), change_ * number(0.5), zero()));
      case Op::pow:
        if (!is_first) return times(y() * call(Op::log, select(a() == zero(), one(), a())));
        return times(b() * call(Op::pow, a(),
                                select((a() == zero()) & (b() == zero()), one(), b() - one())));
      case Op::atan2: {
        const Term radius = call(Op::hypot, a(), b());
        return times((is_first ? b() : -a()) / radius / radius);
      }
      case Op::hypot:
        return select(y() == zero(), zero(), times(own() / select(y() == zero(), one(), y())));
      case Op::copysign: return by_sign(change_ * call(Op::copysign, one(), b()));
      case Op::fmod: return is_first ? change_ : times(call(Op::rint, (y() - a()) / b()));
      default: return of_one(op);
    }
  }

 private:
  Term a() const { return algebra_.operand(0); }
  Term b() const { return algebra_.operand(1); }
  Term y() const { return algebra_.result(); }
  Term number(double value) const { return algebra_.number(value); }
  Term zero() const { return number(0); }
  Term one() const { return number(1); }
  Term times(Term factor) const { return derive::times(change_, factor, has_gaps_); }
  Term over(Term divisor) const { return derive::over(change_, divisor, has_gaps_); }

  Term by_sign(Term value) const {
    return select(zero() < a(), value, select(a() < zero(), -value, zero()));
  }
  Term one_minus_square() const { return (one() - a()) * (one() + a()); }
  /// `1 - y * y` would lose all of its digits in the tails.
  Term squared_secant() const {
    const Term twice = a() + a();
    const Term tail = call(Op::exp, select(twice < zero(), twice, -twice));
    const Term sum = one() + tail;
    return number(4) * tail / (sum * sum);
  }

  Algebra& algebra_;
  Term change_;
  bool has_gaps_;
};

}  // namespace

bool has_slope(Op op, int position) {
  switch (op) {
    case Op::round: return false;
    case Op::copysign: return position == 0;
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div:
    case Op::min:
    case Op::max:
    case Op::neg:
    case Op::abs:
    case Op::fma:
    case Op::sqrt: return true;
    default: return ir::has(op, ir::trait::math) || ir::has(op, ir::trait::fast);
  }
}

bool leaves_gaps(Op op) {
  return op == Op::min || op == Op::max || op == Op::abs || op == Op::hypot || op == Op::copysign;
}

Term scaled(Op op, int position, Term change, bool has_gaps) {
  return Rule(change, has_gaps).of_several(op, position);
}

// Only a slope that is not finite is replaced. Choosing 0 for every change of 0 would lose the
// derivative by the change.
Term times(Term change, Term factor, bool has_gaps) {
  if (!has_gaps) return change * factor;
  const Term zero = change.algebra->number(0);
  const Term infinity = change.algebra->number(std::numeric_limits<double>::infinity());
  return change * select((change == zero) & ~(call(Op::abs, factor) < infinity), zero, factor);
}

Term over(Term change, Term divisor, bool has_gaps) {
  if (!has_gaps) return change / divisor;
  const Term zero = change.algebra->number(0);
  return change / select((change == zero) & ~(zero < call(Op::abs, divisor)),
                         change.algebra->number(1), divisor);
}

}  // namespace lanewise::detail::derive
