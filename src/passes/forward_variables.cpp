#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class Forwarder : public Rewriter {
 public:
  explicit Forwarder(const Program& source)
      : Rewriter(source), known_(source.instrs.size(), ir::no_value) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op == Op::get && known_[instr.args[0]] != ir::no_value) return known_[instr.args[0]];
    if (ir::is_loop(instr.op)) forget_assigned(value);
    const Value result = copy(value, instr);
    if (instr.op == Op::variable) learn(value, arg(instr, 0));
    if (instr.op == Op::set) learn(instr.args[0], arg(instr, 1));
    if (instr.op == Op::get) learn(instr.args[0], result);
    if (instr.op == Op::if_) forget_assigned(value);
    return result;
  }

  /// What a block learns ends with it.
  void rewrite_block(const Block& block) override {
    const std::size_t mark = undo_.size();
    Rewriter::rewrite_block(block);
    for (; undo_.size() > mark; undo_.pop_back()) known_[undo_.back().first] = undo_.back().second;
  }

  void learn(Value variable, Value content) {
    undo_.emplace_back(variable, known_[variable]);
    known_[variable] = content;
  }

  void forget_assigned(Value statement) {
    in.walk(statement, [&](Value, const Instr& instr) {
      if (instr.op == Op::set) learn(instr.args[0], ir::no_value);
    });
  }

  std::vector<Value> known_;
  std::vector<std::pair<Value, Value>> undo_;
};

}  // namespace

Program forward_variables(const Program& program) { return Forwarder(program).run(); }

}  // namespace lanewise::detail::passes
