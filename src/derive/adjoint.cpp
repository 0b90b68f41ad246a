// A block is swept by computing the values that its slopes need, and then visiting its instructions
// from the last to the first. A branch or a loop sweeps its own blocks in the same way:
//
//   y[i] = x[k] * x[k]    becomes    v = x[k]; g = dy[i]; atomic_add(dx[k], g * v + g * v)
#include "derive/adjoint.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "derive/changes.hpp"
#include "derive/checkpoints.hpp"
#include "derive/replayer.hpp"
#include "derive/shortcuts.hpp"
#include "derive/tile_changes.hpp"
#include "derive/transposes.hpp"
#include "ir/slope_marks.hpp"

namespace lanewise::detail::derive {
namespace {

constexpr std::int64_t checkpoint_bytes = 4 << 10;  // In a lane, for all its loops.

class Sweep : public Replayer {
 public:
  Sweep(const Slices& its_slices, const LogPlan& plan, Draft& its_draft, bool has_gaps)
      : Replayer(its_slices, its_draft),
        log_(slices, plan, draft),
        memory_(slices, draft, has_gaps),
        sums_(joins.size()) {
    in.walk(in.body, [&](Value value, const Instr& instr) {
      has_poles_ = has_poles_ ||
                   (has_pole(instr.op) && sides_[value].is_tile() && activity.is_active(value));
    });
  }

  /// Returns whether what it gives has gaps.
  bool run() {
    log_.fill();
    sweep(no_value, false, {});
    memory_.add_private_sums();
    return memory_.gives_gaps();
  }

 private:
  /// The cotangent of a value so far. While an inner block adds to it, that is in `variable`.
  struct Sum {
    Change change;
    Value variable = no_value;
  };
  using Changes = std::vector<Change>;

  Value replay_single(Value value) override {
    if (activity.sees_writes(value)) return log_.read(value, iterations);
    if (in[value].op == Op::group_scan) out.apply(Op::barrier, {});
    return log_.emit(translated(in[value]));
  }

  void replay_loop(Value loop, const Slice& slice, bool is_outermost) override {
    const bool is_noted =
        is_outermost && slices.matters(loop) && slices.loop(loop).order == Order::checkpoints;
    const Block state = is_noted ? joins_in(loop, slices.loop(loop).advance) : Block();
    if (is_noted) {
      std::vector<DType> types;
      std::int64_t each = 0;
      for (const Value join : state) {
        types.push_back(joins[join].type);
        each += bytes_in_thread(joins[join].type, sides_[join]);
      }
      const auto sharers = std::ranges::count(slices.loops() | std::views::values,
                                              Order::checkpoints, &Slices::Loop::order);
      checkpoints_.try_emplace(loop, draft, types, each, count_type(loop),
                               checkpoint_bytes / sharers, slices.most_trips(loop), in[loop].site);
    }
    const Expr count = run_loop(loop, slice, [&] {
      Block variables;
      for (const Value join : state) variables.push_back(values[join]);
      if (is_noted) checkpoints_.at(loop).note(out.at(iterations[loop]), variables);
      replay(in[loop].body, slice);
    });
    if (is_outermost) counts_[loop] = count;
  }

  /// `wide` is what the value was broadcast to where it was used.
  void add(Value node, Change change, Sides wide) {
    if (!change || !activity.is_active(node)) return;
    change = sum_to(out, change, wide, sides_[node]);
    Sum& sum = sums_[node];
    if (sum.variable == no_value) {
      sum.change = accumulate(out, sum.change, change, sides_[node]);
    } else {
      out.set(sum.variable, accumulate(out, {out.get(sum.variable)}, change, sides_[node]).value);
    }
  }
  Change take(Value node) { return std::exchange(sums_[node].change, {}); }

  /// `yielded` has the cotangents of what the block yields.
  void sweep(Value owner, bool is_else, const Changes& yielded) {
    const Block& block = owner == no_value ? in.body
                         : is_else         ? in[owner].else_body
                                           : in[owner].body;
    replay(block, slices.before_sweep(owner, is_else), true);
    for (const Value value : block) {
      if (in[value].op == Op::declare) memory_.declare(in[value].array);
    }
    for (std::size_t k = 0; k < yielded.size(); ++k)
      add(in.yielded(block)[k], yielded[k], sides_[joins.first_of(owner) + k]);
    const std::map<Value, Block> cones = find_cones(slices, owner, block);
    std::set<Value> swept;
    for (const Value value : block | std::views::reverse) {
      if (!slices.matters(value) || swept.contains(value)) continue;
      const auto cone = cones.find(value);
      if (cone == cones.end() || !sums_[value].change.has_gaps) {
        sweep_one(value);
      } else {
        sweep_cone(cone->second);
        swept.insert(cone->second.begin(), cone->second.end());
      }
    }
  }

