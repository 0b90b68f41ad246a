// Each instruction is written once for each of a thread's lanes, or once for all if they agree on
// it. A loop or a branch on which they agree stays one. `simplify` then finds the loads that they
// share.
#include "passes/widening.hpp"

#include <algorithm>
#include <map>

#include "passes/dependence.hpp"

namespace lanewise::detail::passes {
namespace {

class Widener : public Rewriter {
 public:
  Widener(const Program& source, const LaneSchedule& schedule, const Context& context,
          bool is_whole)
      : Rewriter(source),
        joins_(source),
        dependence_(source),
        variations_(analyse_variation(source, schedule.widening)),
        schedule_(schedule),
        position_type_(context.index_type()),
        is_whole_(is_whole),
        lanes_(schedule.widening.count(), {{}, new_value}) {
    out.program().widening = schedule.widening;
  }

 private:
  struct Lane {
    std::vector<Expr> position;
    std::vector<Value> values;
  };
  struct Axis {
    Expr first, spacing, count;
    int lanes;
  };

  Axis place_axis(int axis) {
    const int lanes = schedule_.widening.lanes[axis];
    const bool is_last = axis == in.rank - 1;
    const auto ask = [&](Op op) { return out.query(op, position_type_, axis); };
    const Expr count = ask(Op::lane_count);
    const Expr thread = ask(Op::index);
    if (!is_last || schedule_.adjacent || lanes == 1)
      return {thread * lanes - (is_last ? schedule_.widening.phase : 0), thread.like(1), count,
              lanes};
    if (schedule_.fixed_runs) {
      const Expr run = (thread & -run_threads) * lanes;
      return {run + (thread & (run_threads - 1)), thread.like(run_threads), count, lanes};
    }
    const Expr spacing = ask(Op::group_size);
    const Expr row = ask(Op::group_index) * spacing * lanes;
    return {row + ask(Op::local_index), spacing, count, lanes};
  }

  /// Of a thread's lane, by its number in row-major order.
  std::vector<Expr> position_of(Expr number) {
    std::vector<Expr> position(in.rank);
    for (int k = in.rank - 1; k >= 0; --k) {
      const Expr along = number & (axes_[k].lanes - 1);
      position[k] = axes_[k].first + axes_[k].spacing * along;
      number = number / axes_[k].lanes;
    }
    return position;
  }

  Expr exists(const std::vector<Expr>& position) {
    Expr inside = out.boolean(true);
    for (int k = 0; k < in.rank; ++k) {
      const Expr count = as_unsigned(axes_[k].count);
      if (axes_[k].lanes > 1) inside = inside & (as_unsigned(position[k]) < count);
    }
    return inside;
  }

  void rewrite_body() override {
    for (int axis = 0; axis < in.rank; ++axis) axes_.push_back(place_axis(axis));
    const Expr zero = out.constant(position_type_, 0);
    for (int k = 0; k < std::ssize(lanes_); ++k) lanes_[k].position = position_of(zero.like(k));
    if (!is_whole_) return widen_block(in.body);
    Expr has_all = exists(lanes_.back().position);
    if (schedule_.widening.phase != 0) has_all = has_all & (axes_.back().first >= 0);
    out.if_(
        has_all, [&] { widen_block(in.body); },
        [&] {
          const Expr k = out.emit({.op = Op::for_,
                                   .type = position_type_,
                                   .args = {zero, zero.like(std::ssize(lanes_)), zero.like(1)},
                                   .bits = 1});
          out.inside(k, false, [&] {
            position_ = position_of(k);
            out.if_(exists(position_), [&] { rewrite_block(in.body); });
          });
        });
  }

  /// Copies for one lane.
  Value rewrite(Value value, const Instr& instr) override {
    return instr.op == Op::index ? position_[instr.axis].cast(instr.type).value
                                 : copy(value, instr);
  }

  void visit_for(Lane& lane, Value value) {
    position_ = lane.position;
    std::swap(new_value, lane.values);
    visit(value);
    std::swap(new_value, lane.values);
  }

  /// The variables of a join: one for each lane, or one that serves them all.
  Value variable_of(Value join, std::size_t lane) const {
    const Block& variables = variables_.at(join);
    return variables[std::min(lane, variables.size() - 1)];
  }

  void declare_joins(Value owner) {
    for (int k = 0; k < in[owner].result_count(); ++k) {
      const Value join = joins_.first_of(owner) + k;
      Block variables(variations_.is_uniform(join) ? 1 : lanes_.size());
      for (Value& each : variables) each = out.variable(out.constant(joins_[join].type, 0));
      variables_[join] = std::move(variables);
    }
  }

