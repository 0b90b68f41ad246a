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
                     const std::vector<bool>& restricted)
    : program_(program),
      restricted_(restricted),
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
    needed_.insert(needed_.end(), program[sum.value].args.begin(), program[sum.value].args.end());
  }
  for (const Access& other : others) {
    const Instr& instr = program[other.value];
    is_private_[other.value] = std::ranges::any_of(sums, [&](const Access& sum) {
      return program[sum.value].array == instr.array && may_follow(other, sum);
    });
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
    if (!ir::has(instr.op, ir::trait::nests)) continue;
    needed_.insert(needed_.end(), instr.args.begin(), instr.args.begin() + instr.first_passed());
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
  return std::max(a.array, b.array) < program_.parameter_count && !restricted_[a.array] &&
         !restricted_[b.array];
}

// An atomic whose old value is needed follows itself, in other lanes.
void Rehearsal::find_writes() {
  const ir::Joins joins(program_);
  for (std::size_t known = 0; std::exchange(known, needed_.size()) != needed_.size();) {
    const std::vector<bool> is_needed = leading_to(program_, joins, needed_);
    std::vector<Access> reads;
    std::ranges::copy_if(accesses_, std::back_inserter(reads),
                         [&](const Access& access) -> bool { return is_needed[access.value]; });
    for (const Access& write : accesses_) {
      const Instr& instr = program_[write.value];
      if (is_kept_[write.value] || !ir::is_memory_write(instr.op) ||
          std::ranges::none_of(reads, [&](const Access& read) { return may_follow(read, write); }))
        continue;
      is_kept_[write.value] = true;
      writes_.push_back(write.value);
      needed_.insert(needed_.end(), instr.args.begin(), instr.args.end());
    }
  }
}

bool Rehearsal::keeps(Value value) const {
  const Op op = program_[value].op;
  return ir::is_memory_write(op) ? is_kept_[value] : op != Op::print && op != Op::check;
}

}  // namespace lanewise::detail::passes
