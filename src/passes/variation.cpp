#include "passes/variation.hpp"

#include <algorithm>

namespace lanewise::detail::passes {
namespace {

using ir::Instr;
using ir::Value;
using enum Variation;

class Analysis {
 public:
  Analysis(const ir::Program& program, Neighbours neighbours, const ir::Widening& widening)
      : program_(program),
        joins_(program),
        neighbours_(neighbours),
        widening_(widening),
        result_{std::vector(joins_.size(), uniform), std::vector<bool>(program.instrs.size()),
                std::vector<bool>(program.instrs.size())},
        is_fed_(joins_.size()) {}

  Variations run() {
    for (int round = 0; round == 0 || changed_; ++round) {
      if (round >= 2) spread();
      changed_ = false;
      visit(program_.body, 0, 0);
    }
    return std::move(result_);
  }

 private:
  /// `level` counts the splits around the block, and `loop_level` those around its loop's body.
  void visit(const ir::Block& block, int level, int loop_level) {
    for (const Value value : block) {
      const Instr& instr = program_[value];
      result_.divergent[value] = level > 0;
      result_.of[value] = infer(value, instr);
      if (ir::is_jump(instr.op) && level != loop_level) {
        split(joins_.target_of(value));
        // Lanes that skip the rest of an iteration come to the next with other values.
        for (int k = 0; instr.op == Op::continue_ && k < instr.passed_count(); ++k)
          hold(joins_.fed_by(value) + k, varying);
      }
      for (int k = 0; k < instr.passed_count(); ++k)
        hold(joins_.fed_by(value) + k, of(instr, instr.first_passed() + k));
      if (!ir::has(instr.op, ir::trait::nests)) continue;
      if (instr.op == Op::function || !all_uniform(instr)) split(value);
      const int inner = level + (result_.splits[value] ? 1 : 0);
      visit(instr.body, inner, ir::is_loop(instr.op) ? inner : loop_level);
      visit(instr.else_body, inner, loop_level);
    }
  }

  /// Lanes leave it by different paths, so its results vary. The lanes that are still in a loop may
  /// agree on a part of its state that nothing reads afterwards.
  void split(Value owner) {
    if (result_.splits[owner]) return;
    result_.splits[owner] = true;
    const Instr& instr = program_[owner];
    changed_ = changed_ || ir::is_loop(instr.op);
    const int count = instr.result_count() + (instr.op == Op::function ? instr.axis : 0);
    for (Value join = joins_.first_of(owner); join < joins_.first_of(owner) + count; ++join) {
      if (!ir::is_loop(instr.op) || joins_[join].result != ir::no_value) hold(join, varying);
    }
  }

  void hold(Value node, Variation content) {
    if (joins_.is_join(node) && !is_fed_[node]) {
      is_fed_[node] = true;
      result_.of[node] = content;
    }
    if (result_.of[node] == content || result_.of[node] == varying) return;
    result_.of[node] = varying;
    pending_.push_back(node);
    changed_ = true;
  }

  /// Follows the joins that have become varying to all that depend on them. A round carries that
  /// only one link back along a chain in a loop's state.
  void spread() {
    if (users_.empty()) {
      users_.resize(joins_.size());
      const auto link = [&](Value node) {
        for (const Value input : joins_.inputs(node)) users_[input].push_back(node);
      };
      program_.walk(program_.body, [&](Value value, const Instr&) { link(value); });
      for (auto join = static_cast<Value>(program_.instrs.size()); join < joins_.size(); ++join)
        link(join);
    }
    while (!pending_.empty()) {
      const Value source = pending_.back();
      pending_.pop_back();
      for (const Value user : users_[source]) {
        if (joins_.is_join(user) || infer(user, program_[user]) == varying) hold(user, varying);
      }
    }
  }

  Variation of(const Instr& instr, int position) const { return result_.of[instr.args[position]]; }
  bool all_uniform(const Instr& instr) const {
    return std::all_of(instr.args.begin(), instr.args.begin() + instr.first_passed(),
                       [&](Value operand) { return result_.is_uniform(operand); });
  }

  Variation position(int axis) const {
    const Shape& group = program_.group;
    const int last = program_.rank - 1;
    if (group.rank() != 0 && group[axis] == 1) return uniform;
    if (neighbours_ == Neighbours::row)
      return widening_.lanes[axis] == 1 ? uniform : axis == last ? consecutive : varying;
    // On every device, a subgroup stays within a row of such a group.
    const bool in_one_row = group.rank() == 0 || group[last] % 64 == 0;
    return neighbours_ == Neighbours::subgroup && axis != last && in_one_row ? uniform : varying;
  }

  Variation infer(Value value, const Instr& instr) const {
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
      case Op::argument:
      case Op::result: return result_.of[joins_.read_by(value)];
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
  ir::Joins joins_;
  Neighbours neighbours_;
  const ir::Widening& widening_;
  Variations result_;
  std::vector<bool> is_fed_;  // Whether a join has had its first source.
  std::vector<std::vector<Value>> users_;
  std::vector<Value> pending_;  // They have become varying, and their users may not have.
  bool changed_ = false;
};

}  // namespace

Variations analyse_variation(const ir::Program& program, Neighbours neighbours) {
  ir::Widening row;
  row.lanes[std::max(program.rank, 1) - 1] = 2;
  return Analysis(program, neighbours, row).run();
}

Variations analyse_variation(const ir::Program& program, const ir::Widening& widening) {
  return Analysis(program, Neighbours::row, widening).run();
}

std::vector<bool> find_nearly_consecutive(const ir::Program& program, const Variations& along_row) {
  std::vector<bool> is_close(program.instrs.size());
  const auto is_near = [&](Value operand) {
    return along_row.is_uniform(operand) || is_close[operand];
  };
  program.walk(program.body, [&](Value value, const Instr& instr) {
    const bool stretches = instr.op == Op::mul || instr.op == Op::shl;
    const bool keeps =
        ir::is_arithmetic(instr.op) && !stretches && std::ranges::all_of(instr.args, is_near);
    // A remainder takes a multiple of its divisor away.
    const bool wraps =
        instr.op == Op::sub && program[instr.args[1]].op == Op::mul && is_close[instr.args[0]];
    is_close[value] =
        along_row.of[value] == consecutive || ((keeps || wraps) && !along_row.is_uniform(value));
  });
  return is_close;
}

}  // namespace lanewise::detail::passes
