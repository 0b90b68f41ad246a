#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

std::vector<bool> find_live(const Program& program, bool keep_loads) {
  std::vector<Value> parent(program.instrs.size(), ir::no_value);
  std::vector<std::vector<Value>> sets(program.instrs.size());
  std::vector<Value> pending;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    for (const Value child : instr.body) parent[child] = value;
    for (const Value child : instr.else_body) parent[child] = value;
    if (instr.op == Op::set) {
      sets[instr.args[0]].push_back(value);
    } else if (instr.op == Op::load) {
      if (keep_loads) pending.push_back(value);
    } else if (ir::info(instr.op).effect == ir::Effect::acts && instr.op != Op::if_ &&
               instr.op != Op::for_) {
      pending.push_back(value);
    }
  });
  std::vector<bool> live(program.instrs.size());
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (value == ir::no_value || live[value]) continue;
    live[value] = true;
    pending.push_back(parent[value]);
    pending.insert(pending.end(), program[value].args.begin(), program[value].args.end());
    pending.insert(pending.end(), sets[value].begin(), sets[value].end());
  }
  return live;
}

class Sweeper : public Rewriter {
 public:
  Sweeper(const Program& source, bool keep_loads)
      : Rewriter(source), live_(find_live(source, keep_loads)) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    return live_[value] ? copy(value, instr) : ir::no_value;
  }

  std::vector<bool> live_;
};

}  // namespace

Program remove_dead_code(const Program& program) { return Sweeper(program, true).run(); }
Program remove_dead_code_and_loads(const Program& program) { return Sweeper(program, false).run(); }

}  // namespace lanewise::detail::passes
