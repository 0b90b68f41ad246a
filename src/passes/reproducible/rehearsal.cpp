#include "passes/reproducible/rehearsal.hpp"

#include <algorithm>
#include <utility>

#include "passes/data_flow.hpp"

namespace lanewise::detail::passes {

using ir::Instr;
using ir::Value;

bool is_float_sum(const ir::Program& program, const Instr& instr) {
  return instr.op == Op::atomic && is_float(instr.type) &&
         static_cast<Atomic>(instr.bits) == Atomic::add &&
         program.arrays[instr.array].role != Role::local;
}

Rehearsal::Rehearsal(const ir::Program& program, std::span<const Value> statements, bool is_shared,
                     const std::vector<int>& homes)
    : program_(program),
      homes_(homes),
      is_private_(program.instrs.size()),
      is_kept_(program.instrs.size()) {
  list(statements, false);
  std::vector<Access> sums, others;
  for (const Access& access : accesses_) {
    const Instr& instr = program[access.value];
    const bool is_own = program.arrays[instr.array].is_global() != is_shared;
    (is_own && is_float_sum(program, instr) ? sums : others).push_back(access);
  }
  for (const Access& sum : sums) {
    sums_.push_back(sum.value);
    need_operands(sum.value);
  }
  for (const Access& other : others) {
    const Instr& instr = program[other.value];
    for (const Access& sum : sums) {
      if (!may_follow(other, sum)) continue;
      is_private_[other.value] = true;
      if (const int array = program[sum.value].array; array != instr.array)
        entangled_.insert({array, instr.array});
    }
    if (is_private_[other.value])
      needed_.insert(needed_.end(), instr.args.begin(),
                     instr.args.begin() + program.arrays[instr.array].rank);
  }
  find_writes();
}

void Rehearsal::list(std::span<const Value> block, bool is_in_loop) {
  for (const Value value : block) {
    const Instr& instr = program_[value];
    ++position_;
    if (ir::is_access(instr.op)) accesses_.push_back({value, position_, position_});
    const bool nests = ir::has(instr.op, ir::trait::nests);
    if (nests || instr.op == Op::group_scan) need_operands(value);
    if (!nests) continue;
    const std::size_t first = accesses_.size();
    list(instr.body, is_in_loop || ir::is_loop(instr.op));
    list(instr.else_body, is_in_loop);
    for (Access& access : std::span(accesses_).subspan(first)) {
      if (!is_in_loop && ir::is_loop(instr.op)) access.reach = position_;
    }
  }
}

bool Rehearsal::may_follow(const Access& later, const Access& earlier) const {
  if (later.reach < earlier.position) return false;
  const Instr &a = program_[later.value], &b = program_[earlier.value];
  if (a.array == b.array) return a.field == b.field;
  return std::max(a.array, b.array) < program_.parameter_count &&
         homes_[a.array] == homes_[b.array];
}

// An atomic whose old value is needed follows itself, in other lanes.
void Rehearsal::find_writes() {
  const ir::Joins joins(program_);
  std::vector<bool> is_read(program_.instrs.size());
  for (std::size_t known = 0; std::exchange(known, needed_.size()) != needed_.size();) {
    const std::vector<bool> is_needed = leading_to(program_, joins, needed_);
    for (const Access& read : accesses_) {
      if (!is_needed[read.value] || is_read[read.value]) continue;
      is_read[read.value] = true;
      need_operands(read.value);
      for (const Access& write : accesses_) {
        if (is_kept_[write.value] || !ir::is_memory_write(program_[write.value].op) ||
            !may_follow(read, write))
          continue;
        is_kept_[write.value] = true;
        writes_.push_back(write.value);
        need_operands(write.value);
      }
    }
  }
}

void Rehearsal::need_operands(Value value) {
  const Instr& instr = program_[value];
  needed_.insert(needed_.end(), instr.args.begin(), instr.args.begin() + instr.first_passed());
}

bool Rehearsal::keeps(Value value) const {
  const Op op = program_[value].op;
  return ir::is_memory_write(op) ? is_kept_[value] : op != Op::print && op != Op::check;
}

}  // namespace lanewise::detail::passes
