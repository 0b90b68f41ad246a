#include "passes/data_flow.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

Expr overflows(Op op, Expr a, Expr b) {
  if (op == Op::cast) return a.cast(int32).cast(int64) != a;
  const Expr result = a.builder->apply(op, {a, b});
  if (op == Op::mul) {
    const Expr high = a.builder->apply(Op::mul_high, {a, b});
    return high != result >> (bits_of(a.type()) - 1);
  }
  // A sum has the sign of one of its terms, and a difference is a term of the sum `a`.
  const Expr left = a ^ result;
  return (left & (op == Op::add ? b ^ result : a ^ b)) < 0;
}

class OverflowLowering : public Rewriter {
 public:
  OverflowLowering(const Program& source, const Facts& facts) : Rewriter(source) {
    std::vector<Value> unproved;
    in.walk(in.body, [&](Value value, const Instr& instr) {
      if (instr.op == Op::overflows && (facts.proved[instr.site] & 1) == 0)
        unproved.push_back(value);
    });
    may_hold_ = computed_from(in, ir::Joins(in), unproved);
  }

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op == Op::check && instr.bits != 0 && !may_hold_[value]) return ir::no_value;
    if (instr.op != Op::overflows) return copy(value, instr);
    return may_hold_[value] ? overflows(static_cast<Op>(instr.bits), arg(instr, 0), arg(instr, 1))
                            : out.boolean(false);
  }

  std::vector<bool> may_hold_;
};

}  // namespace

Program lower_overflows(const Program& program, const Context& context) {
  const bool has_checks = program.any_of(program.body, [](const Instr& instr) {
    return instr.op == Op::overflows || (instr.op == Op::check && instr.bits != 0);
  });
  return has_checks ? remove_dead_code(OverflowLowering(program, context.facts).run()) : program;
}

}  // namespace lanewise::detail::passes