  void pass_on(Value value, const Instr& instr) {
    for (int k = 0; k < instr.passed_count(); ++k) {
      const Block& variables = variables_.at(joins_.fed_by(value) + k);
      for (std::size_t lane = 0; lane < variables.size(); ++lane)
        out.set(variables[lane], lanes_[lane].values[instr.args[instr.first_passed() + k]]);
    }
  }

  void widen_block(const Block& block) {
    for (const Value value : block) {
      const Instr& instr = in[value];
      if (instr.op == Op::argument || instr.op == Op::result) {
        for (std::size_t k = 0; k < lanes_.size(); ++k)
          lanes_[k].values[value] = out.get(variable_of(joins_.read_by(value), k));
      } else if (ir::has(instr.op, ir::trait::passes)) {
        pass_on(value, instr);
        if (instr.op != Op::yield) out.apply(instr.op, {});
      } else if (ir::has(instr.op, ir::trait::nests)) {
        declare_joins(value);
        instr.op == Op::if_ ? widen_branch(value, instr) : widen_loop(value, instr);
      } else if (is_shared(value, instr)) {
        visit_for(lanes_[0], value);
        for (Lane& lane : lanes_) lane.values[value] = lanes_[0].values[value];
      } else {
        for (Lane& lane : lanes_) visit_for(lane, value);
      }
    }
  }

  bool is_shared(Value value, const Instr& instr) const {
    if (ir::info(instr.op).result != ir::Result::nothing) return variations_.is_uniform(value);
    return std::ranges::all_of(instr.args,
                               [&](Value operand) { return variations_.is_uniform(operand); });
  }

  /// Gives each lane a copy of its own of a branch or a loop.
  void separate(Value value) {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      visit_for(lanes_[lane], value);
      Value join = joins_.first_of(value);
      for (const Value result : out.results(lanes_[lane].values[value]))
        out.set(variable_of(join++, lane), result);
    }
  }

  void widen_loop(Value value, const Instr& instr) {
    if (variations_.splits[value]) return separate(value);
    pass_on(value, instr);
    Instr loop{.op = instr.op, .type = instr.type, .bits = instr.bits};
    for (int k = 0; k < instr.first_passed(); ++k)
      loop.args.push_back(lanes_[0].values[instr.args[k]]);
    const Value made = out.emit(std::move(loop));
    for (Lane& lane : lanes_) lane.values[value] = made;
    out.inside(made, false, [&] { widen_block(instr.body); });
  }

  /// Whether a block gains from lanes that go through it together.
  bool gains(const Block& block) const {
    const bool spans_rows = schedule_.widening.count() != schedule_.widening.lanes[in.rank - 1];
    return in.any_of(block, [&](const Instr& instr) {
      return streams(instr, variations_) ||
             (!in.is_tuned && instr.op == Op::for_ && !instr.is_rare()) ||
             (spans_rows && ir::is_access(instr.op));
    });
  }

  void widen_branch(Value value, const Instr& instr) {
    const Value condition = instr.args[0];
    Expr all = out.at(lanes_[0].values[condition]);
    if (variations_.is_uniform(condition) || (!is_whole_ && !dependence_.is_data(condition))) {
      const Value made = out.if_(all, [&] { widen_block(instr.body); });
      out.program().instrs[made].bits = instr.bits;
      return out.inside(made, true, [&] { widen_block(instr.else_body); });
    }
    if (!is_whole_ && !instr.is_rare()) return separate(value);
    // Most threads' lanes agree, and keep their wide accesses.
    Expr any = all;
    for (const Lane& lane : lanes_) {
      all = all & out.at(lane.values[condition]);
      any = any | out.at(lane.values[condition]);
    }
    const auto unless_all = [&] {
      if (!gains(instr.else_body)) return separate(value);
      const Value made = out.if_(any, [&] { separate(value); });
      out.program().instrs[made].bits = instr.bits;
      out.inside(made, true, [&] { widen_block(instr.else_body); });
    };
    if (instr.is_rare() || !gains(instr.body)) return unless_all();
    out.if_(all, [&] { widen_block(instr.body); }, unless_all);
  }

  ir::Joins joins_;
  Dependence dependence_;
  Variations variations_;
  LaneSchedule schedule_;
  DType position_type_;
  bool is_whole_;
  std::vector<Axis> axes_;
  std::vector<Lane> lanes_;
  std::vector<Expr> position_;
  std::map<Value, Block> variables_;
};

}  // namespace

Program widen(const Program& program, const LaneSchedule& schedule, const Context& context) {
  return Widener(program, schedule, context, true).run();
}

Program widen_usual_path(const Program& program, const LaneSchedule& schedule,
                         const Context& context) {
  return Widener(program, schedule, context, false).run();
}

}  // namespace lanewise::detail::passes
