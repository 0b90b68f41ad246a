// Keeps what acts, and what that needs. A result or a part of a loop's state that nothing needs
// goes too, with all that was computed only to be passed to it.
#include "ir/joins.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

std::vector<bool> find_live(const Program& program, const ir::Joins& joins, bool keep_loads) {
  const auto has_effect = [&](const Instr& instr) {
    if (instr.op == Op::load) return keep_loads;
    return ir::acts(instr.op) && !ir::has(instr.op, ir::trait::nests) &&
           !ir::has(instr.op, ir::trait::passes) && instr.op != Op::call;
  };
  const std::vector<bool> acting = program.functions_with(has_effect);
  std::vector<Value> parent(joins.size(), ir::no_value);
  std::vector<Value> pending;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    for (const Value child : instr.body) parent[child] = value;
    for (const Value child : instr.else_body) parent[child] = value;
    if (has_effect(instr) || instr.op == Op::loop || ir::is_jump(instr.op) ||
        (instr.op == Op::call && acting[instr.args[0]]))
      pending.push_back(value);
  });
  std::vector<bool> live(joins.size());
  while (!pending.empty()) {
    const Value node = pending.back();
    pending.pop_back();
    if (node == ir::no_value || live[node]) continue;
    live[node] = true;
    pending.push_back(parent[node]);
    if (!joins.is_join(node) && program[node].op == Op::result)
      pending.push_back(program[node].args[0]);
    for (const Value input : joins.inputs(node)) pending.push_back(input);
  }
  return live;
}

class Sweeper : public Rewriter {
 public:
  Sweeper(const Program& source, bool keep_loads)
      : Rewriter(source), joins_(source), live_(find_live(source, joins_, keep_loads)) {
    live_before_.push_back(0);
    for (std::size_t join = in.instrs.size(); join < joins_.size(); ++join)
      live_before_.push_back(live_before_.back() + (live_[join] ? 1 : 0));
  }

 private:
  /// How many of the `count` joins from `first` on are live.
  int live_among(Value first, Bits count) const {
    const std::size_t start = first - in.instrs.size();
    return live_before_[start + count] - live_before_[start];
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (!live_[value] && instr.op != Op::yield) return ir::no_value;
    Instr kept = translated(instr);
    kept.args.resize(instr.first_passed());
    for (int k = 0; k < instr.passed_count(); ++k) {
      if (live_[joins_.fed_by(value) + k])
        kept.args.push_back(arg(instr, instr.first_passed() + k));
    }
    if (instr.op == Op::yield && kept.args.empty()) return ir::no_value;
    if (instr.op == Op::if_) kept.field = live_among(joins_.first_of(value), instr.field);
    if (instr.op == Op::argument || instr.op == Op::result)
      kept.bits = live_among(joins_.read_by(value) - instr.bits, instr.bits);
    if (!ir::has(instr.op, ir::trait::nests)) return out.emit(std::move(kept));
    const Value made = emit_for(value, std::move(kept));
    out.inside(made, false, [&] { rewrite_block(instr.body); });
    out.inside(made, true, [&] { rewrite_block(instr.else_body); });
    return made;
  }

  Value rewrite_function(Value function) override {
    const Value made = Rewriter::rewrite_function(function);
    out.program().instrs[made].axis = live_among(joins_.first_of(function), in[function].axis);
    return made;
  }

  ir::Joins joins_;
  std::vector<bool> live_;
  std::vector<int> live_before_;
};

}  // namespace

Program remove_dead_code(const Program& program) { return Sweeper(program, true).run(); }
Program remove_dead_code_and_loads(const Program& program) { return Sweeper(program, false).run(); }

}  // namespace lanewise::detail::passes