  void sweep_one(Value value) {
    out.set_site(in[value].site);
    ir::has(in[value].op, ir::trait::nests) ? visit_statement(value) : visit(value, in[value]);
  }

  void sweep_cone(const Block& cone) {
    const Block held = hold_outer_sums(cone);
    out.if_(~ir::shortcut(out.at(sums_[cone[0]].change.value) == 0), [&] {
      for (const Value value : cone) sweep_one(value);
    });
    release(held);
  }

  void visit(Value value, const Instr& instr) {
    const Change change = take(value);
    if (in.joins_group(instr)) return void(out.apply(Op::barrier, {}));
    if (instr.op == Op::load) return memory_.pull_load(value, translated(instr), change);
    if (ir::is_memory_write(instr.op)) {
      return add(instr.args[in.arrays[instr.array].rank],
                 memory_.pull_write(value, translated(instr), change),
                 Sides::of(instr).with(sides_[sides_.cell_of(instr.array)]));
    }
    if (!change) return;
    if (instr.op == Op::argument || instr.op == Op::result)
      return add(joins.read_by(value), change, sides_[value]);
    for (const int k : sloped_operands(in, instr)) {
      if (activity.is_active(instr.args[k]))
        add(instr.args[k], pull(value, instr, k, change), sides_as_operand(value, k));
    }
  }

  Sides sides_as_operand(Value user, int position) const {
    const Instr& instr = in[user];
    if (instr.op == Op::tile_turn) return sides_[user].turned();
    return ir::has(instr.op, ir::trait::tiled) ? operand_sides(instr, position) : sides_[user];
  }

  Change pull(Value value, const Instr& instr, int position, Change change) {
    const Expr given = out.at(change.value);
    if (instr.op == Op::cast)
      return {given.cast(change_type(in[instr.args[0]].type)), change.has_gaps};
    if (instr.op == Op::group_scan || ir::is_subgroup(instr.op))
      return transpose_collective(out, translated(instr), change);
    if (instr.op == Op::tile_turn) return {turned(given), change.has_gaps};
    if (instr.op == Op::tile_product && position < 2) {
      const Expr other = primal(instr.args[1 - position]);
      if (has_poles_) change = tamed(out, change, is_blank(instr, position, other));
      return pull_factor(out, instr, position, change, other);
    }
    if (ir::is_slope_mark(instr) || ir::has(instr.op, ir::trait::tiled)) return change;
    if (instr.op == Op::select) {
      const Expr zero = given.like(0);
      return {out.select(primal(instr.args[0]), position == 1 ? given : zero,
                         position == 1 ? zero : given),
              true};
    }
    const auto operand = [&](int k) { return values[k < 0 ? value : instr.args[k]]; };
    if (has_poles_ && sides_[value].is_tile() && instr.args.size() > 1) {
      const Change slope = through(out, instr, position, {given.like(1)}, operand);
      change = tamed(out, change, out.at(slope.value) == 0);
    }
    return through(out, instr, position, change, operand);
  }

  void visit_statement(Value value) {
    const Instr& instr = in[value];
    Changes results;
    for (int k = 0; k < instr.result_count(); ++k)
      results.push_back(take(joins.first_of(value) + k));
    const Block held = hold_outer_sums({value});
    if (instr.op == Op::if_) {
      const Value branch =
          out.emit({.op = Op::if_, .args = {values[instr.args[0]]}, .bits = instr.bits});
      for (const bool is_else : {false, true})
        out.inside(branch, is_else, [&] { sweep(value, is_else, results); });
    } else if (slices.loop(value).order == Order::forwards) {
      run_loop(value, slices.before_sweep(value, false), [&] { sweep(value, false, results); });
      for (int k = 0; k < instr.result_count(); ++k) take(joins.first_of(value) + k);
    } else {
      results = sweep_backwards(value, results);
    }
    release(held);
    for (int k = 0; k < instr.passed_count(); ++k)
      add(instr.args[instr.first_passed() + k], results[k], sides_[joins.first_of(value) + k]);
  }

