#include "passes/data_flow.hpp"

namespace lanewise::detail::passes {
namespace {

using ir::Value;

std::vector<bool> follow(const ir::Program& program, const ir::Joins& joins,
                         std::vector<Value> pending, bool forwards) {
  if (pending.empty()) return std::vector<bool>(joins.size());
  std::vector<std::vector<Value>> next(joins.size());
  const auto link = [&](Value node) {
    for (const Value input : joins.inputs(node))
      forwards ? next[input].push_back(node) : next[node].push_back(input);
  };
  program.walk(program.body, [&](Value value, const ir::Instr& instr) {
    if (!ir::is_access(instr.op)) link(value);
  });
  for (auto join = static_cast<Value>(program.instrs.size()); join < joins.size(); ++join)
    link(join);
  return reachable(next, std::move(pending));
}

}  // namespace

std::vector<bool> reachable(const std::vector<std::vector<Value>>& next,
                            std::vector<Value> pending) {
  std::vector<bool> reached(next.size());
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (reached[value]) continue;
    reached[value] = true;
    pending.insert(pending.end(), next[value].begin(), next[value].end());
  }
  return reached;
}

std::vector<bool> computed_from(const ir::Program& program, const ir::Joins& joins,
                                std::vector<Value> sources) {
  return follow(program, joins, std::move(sources), true);
}

std::vector<bool> leading_to(const ir::Program& program, const ir::Joins& joins,
                             std::vector<Value> results) {
  return follow(program, joins, std::move(results), false);
}

}  // namespace lanewise::detail::passes
