#include "passes/data_flow.hpp"

namespace lanewise::detail::passes {
namespace {

using ir::Value;

std::vector<bool> follow(const ir::Program& program, std::vector<Value> pending, bool forwards) {
  std::vector<bool> reached(program.instrs.size());
  if (pending.empty()) return reached;
  std::vector<std::vector<Value>> next(program.instrs.size());
  const auto link = [&](Value from, Value to) {
    forwards ? next[from].push_back(to) : next[to].push_back(from);
  };
  program.walk(program.body, [&](Value value, const ir::Instr& instr) {
    if (instr.op == Op::set) return link(instr.args[1], instr.args[0]);
    if (ir::is_access(instr.op)) return;
    for (const Value arg : instr.args) link(arg, value);
  });
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (reached[value]) continue;
    reached[value] = true;
    pending.insert(pending.end(), next[value].begin(), next[value].end());
  }
  return reached;
}

}  // namespace

std::vector<bool> computed_from(const ir::Program& program, std::vector<Value> sources) {
  return follow(program, std::move(sources), true);
}

std::vector<bool> leading_to(const ir::Program& program, std::vector<Value> results) {
  return follow(program, std::move(results), false);
}

}  // namespace lanewise::detail::passes
