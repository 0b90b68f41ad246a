#include "grid/dataflow.hpp"

#include <algorithm>

#include "passes/lower.hpp"
#include "passes/rewriter.hpp"

namespace lanewise::detail::grid {
namespace {

using Kind = BoundaryRule::Kind;

bool is_computed(Op op) { return ir::is_evaluable(op) || ir::is_math(op); }

/// Distances along axes on which a node is constant mean nothing, and are kept at zero.
Use shifted(const Dataflow& graph, Use use, const Triple& by) {
  for (const int axis : axes)
    use.at[axis] = graph.nodes[use.node].varies[axis] ? use.at[axis] + by[axis] : 0;
  return use;
}

/// The program of a stencil that tests for the edges, for a cell far from those that it has.
ir::Program away_from_edges(const Recipe& recipe, const Setting& setting) {
  constexpr int middle = 1 << 29;
  return passes::prepare(
      passes::expand_each(recipe.program, [&](ir::Builder& out, const ir::Instr& instr) {
        const bool is_known = (instr.op == Op::index || instr.op == Op::lane_count) &&
                              has_edges(recipe, setting, inner_axis(instr.axis, recipe.rank));
        return is_known ? out.constant(int32, instr.op == Op::index ? middle : 2 * middle).value
                        : ir::no_value;
      }));
}

class Unroller {
 public:
  Unroller(const Recipe& recipe, const Setting& setting, const Unrolling& unrolling)
      : recipe_(recipe),
        setting_(setting),
        unrolling_(unrolling),
        fields_(recipe.program.parameter_count),
        values_(recipe.program.instrs.size()),
        results_(recipe.results.size()) {}

  Dataflow run() {
    for (const int field : recipe_.fields)
      fields_[field] = add({.op = Op::load, .type = recipe_.type_of(field), .array = field});
    const int updated = recipe_.updated();
    for (int step = 0; step < unrolling_.steps; ++step) {
      for (int k = 0; k < updated && step > 0; ++k) fields_[recipe_.fields[k]] = results_[k];
      for (const int field : std::span(recipe_.fields).last(recipe_.feeds)) {
        fields_[field] =
            add({.op = Op::load, .type = recipe_.type_of(field), .array = field, .field = step});
      }
      visit(recipe_.program.body);
      for (int k = 0; k < updated && unrolling_.edges && !recipe_.inset; ++k)
        results_[k] = keep_stored(recipe_.fields[k], results_[k]);
      const int left = unrolling_.steps - 1 - step;
      const int lead = left * recipe_.widest[z];
      for (int k = 0; k < std::ssize(results_); ++k) {
        if (k >= updated || left == 0) {
          graph_.results.push_back({results_[k], k, k >= updated ? step : 0, lead});
        } else if (k >= updated - recipe_.sums) {
          graph_.partial_sums.push_back({results_[k], k, step, lead});
        }
      }
    }
    return std::move(graph_);
  }

 private:
  /// Shifts the node so that its first operand is at its own cell, and looks for an equal one.
  Use add(Node node) {
    Triple origin{};
    for (const Use& arg : node.args) {
      for (const int axis : axes) {
        if (node.varies[axis] || !graph_.nodes[arg.node].varies[axis]) continue;
        node.varies[axis] = true;
        origin[axis] = arg.at[axis];
      }
    }
    for (Use& arg : node.args) {
      arg = shifted(graph_, arg, Triple{} - origin);
      const Node& operand = graph_.nodes[arg.node];
      if (!operand.reads_fields) continue;
      const Triple low = operand.low + arg.at;
      const Triple high = operand.high + arg.at;
      for (const int axis : axes) {
        node.low[axis] = node.reads_fields ? std::min(node.low[axis], low[axis]) : low[axis];
        node.high[axis] = node.reads_fields ? std::max(node.high[axis], high[axis]) : high[axis];
      }
      node.reads_fields = true;
    }
    if (node.op == Op::index) node.varies[node.axis] = true;
    if (node.op == Op::load) node.varies = {true, true, node.reads_fields = true};
    const auto [entry, is_new] = numbers_.try_emplace(node, graph_.nodes.size());
    if (is_new) graph_.nodes.push_back(std::move(node));
    return {entry->second, origin};
  }