  /// Gives a variable to each value outside `members` that their sweep adds to. They descend.
  Block hold_outer_sums(const Block& members) {
    Block held;
    for (const Value member : members) {
      const auto hold = [&](Value operand) {
        if (operand >= member || !activity.is_active(operand) ||
            std::ranges::binary_search(members, operand, std::greater()))
          return;
        Sum& sum = sums_[operand];
        if (sum.variable != no_value) return;
        sum.variable = out.variable(or_zero(out, sum.change, in[operand].type));
        held.push_back(operand);
      };
      in.walk(member, [&](Value value, const Instr& instr) {
        // A statement adds to its own operands after its blocks.
        if (!slices.matters(value) || (value == member && members.size() == 1)) return;
        for (const int k : sloped_operands(in, instr)) hold(instr.args[k]);
        for (int k = 0; k < instr.passed_count(); ++k) hold(instr.args[instr.first_passed() + k]);
      });
    }
    return held;
  }

  void release(const Block& held) {
    for (const Value outer : held) sums_[outer] = {{out.get(sums_[outer].variable), true}};
  }

  Expr count_of(Value loop) {
    const Instr& instr = in[loop];
    if (exit_of(in, loop) != no_value) return counts_.at(loop);
    if (instr.op != Op::for_) return out.constant(int32, 0);
    const Expr step = primal(instr.args[2]);
    if (in.is_constant(instr.args[2], 1)) {
      const Expr begin = primal(instr.args[0]);
      return (max(primal(instr.args[1]), begin) - begin).cast(count_type(loop));
    }
    const Expr upward = step > 0;
    const Expr low = out.select(upward, primal(instr.args[0]), primal(instr.args[1]));
    const Expr high = out.select(upward, primal(instr.args[1]), primal(instr.args[0]));
    const Expr trips =
        (as_unsigned(high - low) - 1) / as_unsigned(out.select(upward, step, -step)) + 1;
    return out.select((low < high) & (step != 0), trips, trips.like(0)).cast(count_type(loop));
  }

  /// Gives the cotangents of the loop's first state.
  Changes sweep_backwards(Value loop, Changes changes) {
    const Value first = joins.first_of(loop);
    std::map<std::size_t, Value> variables;
    for (std::size_t k = 0; k < changes.size(); ++k) {
      if (activity.is_active(first + k))
        variables[k] = out.variable(or_zero(out, changes[k], joins[first + k].type));
    }
    const auto read = [&] {
      for (const auto& [k, variable] : variables) changes[k] = {out.get(variable), true};
    };
    const Expr count = count_of(loop);
    const Expr iteration = out.apply(Op::for_, {count - 1, count.like(-1), count.like(-1)});
    out.inside(iteration, false, [&] {
      if (may_run_dry(slices, loop)) {
        Expr is_dry = out.boolean(true);
        for (const auto& [k, variable] : variables) is_dry = is_dry & (out.get(variable) == 0);
        out.break_if(ir::shortcut(is_dry));
      }
      if (slices.loop(loop).order == Order::checkpoints) restore(loop, iteration, count);
      enter(loop, iteration);
      read();
      sweep(loop, false, changes);
      for (const auto& [k, variable] : variables)
        out.set(variable, or_zero(out, take(first + k), joins[first + k].type));
    });
    read();
    return changes;
  }

  void restore(Value loop, Expr iteration, Expr count) {
    const Slice& slice = slices.loop(loop).advance;
    const Block state = joins_in(loop, slice);
    const auto use = [&](const Block& variables) {
      for (std::size_t k = 0; k < state.size(); ++k) values[state[k]] = variables[k];
    };
    use(checkpoints_.at(loop).restore(iteration, count, [&](Expr each, const Block& variables) {
      use(variables);
      enter(loop, each);
      replay(in[loop].body, slice);
      pass_on(in[loop].body, slice);
    }));
  }

  const passes::TileSides& sides_ = activity.sides;
  Log log_;
  MemoryTransposer memory_;
  std::vector<Sum> sums_;
  std::map<Value, Checkpoints> checkpoints_;
  std::map<Value, Expr> counts_;
  /// Whether the zeros beyond an array's edge may get infinite cotangents, as in a sum of roots.
  /// Those must not reach what the zeros were multiplied by.
  bool has_poles_ = false;
};

}  // namespace

Adjoint derive_adjoint(const Slices& slices, const LogPlan& plan, bool has_gaps) {
  ir::Builder out(adjoint_interface(slices.activity.program));
  Draft draft(out);
  const bool gives_gaps = Sweep(slices, plan, draft, has_gaps).run();
  Program program = shift_to_windows(tidy(out.finish()), draft.slots, slices.usages);
  return {std::move(program), std::move(draft.slots), gives_gaps};
}

}  // namespace lanewise::detail::derive
