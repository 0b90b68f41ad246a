#include <span>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class ReturnRemover : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite_body() override {
    done_ = out.variable(out.boolean(false));
    rewrite_block(in.body);
  }

  void rewrite_block(const Block& block) override { rewrite_rest(block); }

  void rewrite_rest(std::span<const Value> block) {
    for (std::size_t k = 0; k < block.size(); ++k) {
      const Instr& instr = in[block[k]];
      const auto rest = [&] { rewrite_rest(block.subspan(k + 1)); };
      if (instr.op == Op::return_) {
        out.set(done_, out.boolean(true));
        if (loops_ > 0) out.apply(Op::break_, {});
        return;
      }
      if (loops_ == 0 && is_early_exit(instr)) {
        // The rest becomes the other branch, where the proofs can see the condition.
        out.if_(arg(instr, 0), [&] { rewrite_block(instr.body); }, rest);
        return;
      }
      const int deeper = ir::is_loop(instr.op) ? 1 : 0;
      loops_ += deeper;
      visit(block[k]);
      loops_ -= deeper;
      if (!in.any_of(block[k], [](const Instr& inner) { return inner.op == Op::return_; }))
        continue;
      if (loops_ == 0) {
        out.if_(~out.get(done_), rest);
        return;
      }
      if (deeper != 0) out.break_if(out.get(done_));
    }
  }

  bool is_early_exit(const Instr& instr) const {
    return instr.op == Op::if_ && instr.else_body.empty() && in.ends_in_jump(instr.body);
  }

  Value done_ = ir::no_value;
  int loops_ = 0;
};

}  // namespace

Program remove_returns(const Program& program) {
  return program.contains(Op::return_) ? ReturnRemover(program).run() : program;
}

}  // namespace lanewise::detail::passes
