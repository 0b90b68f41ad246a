#include "codegen/llvm/lifetimes.hpp"

#include <algorithm>

namespace lanewise::detail::llvm_ir {
namespace {

constexpr int too_costly = 16;

}  // namespace

Lifetimes::Lifetimes(const ir::Program& program)
    : program_(program),
      start_(program.instrs.size()),
      end_(start_),
      last_use_(start_),
      cost_(start_),
      recomputed_(start_.size()) {
  number(program.body);
  std::vector<ir::Value> loops;
  find_uses(program.body, loops);
  program.walk(program.body, [&](ir::Value value, const ir::Instr& /*instr*/) {
    if (cost_[value] < too_costly && crosses_barrier(value)) mark_recomputed(value);
  });
}

bool Lifetimes::crosses_barrier(ir::Value value) const {
  return has_barrier(start_[value], last_use_[value]);
}

void Lifetimes::mark_recomputed(ir::Value value) {
  recomputed_[value] = true;
  for (const ir::Value arg : program_[value].args) mark_recomputed(arg);
}

bool Lifetimes::has_barrier(int after, int before) const {
  const auto next = std::ranges::upper_bound(barriers_, after);
  return next != barriers_.end() && *next < before;
}

void Lifetimes::number(const ir::Block& block) {
  for (const ir::Value value : block) {
    start_[value] = count_++;
    if (program_[value].op == Op::barrier) barriers_.push_back(start_[value]);
    number(program_[value].body);
    number(program_[value].else_body);
    end_[value] = count_++;
  }
}

void Lifetimes::find_uses(const ir::Block& block, std::vector<ir::Value>& loops) {
  for (const ir::Value value : block) {
    const ir::Instr& instr = program_[value];
    for (const ir::Value arg : instr.args) {
      // A loop tests its bound each time round.
      const int use = instr.op == Op::for_ && arg == instr.args[1] ? end_[value] : start_[value];
      const auto later =
          std::ranges::find_if(loops, [&](ir::Value loop) { return start_[loop] > start_[arg]; });
      last_use_[arg] = std::max(last_use_[arg], later == loops.end() ? use : end_[*later]);
    }
    int cost = ir::is_pure(instr.op) && instr.op != Op::div && instr.op != Op::rem ? 1 : too_costly;
    for (const ir::Value arg : instr.args) cost += cost_[arg];
    cost_[value] = std::min(cost, too_costly);
    if (instr.op == Op::for_) last_use_[value] = end_[value];
    if (ir::is_loop(instr.op)) loops.push_back(value);
    find_uses(instr.body, loops);
    find_uses(instr.else_body, loops);
    if (ir::is_loop(instr.op)) loops.pop_back();
  }
}

}  // namespace lanewise::detail::llvm_ir