  DType type_of(const Use& use) const { return graph_.nodes[use.node].type; }
  Use constant(Number number) { return add({.type = number.type, .bits = number.bits}); }
  Use query(Op op, int axis) { return add({.op = op, .axis = axis}); }
  Use apply(Op op, DType type, std::vector<Use> args) { return add({op, type, std::move(args)}); }
  Use select(Use condition, Use a, Use b) {
    return a == b ? a : apply(Op::select, type_of(a), {condition, a, b});
  }
  Use cast(Use value, DType type) {
    return type_of(value) == type ? value : apply(Op::cast, type, {value});
  }

  void visit(const ir::Block& block) {
    for (const ir::Value value : block) {
      const ir::Instr& instr = recipe_.program[value];
      std::vector<Use> args;
      for (const ir::Value arg : instr.args) args.push_back(values_[arg]);
      const int axis = inner_axis(instr.axis, recipe_.rank);
      Use& result = values_[value];
      switch (instr.op) {
        case Op::if_: visit_both_arms(instr, args[0]); break;
        case Op::yield: break;
        case Op::result: result = choices_[instr.bits]; break;
        case Op::load: result = read(instr.array, recipe_.offset_of(instr), x); break;
        case Op::store: results_[instr.array - recipe_.first_result] = args[0]; break;
        case Op::index: result = cast(position(axis), instr.type); break;
        case Op::lane_count: result = cast(query(Op::lane_count, axis), instr.type); break;
        default:
          result = add({instr.op, instr.type, args, instr.array, instr.field, 0, instr.bits});
      }
    }
  }

  void visit_both_arms(const ir::Instr& branch, Use condition) {
    visit(branch.body);
    visit(branch.else_body);
    const std::span<const ir::Value> taken = recipe_.program.yielded(branch.body);
    const std::span<const ir::Value> otherwise = recipe_.program.yielded(branch.else_body);
    choices_.clear();
    for (std::size_t k = 0; k < taken.size(); ++k)
      choices_.push_back(select(condition, values_[taken[k]], values_[otherwise[k]]));
  }

  Use position(int axis) {
    const Use index = query(Op::index, axis);
    if (!unrolling_.deep || !setting_.periodic[axis]) return index;
    const Use size = query(Op::lane_count, axis);
    const Use below =
        select(apply(Op::lt, bool_, {index, size}), index, apply(Op::sub, int32, {index, size}));
    return select(apply(Op::lt, bool_, {index, constant(0)}), apply(Op::add, int32, {index, size}),
                  below);
  }

  /// A field as its boundaries on the axes up to `axis` extend it. The cell is in the interior.
  Use read(int field, const Triple& offset, int axis) {
    if (axis < 0 || !unrolling_.edges || !recipe_.is_updated(field))
      return shifted(graph_, fields_[field], offset);
    Use value = read(field, offset, axis - 1);
    const int direction = offset[axis] < 0 ? -1 : 1;
    const BoundaryRule& rule = rule_of(side_of(setting_.edges[field], axis, direction < 0 ? 0 : 1));
    if (rule.kind == Kind::stored || rule.kind == Kind::periodic) return value;
    // With `gap` cells between this one and the edge, the read lands `beyond` cells outside.
    for (int gap = 0; gap < offset[axis] * direction; ++gap) {
      const int beyond = offset[axis] * direction - gap;
      // Counted from the edge, the two sides are alike, and the size of the axis does not matter.
      const int depth = near_source(rule, 0, -beyond, beyond, 0);
      Triple source = offset;
      source[axis] = direction * (gap - depth);
      Use outside =
          rule.kind == Kind::constant ? constant(rule.value) : read(field, source, axis - 1);
      if (is_negating(rule)) outside = apply(Op::neg, type_of(outside), {outside});
      const Use place =
          direction < 0 ? constant(gap)
                        : apply(Op::sub, int32, {query(Op::lane_count, axis), constant(gap + 1)});
      value = select(apply(Op::eq, bool_, {query(Op::index, axis), place}), outside, value);
    }
    return value;
  }

