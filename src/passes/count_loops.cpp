#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class LoopCounter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Counting the iterations first keeps a step past the end from wrapping around.
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op != Op::for_ || in.is_constant(instr.args[2], 1)) return copy(value, instr);
    const Expr begin = arg(instr, 0);
    const Expr step = arg(instr, 2);
    const Expr upward = step > 0;
    const Expr low = out.select(upward, begin, arg(instr, 1));
    const Expr high = out.select(upward, arg(instr, 1), begin);
    const Expr distance = as_unsigned(high - low) - 1;
    const Expr count = distance / as_unsigned(out.select(upward, step, -step)) + 1;
    const Expr zero = count.like(0);
    const Expr moves = step != 0;
    Instr loop = translated(instr);
    loop.type = count.type();
    loop.args[0] = zero;
    loop.args[1] = out.select((low < high) & moves, count, zero);
    loop.args[2] = count.like(1);
    const Expr iteration = emit_for(value, std::move(loop));
    out.inside(iteration, false, [&] {
      new_value[value] = begin + iteration.cast(instr.type) * step;
      rewrite_block(instr.body);
    });
    return ir::no_value;
  }
};

}  // namespace

Program count_loops(const Program& program) {
  return program.contains(Op::for_) ? LoopCounter(program).run() : program;
}

}  // namespace lanewise::detail::passes
