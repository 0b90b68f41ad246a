#include "derive/shortcuts.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "ir/slope_marks.hpp"

namespace lanewise::detail::derive {
namespace {

/// In operations that have a slope. A smaller cone costs about as much as its test.
constexpr int smallest_cone = 8;

bool chooses(const Instr& instr) {
  return is_float(instr.type) && !ir::is_slope_mark(instr) &&
         (instr.op == Op::min || instr.op == Op::max || instr.op == Op::select);
}

/// Whether its sweep takes cotangents from memory or from other lanes.
bool has_other_sources(const Program& program, const Instr& instr) {
  return ir::is_memory_write(instr.op) || program.joins_group(instr) || ir::is_subgroup(instr.op);
}

class ConeFinder {
 public:
  ConeFinder(const Slices& slices, const Block& block) : slices_(slices) {
    for (const Value member : block) users_[member];
    for (const Value member : block) {
      in_.walk(member, [&](Value value, const Instr& instr) {
        if (!slices.matters(value)) return;
        for (const Value operand : instr.args) {
          if (operand != member && users_.contains(operand)) users_[operand].push_back(member);
        }
      });
    }
  }

  /// Empty if it is not worth a branch. It ends at what is `taken`.
  Block cone_of(Value tip, const std::set<Value>& taken) const {
    if (!may_move(tip)) return {};
    Block cone;
    std::set<Value> members, pending{tip};
    const auto is_member = [&](Value value) { return members.contains(value); };
    int size = 0;
    while (!pending.empty()) {
      const Value value = pending.extract(std::prev(pending.end())).value();
      if (taken.contains(value)) continue;
      if (value != tip && !(may_move(value) && std::ranges::all_of(users_.at(value), is_member)))
        continue;
      members.insert(value);
      cone.push_back(value);
      in_.walk(value, [&](Value inner, const Instr& instr) {
        if (!slices_.matters(inner)) return;
        ++size;
        for (const Value operand : instr.args) {
          if (operand < value && users_.contains(operand)) pending.insert(operand);
        }
      });
    }
    const bool splits_statement = std::ranges::any_of(cone, [&](Value value) {
      return in_[value].op == Op::result && !is_member(in_[value].args[0]);
    });
    return size < smallest_cone || splits_statement ? Block() : cone;
  }

 private:
  /// Whether its sweep may come earlier, or not at all.
  bool may_move(Value value) const {
    return users_.contains(value) && slices_.matters(value) && in_[value].op != Op::argument &&
           !in_.any_of(value, [&](const Instr& instr) {
             return has_other_sources(in_, instr) || ir::is_jump(instr.op) ||
                    (instr.op == Op::load && (!in_.arrays[instr.array].is_global() ||
                                              slices_.activity.is_written(instr.array)));
           });
  }

  const Slices& slices_;
  const Program& in_ = slices_.activity.program;
  /// Both are members of the block. A statement counts as the user for all that is in it.
  std::map<Value, Block> users_;
};

/// Whether it is a loop with checkpoints. No branch can test a tile's cotangent.
bool may_have_shortcuts(const Slices& slices, Value statement) {
  const Program& program = slices.activity.program;
  return !program.tiled && statement != no_value && ir::is_loop(program[statement].op) &&
         slices.loop(statement).order == Order::checkpoints;
}

}  // namespace

bool may_run_dry(const Slices& slices, Value loop) {
  const Program& program = slices.activity.program;
  return may_have_shortcuts(slices, loop) && program.any_of(program[loop].body, chooses) &&
         !program.any_of(program[loop].body,
                         [&](const Instr& instr) { return has_other_sources(program, instr); });
}

std::map<Value, Block> find_cones(const Slices& slices, Value owner, const Block& block) {
  if (!may_have_shortcuts(slices, owner)) return {};
  const Program& program = slices.activity.program;
  const ConeFinder finder(slices, block);
  std::set<Value> tips, taken;
  for (const Value value : block) {
    if (slices.matters(value) && chooses(program[value]))
      tips.insert(program[value].args.begin(), program[value].args.end());
  }
  // The earliest come first, since they are behind the most choices.
  std::map<Value, Block> cones;
  for (const Value tip : tips) {
    Block cone = finder.cone_of(tip, taken);
    taken.insert(cone.begin(), cone.end());
    if (!cone.empty()) cones[tip] = std::move(cone);
  }
  return cones;
}

}  // namespace lanewise::detail::derive
