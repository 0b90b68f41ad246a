#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class Fuser : public Rewriter {
 public:
  explicit Fuser(const Program& source) : Rewriter(source), uses_(source.count_uses()) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    // A cast to a value's own type is there only to keep a product from a sum.
    if (instr.op == Op::cast && in[instr.args[0]].type == instr.type) return arg(instr, 0);
    // The 16-bit floats round after every operation.
    const bool fusable = instr.type == float32 || instr.type == float64;
    if (!fusable || (instr.op != Op::add && instr.op != Op::sub)) return copy(value, instr);
    // With one product rounded and the other not, equal ones would not cancel.
    const int signs = sign_of_product(instr.args[0]) * sign_of_product(instr.args[1]);
    if (signs == (instr.op == Op::add ? -1 : 1)) return copy(value, instr);
    for (const int side : {0, 1}) {
      const Instr& product = in[instr.args[side]];
      if (product.op != Op::mul || uses_[instr.args[side]] != 1) continue;
      Expr factor = arg(product, 0);
      Expr addend = arg(instr, 1 - side);
      if (instr.op == Op::sub && side == 0) addend = -addend;
      if (instr.op == Op::sub && side == 1) factor = -factor;
      return out.apply(Op::fma, {factor, arg(product, 1), addend});
    }
    return copy(value, instr);
  }

  /// Strips negations, and flips `sign` for each.
  const Instr& without_signs(Value value, int& sign) const {
    while (in[value].op == Op::neg ||
           (in[value].op == Op::cast && in[in[value].args[0]].type == in[value].type)) {
      if (in[value].op == Op::neg) sign = -sign;
      value = in[value].args[0];
    }
    return in[value];
  }

  /// 1 for `a * b`, -1 for `-a * b` or `-(a * b)`, and 0 for what is no product.
  int sign_of_product(Value value) const {
    int sign = 1;
    const Instr& product = without_signs(value, sign);
    if (product.op != Op::mul) return 0;
    for (const Value factor : product.args) without_signs(factor, sign);
    return sign;
  }

  std::vector<int> uses_;
};

}  // namespace

Program fuse_multiply_add(const Program& program) {
  // The products that it leaves unused must not count as uses of their operands later on.
  return program.is_users ? remove_dead_code(Fuser(program).run()) : program;
}

}  // namespace lanewise::detail::passes
