#include "codegen/wgsl/uniform_chains.hpp"

#include <algorithm>
#include <ranges>

namespace lanewise::detail::wgsl {
namespace {

constexpr int most_paths = 4096;

/// Roughly how often an operation's WGSL names each operand.
int mentions_in(Op op) {
  switch (op) {
    case Op::fma:
    case Op::mul_high: return 64;
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::select:
    case Op::cast: return 1;
    default: return 4;
  }
}

}  // namespace

std::vector<bool> find_chain_breaks(const ir::Program& program) {
  std::vector<ir::Value> order;
  program.walk(program.body, [&](ir::Value value, const ir::Instr&) { order.push_back(value); });
  std::vector<bool> in_address(program.instrs.size());
  for (const ir::Value value : order | std::views::reverse) {
    const ir::Instr& instr = program[value];
    if (ir::is_access(instr.op)) in_address[instr.args[0]] = true;
    if (!in_address[value] || !ir::is_evaluable(instr.op)) continue;
    for (const ir::Value operand : instr.args) in_address[operand] = true;
  }

  std::vector<bool> breaks(program.instrs.size());
  std::vector<int> paths(program.instrs.size());  // 0 where the search ends.
  for (const ir::Value value : order) {
    const ir::Instr& instr = program[value];
    if (instr.op == Op::constant || instr.op == Op::uniform) paths[value] = 1;
    if (!in_address[value] || !ir::is_evaluable(instr.op) ||
        std::ranges::any_of(instr.args, [&](ir::Value operand) { return paths[operand] == 0; }))
      continue;
    for (const ir::Value operand : instr.args)
      paths[value] += mentions_in(instr.op) * paths[operand];
    breaks[value] = paths[value] > most_paths;
    if (breaks[value]) paths[value] = 0;
  }
  return breaks;
}

}  // namespace lanewise::detail::wgsl
