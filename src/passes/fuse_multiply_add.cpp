#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class Fuser : public Rewriter {
 public:
  explicit Fuser(const Program& source) : Rewriter(source), uses_(source.count_uses()) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    // The 16-bit floats round after every operation.
    const bool fusable = instr.type == float32 || instr.type == float64;
    if (!fusable || (instr.op != Op::add && instr.op != Op::sub)) return copy(value, instr);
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

  std::vector<int> uses_;
};

}  // namespace

Program fuse_multiply_add(const Program& program) {
  // The products that it leaves unused must not count as uses of their operands later on.
  return program.fuse_multiply_add ? remove_dead_code(Fuser(program).run()) : program;
}

}  // namespace lanewise::detail::passes
