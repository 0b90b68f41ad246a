// Each active value gets a tangent beside it, and each array that holds such values gets a second:
//
//   y[i] = a * x[i]    becomes    y[i] = a * x[i]; dy[i] = a * dx[i]
#include "derive/tangent.hpp"

#include "derive/tile_changes.hpp"
#include "ir/slope_marks.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::derive {
namespace {

class Pusher : public passes::Rewriter {
 public:
  Pusher(const Activity& activity, bool has_gaps)
      : Rewriter(activity.program),
        activity_(activity),
        joins_(activity.joins),
        changes_(joins_.size()),
        is_given_gaps_(has_gaps || activity.pads()) {
    for (int k = 0; k < in.parameter_count; ++k) {
      if (!activity.carries(k)) continue;
      const Role role = in.arrays[k].role;
      draft.add_change(k,
                       role == Role::out        ? role
                       : activity.is_written(k) ? Role::inout
                                                : Role::in,
                       *float_type_of(in.arrays[k].element));
    }
  }

  Draft draft{out};
  bool writes_gaps = false;

 private:
  Value rewrite(Value value, const Instr& instr) override {
    pass_changes(value, instr);
    const Value result = copy(value, instr);
    if (instr.op == Op::declare) {
      for (int field = 0; field < std::ssize(in.arrays[instr.array].element.fields); ++field) {
        if (activity_.is_active(activity_.cell_of({.array = instr.array, .field = field})))
          draft.declare_change(instr.array, field);
      }
    } else if (ir::is_access(instr.op)) {
      if (activity_.is_mirrored(value)) changes_[value] = access(value, translated(instr));
    } else if (activity_.is_active(value)) {
      changes_[value] = compute(value, instr, result);
    }
    return result;
  }

  /// The tangent of a join is a variable.
  void pass_changes(Value value, const Instr& instr) {
    for (int k = 0; ir::has(instr.op, ir::trait::nests) && k < instr.result_count(); ++k) {
      const Value join = joins_.first_of(value) + k;
      if (activity_.is_active(join))
        changes_[join].value = out.variable(or_zero(out, {}, joins_[join].type));
    }
    for (int k = 0; k < instr.passed_count(); ++k) {
      const Value join = joins_.fed_by(value) + k;
      if (activity_.is_active(join))
        out.set(changes_[join].value, tangent_of(instr, instr.first_passed() + k));
    }
  }

  Expr tangent_of(const Instr& instr, int position) {
    const Value operand = instr.args[position];
    return or_zero(out, changes_[operand], in[operand].type);
  }

  Change access(Value value, const Instr& updated) {
    const Instr& instr = in[value];
    const auto [array, indices] = draft.mirror(updated);
    const Sides sides = Sides::of(instr);
    if (instr.op == Op::load) {
      return {draft.load(array, indices, instr.site, sides).cast(change_type(instr.type)),
              is_given_gaps_ || activity_.sees_writes(value)};
    }
    const int stored = in.arrays[instr.array].rank;
    const Change change = changes_[instr.args[stored]];
    writes_gaps = writes_gaps || !change || change.has_gaps;
    if (instr.op == Op::store) {
      draft.store(array, indices, tangent_of(instr, stored), instr.site, sides);
      return {};
    }
    const auto kind = static_cast<Atomic>(instr.bits);
    if (kind == Atomic::add && !change) return {};
    return {draft.atomic(kind, array, indices, tangent_of(instr, stored), instr.site, sides), true};
  }

  Change compute(Value value, const Instr& instr, Value result) {
    const auto change_of = [&](int k) { return changes_[instr.args[k]]; };
    switch (instr.op) {
      case Op::argument:
      case Op::result: return {out.get(changes_[joins_.read_by(value)].value), true};
      case Op::cast:
        return {tangent_of(instr, 0).cast(change_type(instr.type)), change_of(0).has_gaps};
      case Op::select: {
        if (ir::is_slope_mark(instr)) return change_of(2);
        const Expr if_true = tangent_of(instr, 1);
        const auto is_plain = [&](int k) { return change_of(k) && !change_of(k).has_gaps; };
        return {out.select(arg(instr, 0), if_true, tangent_of(instr, 2)),
                !is_plain(1) || !is_plain(2)};
      }
      case Op::tile_product: {
        Change total = change_of(2);
        for (const int k : {0, 1}) {
          const Change term = push_factor(out, instr, k, change_of(k), arg(instr, 1 - k));
          total = accumulate(out, total, term, Sides::of(instr));
        }
        return total;
      }
      case Op::group_scan: out.apply(Op::barrier, {}); [[fallthrough]];
      case Op::tile_turn:
      case Op::tile_spread:
      case Op::tile_reduce:
      case Op::subgroup_reduce:
      case Op::subgroup_scan:
      case Op::subgroup_shuffle: {
        Instr linear = translated(instr);
        linear.type = change_type(instr.type);
        linear.args[0] = tangent_of(instr, 0);
        return {out.emit(std::move(linear)), change_of(0).has_gaps};
      }
      default: break;
    }
    const auto operand = [&](int k) { return k < 0 ? result : arg(instr, k).value; };
    Change total;
    for (const int k : sloped_operands(in, instr))
      total = sum_of(out, total, through(out, instr, k, change_of(k), operand));
    return total;
  }

  const Activity& activity_;
  const ir::Joins& joins_;
  std::vector<Change> changes_;
  bool is_given_gaps_;
};

}  // namespace

Tangent derive_tangent(const Activity& activity, bool has_gaps) {
  Pusher pusher(activity, has_gaps);
  const Program program = pusher.run();
  return {finish(passes::remove_dead_code(program), pusher.draft.slots), pusher.writes_gaps};
}

}  // namespace lanewise::detail::derive
