#include <algorithm>
#include <set>

#include "derive/draft.hpp"
#include "passes/passes.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::derive {
namespace {

/// `remove_dead_code` keeps a loop that jumps, and a group operation. Those of a derivative are
/// known to end, and have a barrier of their own.
class Pruner : public passes::Rewriter {
 public:
  explicit Pruner(const Program& source) : Rewriter(source), uses_(source.count_uses()) {
    in.walk(in.body, [&](Value, const Instr& instr) {
      if (instr.op == Op::result) is_read_[instr.args[0]] = true;
    });
  }

  bool has_pruned = false;

 private:
  Value rewrite(Value value, const Instr& instr) override {
    const auto has_effect = [](const Instr& inner) {
      return ir::acts(inner.op) && !ir::has(inner.op, ir::trait::nests) &&
             !ir::has(inner.op, ir::trait::passes);
    };
    const bool is_idle = ir::is_loop(instr.op) ? !is_read_[value] && !in.any_of(value, has_effect)
                                               : instr.op == Op::group_scan && uses_[value] == 0;
    has_pruned = has_pruned || is_idle;
    return is_idle ? no_value : copy(value, instr);
  }

  std::vector<int> uses_;
  std::vector<bool> is_read_ = std::vector<bool>(in.instrs.size());
};

/// A product's transposes reduce its cotangent, which a loop that only sums does not change. The
/// passes that move work out of loops leave tiles alone.
class ReductionHoister : public passes::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (hoisted_.contains(value)) return new_value[value];
    if (!ir::is_loop(instr.op)) return copy(value, instr);
    std::set<Value> fixed;
    const auto is_fixed = [&](Value operand) { return operand < value || fixed.contains(operand); };
    for (const Value member : instr.body) {
      if (!ir::is_pure(in[member].op) || !std::ranges::all_of(in[member].args, is_fixed)) continue;
      fixed.insert(member);
      visit(member);
      if (in[member].op == Op::tile_reduce) hoisted_.insert(member);
    }
    return copy(value, instr);
  }

  std::set<Value> hoisted_;
};

class Converger : public passes::Rewriter {
 public:
  explicit Converger(const Program& source)
      : Rewriter(source),
        in_group_(analyse_variation(source, passes::Neighbours::group)),
        in_subgroup_(analyse_variation(source, passes::Neighbours::subgroup)) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (!ir::has(instr.op, ir::trait::nests)) return copy(value, instr);
    const Value scope = in.ends_in_jump(instr.body) && instr.op == Op::if_ ? loop_ : value;
    const bool joins = in.any_of(scope, [&](const Instr& each) { return in.joins_group(each); });
    const bool gathers =
        in.any_of(scope, [](const Instr& each) { return ir::is_subgroup(each.op); });
    Instr statement = translated(instr);
    for (int k = 0; k < instr.first_passed(); ++k) {
      if (joins ? !in_group_.is_uniform(instr.args[k])
                : gathers && !in_subgroup_.is_uniform(instr.args[k]))
        statement.args[k] = agreed(out.at(statement.args[k]), joins);
    }
    const Value made = emit_for(value, std::move(statement));
    const Value outer = std::exchange(loop_, ir::is_loop(instr.op) ? value : loop_);
    out.inside(made, false, [&] { rewrite_block(instr.body); });
    out.inside(made, true, [&] { rewrite_block(instr.else_body); });
    loop_ = outer;
    return made;
  }

  Expr agreed(Expr value, bool in_group) {
    const Expr number = size_of(value.type()) < 4 ? value.cast(int32) : value;
    if (in_group) out.apply(Op::barrier, {});
    return out
        .emit({.op = in_group ? Op::group_scan : Op::subgroup_reduce,
               .type = number.type(),
               .args = {number},
               .axis = in_group ? static_cast<int>(GroupPart::total) : 0,
               .bits = static_cast<Bits>(Op::max)})
        .cast(value.type());
  }

  passes::Variations in_group_, in_subgroup_;
  Value loop_ = no_value;
};

}  // namespace

Program tidy(const Program& program) {
  // Dead code goes first, or a rare branch would share its values, and keep them alive.
  Program result =
      passes::simplify(passes::remove_dead_code_and_loads(passes::promote_variables(program)));
  if (result.tiled) result = ReductionHoister(result).run();
  for (bool has_changed = true; has_changed;) {
    const Program swept = passes::remove_dead_code_and_loads(result);
    Pruner pruner(swept);
    result = pruner.run();
    has_changed = pruner.has_pruned;
  }
  return result;
}

Program restore_convergence(const Program& program) {
  const bool has_any = program.any_of(program.body, [&](const Instr& instr) {
    return program.joins_group(instr) || ir::is_subgroup(instr.op);
  });
  return has_any ? Converger(program).run() : program;
}

}  // namespace lanewise::detail::derive
