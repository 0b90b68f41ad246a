// Behind a `max` or an arm that was not taken, many values are zero, and so are most of a
// gradient's. A GPU's exact division leaves its short path for such a dividend, so it gets another:
//
//   a / b    becomes    q = (a == 0 ? tiny : a) / b; a == 0 ? a * q : q
//
// The bits are the same, since `q` has the divisor's sign, and is finite unless 0 / b is NaN.
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class ZeroDivider : public Rewriter {
 public:
  explicit ZeroDivider(const Program& source)
      : Rewriter(source), is_often_zero_(source.instrs.size()) {}

 private:
  bool is_often_zero(Value value, const Instr& instr) const {
    const auto zero = [&](int k) { return is_often_zero_[instr.args[k]]; };
    switch (instr.op) {
      case Op::constant: return in.is_constant(value, 0);
      case Op::neg:
      case Op::abs:
      case Op::cast:
      case Op::div: return zero(0);
      case Op::min:
      case Op::max:
      case Op::mul: return zero(0) || zero(1);
      case Op::add:
      case Op::sub: return zero(0) && zero(1);
      case Op::fma: return (zero(0) || zero(1)) && zero(2);
      case Op::select: return zero(1) || zero(2);
      default: return false;
    }
  }

  Value rewrite(Value value, const Instr& instr) override {
    is_often_zero_[value] = is_float(instr.type) && is_often_zero(value, instr);
    if (instr.op != Op::div || !is_often_zero_[value]) return copy(value, instr);
    const Expr dividend = arg(instr, 0);
    const Expr is_zero = dividend == 0;
    const Expr tiny = dividend.like(instr.type == float32 ? 0x1p-30 : 0x1p-100);
    const Expr quotient = out.select(is_zero, tiny, dividend) / arg(instr, 1);
    return out.select(is_zero, dividend * quotient, quotient);
  }

  std::vector<bool> is_often_zero_;
};

}  // namespace

Program divide_zeros(const Program& program, const Context& context) {
  if (!context.target.divides_zero_slowly || !program.contains(Op::div)) return program;
  return ZeroDivider(program).run();
}

}  // namespace lanewise::detail::passes
