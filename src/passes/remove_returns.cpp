#include <algorithm>
#include <span>

#include "core/report.hpp"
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

  void rewrite_block(const Block& block) override {
    const auto returns = [](const Instr& instr) { return instr.op == Op::return_; };
    in.any_of(block, returns) ? rewrite_rest(block) : Rewriter::rewrite_block(block);
  }

  void rewrite_rest(std::span<const Value> block) {
    for (std::size_t k = 0; k < block.size(); ++k) {
      const Instr& instr = in[block[k]];
      const auto rest = [&] { nest(instr, block.subspan(k + 1)); };
      if (instr.op == Op::return_) {
        out.set(done_, out.boolean(true));
        if (loops_ > 0) out.apply(Op::break_, {});
        return;
      }
      if (instr.op == Op::function) continue;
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

  /// Emits what follows a statement that may return, inside the block that guards it.
  void nest(const Instr& statement, std::span<const Value> rest) {
    if (depth_ >= max_added_nesting && !is_collective(rest)) return rewrite_as_loop(rest);
    if (++depth_ > ir::max_nesting) {
      throw CompileError(
          fmt::format("{}: {} returns come before a barrier or a subgroup operation, and the limit "
                      "is {}.",
                      in.describe(statement.site), depth_, ir::max_nesting),
          "join their conditions with ||, and return once.");
    }
    rewrite_rest(rest);
    --depth_;
  }

  /// In a loop that runs once, a return is a `break_`, and nests nothing.
  void rewrite_as_loop(std::span<const Value> rest) {
    ++loops_;
    out.loop([&] {
      rewrite_rest(rest);
      if (!out.program().ends_in_jump(out.current_block())) out.apply(Op::break_, {});
    });
    --loops_;
  }

  /// Such code cannot stand in a loop that lanes leave at different times.
  bool is_collective(std::span<const Value> block) const {
    return std::ranges::any_of(block, [&](Value value) {
      return in.any_of(value, [&](const Instr& instr) {
        return instr.op == Op::call ? gathers_[instr.args[0]] : gathers(instr);
      });
    });
  }
  bool gathers(const Instr& instr) const {
    return in.joins_group(instr) || ir::is_subgroup(instr.op);
  }

  bool is_early_exit(const Instr& instr) const {
    return instr.op == Op::if_ && instr.else_body.empty() && !instr.body.empty() &&
           in[instr.body.back()].op == Op::return_;
  }

  const std::vector<bool> gathers_ =
      in.functions_with([&](const Instr& each) { return gathers(each); });
  Value done_ = ir::no_value;
  int loops_ = 0;
  int depth_ = 0;  // Of the blocks that this pass has opened.
};

}  // namespace

Program remove_returns(const Program& program) {
  return program.contains(Op::return_) ? ReturnRemover(program).run() : promote_variables(program);
}

}  // namespace lanewise::detail::passes
