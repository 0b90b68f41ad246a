#include "passes/variation.hpp"

#include <algorithm>

namespace lanewise::detail::passes {
namespace {

using ir::Instr;
using ir::Value;
using enum Variation;

class Analysis {
 public:
  Analysis(const ir::Program& program, Neighbours neighbours)
      : program_(program),
        neighbours_(neighbours),
        result_{std::vector(program.instrs.size(), uniform),
                std::vector<bool>(program.instrs.size()), std::vector<bool>(program.instrs.size())},
        declared_at_(program.instrs.size(), -1) {}

  Variations run() {
    for (int round = 0; round == 0 || changed_; ++round) {
      if (round >= 2) spread();
      changed_ = false;
      visit(program_.body, 0, {});
    }
    return std::move(result_);
  }

 private:
  struct Loop {
    Value statement = ir::no_value;
    int level = 0;  // Of its body.
  };

  /// `level` counts the splits around the block.
  void visit(const ir::Block& block, int level, Loop loop) {
    for (const Value value : block) {
      const Instr& instr = program_[value];
      result_.divergent[value] = level > 0;
      if (instr.op == Op::variable) {
        if (declared_at_[value] < 0) result_.of[value] = of(instr, 0);
        declared_at_[value] = level;
        hold(value, of(instr, 0));
      } else if (instr.op == Op::set) {
        // Lanes that skip an assignment keep the old value.
        hold(instr.args[0], level == declared_at_[instr.args[0]] ? of(instr, 1) : varying);
      } else if (instr.op == Op::break_ || instr.op == Op::continue_) {
        changed_ = changed_ || (level != loop.level && !result_.splits[loop.statement]);
        if (level != loop.level) result_.splits[loop.statement] = true;
      } else {
        result_.of[value] = infer(instr);
      }
      if (instr.op != Op::if_ && !ir::is_loop(instr.op)) continue;
      if (!all_uniform(instr)) result_.splits[value] = true;
      const int inner = level + (result_.splits[value] ? 1 : 0);
      visit(instr.body, inner, instr.op == Op::if_ ? loop : Loop{value, inner});
      visit(instr.else_body, inner, loop);
    }
  }

  void hold(Value value, Variation content) {
    if (result_.of[value] == content || result_.of[value] == varying) return;
    result_.of[value] = varying;
    pending_.push_back(value);
    changed_ = true;
  }

  /// Follows the variables that have become varying to all that depend on them. A round carries
  /// that only one link back along a chain of variables in a loop.
  void spread() {
    if (users_.empty()) {
      users_.resize(program_.instrs.size());
      program_.walk(program_.body, [&](Value value, const Instr& instr) {
        for (const Value operand : instr.args) users_[operand].push_back(value);
      });
    }
    while (!pending_.empty()) {
      const Value source = pending_.back();
      pending_.pop_back();
      for (const Value user : users_[source]) {
        const Instr& instr = program_[user];
        if (instr.op == Op::set) {
          hold(instr.args[0], varying);
        } else if (instr.op == Op::variable || infer(instr) == varying) {
          hold(user, varying);
        }
      }
    }
  }

  Variation of(const Instr& instr, int position) const { return result_.of[instr.args[position]]; }
  bool all_uniform(const Instr& instr) const {
    return std::ranges::all_of(instr.args,
                               [&](Value operand) { return result_.is_uniform(operand); });
  }

  Variation position(int axis) const {
    const Shape& group = program_.group;
    const int last = program_.rank - 1;
    if (group.rank() != 0 && group[axis] == 1) return uniform;
    if (neighbours_ == Neighbours::row) return axis == last ? consecutive : uniform;
    // On every device, a subgroup stays within a row of such a group.
    const bool in_one_row = group.rank() == 0 || group[last] % 64 == 0;
    return neighbours_ == Neighbours::subgroup && axis != last && in_one_row ? uniform : varying;
  }

  Variation infer(const Instr& instr) const {
    const Variation within_subgroup = neighbours_ == Neighbours::group ? varying : uniform;
    switch (instr.op) {
      case Op::index:
      case Op::local_index: return position(instr.axis);
      case Op::subgroup_lane:
      case Op::hardware_lane:
      case Op::subgroup_scan:
      case Op::atomic:
      case Op::update: return varying;
      case Op::subgroup_active:
      case Op::subgroup_reduce:
      case Op::ballot: return within_subgroup;
      case Op::shuffle: return of(instr, 1) == uniform ? within_subgroup : varying;
      case Op::subgroup_shuffle:
        // Only lane 0 is sure to exist.
        return program_.is_constant(instr.args[1], 0) ? within_subgroup : varying;
      case Op::group_scan:
        return static_cast<GroupPart>(instr.axis) == GroupPart::total ? uniform : varying;
      case Op::get: return of(instr, 0);
      case Op::for_: return of(instr, 2) == uniform ? of(instr, 0) : varying;
      default: break;
    }
    if (ir::is_access(instr.op) && program_.arrays[instr.array].role == Role::local) return varying;
    if (all_uniform(instr)) return uniform;
    return is_consecutive(instr) ? consecutive : varying;
  }

  bool is_consecutive(const Instr& instr) const {
    switch (instr.op) {
      case Op::add:
        return std::max(of(instr, 0), of(instr, 1)) == consecutive && of(instr, 0) != of(instr, 1);
      case Op::sub: return of(instr, 0) == consecutive && of(instr, 1) == uniform;
      case Op::select:
        return of(instr, 0) == uniform && of(instr, 1) == consecutive &&
               of(instr, 2) == consecutive;
      case Op::index_cast: return of(instr, 0) == consecutive;
      case Op::cast: {
        // Widening breaks a run that wraps, which a lane's own index never does.
        const Instr& source = program_[instr.args[0]];
        const bool keeps = size_of(instr.type) <= size_of(source.type) || source.op == Op::index ||
                           source.op == Op::local_index;
        return of(instr, 0) == consecutive && is_integer(instr.type) && size_of(instr.type) >= 4 &&
               keeps;
      }
      default: return false;
    }
  }

  const ir::Program& program_;
  Neighbours neighbours_;
  Variations result_;
  std::vector<int> declared_at_;
  std::vector<std::vector<Value>> users_;
  std::vector<Value> pending_;  // They have become varying, and their users may not have.
  bool changed_ = false;
};

}  // namespace

Variations analyse_variation(const ir::Program& program, Neighbours neighbours) {
  return Analysis(program, neighbours).run();
}

}  // namespace lanewise::detail::passes