  /// The cells of a stored halo keep their values from step to step.
  Use keep_stored(int field, Use result) {
    std::optional<Use> outside;
    for (const int axis : axes) {
      for (const int side : {0, 1}) {
        if (recipe_.radius[field][axis] == 0 ||
            rule_of(side_of(setting_.edges[field], axis, side)).kind != Kind::stored)
          continue;
        const Use index = query(Op::index, axis);
        const Use beyond = side == 0 ? apply(Op::lt, bool_, {index, constant(0)})
                                     : apply(Op::le, bool_, {query(Op::lane_count, axis), index});
        outside = outside ? apply(Op::bit_or, bool_, {*outside, beyond}) : beyond;
      }
    }
    return outside ? select(*outside, fields_[field], result) : result;
  }

  const Recipe& recipe_;
  const Setting& setting_;
  Unrolling unrolling_;
  Dataflow graph_;
  std::map<Node, int> numbers_;
  std::vector<Use> fields_;  // By parameter, as the step finds them.
  std::vector<Use> values_;
  std::vector<Use> results_;
  std::vector<Use> choices_;  // The results of the last branch.
};

}  // namespace

Use Dataflow::operand(const Use& use, int position) const {
  return shifted(*this, nodes[use.node].args[position], use.at);
}

bool is_straight(const Recipe& recipe) {
  constexpr std::size_t longest = 8000;  // Graphs are evaluated by recursion.
  const ir::Program& program = recipe.program;
  return program.instrs.size() <= longest && recipe.first_result == program.parameter_count &&
         !program.any_of(program.body, [](const ir::Instr& instr) {
           return ir::is_loop(instr.op) || instr.op == Op::check || instr.op == Op::print;
         });
}

bool has_edges(const Recipe& recipe, const Setting& setting, int axis) {
  return recipe.widest[axis] > 0 && !setting.periodic[axis];
}

Dataflow unroll(const Recipe& recipe, const Setting& setting, const Unrolling& unrolling) {
  if (!recipe.inset || !unrolling.deep || unrolling.edges)
    return Unroller(recipe, setting, unrolling).run();
  Recipe inner = recipe;
  inner.program = away_from_edges(recipe, setting);
  return Unroller(inner, setting, unrolling).run();
}

int cost_of(Op op) {
  if (ir::is_math(op)) return 24;
  if (op == Op::div || op == Op::rem || op == Op::floor_div || op == Op::floor_mod ||
      op == Op::sqrt)
    return 10;
  if (op == Op::min || op == Op::max) return 3;
  return is_computed(op) && op != Op::neg && op != Op::abs ? 1 : 0;
}

ir::Expr Evaluator::value(Use use) {
  use = shifted(graph_, use, {});
  if (const auto found = known_.find(use); found != known_.end()) return found->second;
  const std::optional<ir::Expr> fetched =
      graph_.nodes[use.node].reads_fields ? fetch_(use) : std::nullopt;
  return known_[use] = fetched ? *fetched : compute(use);
}

ir::Expr Evaluator::compute(const Use& use) {
  frame_.out.require_stack();
  const Node& node = graph_.nodes[use.node];
  if (node.op == Op::param) return frame_.values[node.array][node.field];
  if (node.op == Op::lane_count) return frame_.whole[node.axis];
  if (node.op == Op::index) return cell_[node.axis] + frame_.origin[node.axis] + use.at[node.axis];
  ir::Instr instr{.op = node.op, .type = node.type, .bits = node.bits};
  for (const Use& arg : node.args) instr.args.push_back(value({arg.node, arg.at + use.at}));
  return frame_.out.emit(std::move(instr));
}

}  // namespace lanewise::detail::grid
